"""Measures BlazePose against lifelike renders: `python -m limbwise.training.calibrate MOTION_FOLDER`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.geometry.camera import Camera
from limbwise.body.frames import part_axes, unit
from limbwise.body.parts import JOINT_PARTS
from limbwise.detection import weights
from limbwise.detection.blazepose import LANDMARK_PX, BlazePose, landmark_input
from limbwise.detection.noise_model import CONFIDENCES, PATH, Calibration
from limbwise.detection.detector import Crop
from limbwise.detection.graph import Graph
from limbwise.detection.networks import STATISTICS
from limbwise.detection.quantisation import integer_layers
from limbwise.media.picture import Picture
from limbwise.training.lifelike import Person
from limbwise.training.motion_data import MotionData
from limbwise.training.viewpoints import random_views
from limbwise.training.wardrobe import room

MODELS = (weights.FULL, weights.HEAVY)
_PEOPLE, _POSES_EACH, _SIZE = 100, 50, (400, 400)
_LAYER_PEOPLE, _OUTLIER_HEIGHTS = 32, 0.06
_RAYLEIGH_MEDIAN = 1.177


def renders(
    motion: MotionData, people: int, poses_each: int, seed: int
) -> Iterator[tuple[Picture, Camera, Array, Crop]]:
    """Pictures of people, each with its camera, the joints [joint, 3] in body heights, and the network's own crop."""
    random, framer = np.random.default_rng(seed), BlazePose(weights.FULL)
    for _ in range(people):
        person = Person.random(random)
        for pose_m, turn, distance in zip(
            motion.sample(poses_each, random), *random_views(poses_each, random), strict=True
        ):
            vertices_m, joints_m = person.posed(pose_m)
            camera = Camera(
                _SIZE, random.uniform(170, 280) * distance, turn, np.array([0, 0, distance * person.height_m])
            )
            pixels, mask = person.picture(vertices_m, camera, unit(random.normal((0, 1, 0), 0.6) - turn[2]))
            pixels = cv2.GaussianBlur(
                np.where(mask[..., None], pixels, room(_SIZE, random)), (0, 0), random.uniform(0.4, 1)
            )
            picture = Picture.covering(pixels, _SIZE)
            crop = framer.look(picture, Crop.framing(camera.project(joints_m))).crop
            yield picture, camera.at_origin(), camera.from_world(joints_m) / person.height_m, crop


def measure_layers(motion: MotionData) -> None:
    """What `evidence.quantisation` needs. A picture's extremes are averaged, so that rare values do not set a range."""
    graph = Graph(weights.weights(weights.HEAVY))
    interpreter = Interpreter(model_content=graph.to_bytes(), experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()
    rows: dict[int, list[Array]] = {number: [] for number in integer_layers(graph)}
    for picture, _, _, crop in renders(motion, _LAYER_PEOPLE, 2, seed=1):
        interpreter.set_tensor(graph.input, landmark_input(picture, crop.shown_from_crop(LANDMARK_PX))[None])
        interpreter.invoke()
        for number, seen in rows.items():
            values = interpreter.get_tensor(number)
            seen.append(np.r_[values.min(), values.max(), values.mean((0, 1, 2))])
    layers = {str(number): np.mean(seen, 0).astype(np.float16) for number, seen in rows.items()}
    layers[str(graph.input)][:2] = 0, 1
    np.savez_compressed(STATISTICS, allow_pickle=False, **layers)


def detections(motion: MotionData) -> Iterator[Array]:
    """[model, joint, 9]: true joint (3, in body heights), keypoint's miss (2), confidence, the network's 3D point."""
    for picture, camera, true, crop in renders(motion, _PEOPLE, _POSES_EACH, seed=0):
        looks = [BlazePose(model).look(picture, crop) for model in MODELS]
        misses = [(look.xy_px - camera.project(true)) / camera.focal_px * true[:, 2:] for look in looks]
        rows = zip(misses, looks, strict=True)
        yield np.array([np.column_stack([true, miss, look.confidence, look.xyz_m]) for miss, look in rows])


def measure(table: Array) -> Calibration:
    """From one model's rows [render, joint, 9] of `detections`."""
    true, misses, confidence, points_m = table[..., :3], table[..., 3:5], table[..., 5], table[..., 6:]
    across = part_axes(true)[:, JOINT_PARTS, :2]
    sound = np.linalg.norm(misses, axis=-1) < _OUTLIER_HEIGHTS
    offsets = np.array(
        [np.linalg.lstsq(across[rows, j].reshape(-1, 3), misses[rows, j].ravel())[0] for j, rows in enumerate(sound.T)]
    )
    offsets = (offsets + offsets[sk.MIRRORED] * (-1, 1, 1)) / 2
    errors = np.linalg.norm(misses - (across @ offsets[..., None])[..., 0], axis=-1) / _RAYLEIGH_MEDIAN
    spreads = np.nanmedian(np.where(confidence > 0.9, errors, np.nan), 0)
    level = np.abs(confidence[..., None] - CONFIDENCES).argmin(-1)
    doubt = np.array([np.median((errors / spreads)[level == index]) for index in range(len(CONFIDENCES))])

    kept = sound.mean(1) > 0.8
    depths = (true - true[:, :1])[kept, :, 2]
    inputs = np.column_stack([points_m[kept].reshape(len(depths), -1), np.ones(len(depths))])
    reading = np.linalg.solve(inputs.T @ inputs + 2 * np.appearance(inputs.shape[1]), inputs.T @ depths)
    slopes = np.linalg.solve(depths.T @ depths + 0.1 * np.appearance(len(sk.JOINTS)), depths.T @ inputs @ reading)
    return Calibration(offsets, spreads, doubt, reading, slopes, np.cov((inputs @ reading - depths @ slopes).T))


def save(tables: Array) -> None:
    """From [render, model, joint, 9]."""
    measured = {model: vars(measure(tables[:, index])) for index, model in enumerate(MODELS)}
    arrays = {f"{model}.{name}": array for model, fields in measured.items() for name, array in fields.items()}
    np.savez(PATH, allow_pickle=False, **arrays)


if __name__ == "__main__":
    measure_layers(data := MotionData.load(Path(sys.argv[1])))
    save(np.array(list(detections(data))))
