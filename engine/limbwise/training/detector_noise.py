"""Measures BlazePose against lifelike renders, for its noise model and its 8-bit form."""

from collections.abc import Iterator

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.model import CARRIERS, MARKER_SIZES, SIZES
from limbwise.body.pose import Pose
from limbwise.detection import weights
from limbwise.detection.blazepose import LANDMARK_PX, BlazePose, landmark_input
from limbwise.detection.detector import Crop
from limbwise.detection.graph import Graph
from limbwise.detection.networks import STATISTICS
from limbwise.detection.noise_model import CONFIDENCES, PATH, NoiseModel
from limbwise.detection.pruning import LayerStatistics
from limbwise.detection.quantisation import measured_layers
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.media.picture import Picture
from limbwise.training.augmentation import varied_motion
from limbwise.training.lifelike import Person
from limbwise.training.mocap.library import MotionLibrary
from limbwise.training.viewpoints import random_views
from limbwise.training.wardrobe import room

_PEOPLE, _POSES_EACH, _SIZE = 900, 24, (400, 400)
_LAYER_PEOPLE, _OUTLIER_HEIGHTS = 150, 0.06
_RAYLEIGH_MEDIAN = 1.177
_REGRESSION_RIDGE, _RESPONSE_RIDGE = 2, 0.1
# The points of a face or a hand err together, so each counts for less than its own error says.
_CORRELATED = np.where(np.isin(MARKER_SIZES, [SIZES.index("head"), SIZES.index("hand")]), 2, 1)
_CORRELATED[sk.HEAD] = 1


def renders(
    library: MotionLibrary, people: int, poses_each: int, seed: int
) -> Iterator[tuple[Picture, Camera, Pose, Array]]:
    """Pictures of people, each with its camera, and in that camera's frame the pose and the markers in body heights."""
    random = np.random.default_rng(seed)
    for _ in range(people):
        person, poses = Person.random(random), varied_motion(library, poses_each, np.zeros(1), random)
        for frame, (turn, distance) in enumerate(zip(*random_views(poses_each, random), strict=True)):
            pose = poses.only(slice(frame, frame + 1))
            vertices_m, markers_m = person.posed(pose)
            camera = Camera(
                _SIZE, random.uniform(170, 280) * distance, turn, np.array([0, 0, distance * person.height_m])
            )
            pixels, mask = person.picture(vertices_m, camera, unit(random.normal((0, 1, 0), 0.6) - turn[2]))
            pixels = cv2.GaussianBlur(
                np.where(mask[..., None], pixels, room(_SIZE, random)), (0, 0), random.uniform(0.4, 1)
            )
            seen = camera.from_world(markers_m) / person.height_m
            yield Picture.covering(pixels, _SIZE), camera.at_origin(), pose.in_world(turn, np.zeros(3)), seen


def measure_layers(library: MotionLibrary) -> None:
    """What `detection.quantisation` needs. The pictures' extremes are averaged, so that no outlier sets a range."""
    graph = Graph(weights.weights(weights.HEAVY))
    interpreter = Interpreter(
        model_content=graph.to_bytes([graph.input], graph.outputs), experimental_preserve_all_tensors=True
    )
    interpreter.allocate_tensors()
    rows: dict[int, list[Array]] = {number: [] for number in measured_layers(graph)}
    for picture, camera, _, true in renders(library, _LAYER_PEOPLE, 2, seed=1):
        interpreter.set_tensor(
            graph.input, landmark_input(picture, _framing(camera, true).shown_from_crop(LANDMARK_PX))[None]
        )
        interpreter.invoke()
        for number, seen in rows.items():
            values = interpreter.get_tensor(number)
            seen.append(np.r_[values.min(), values.max(), values.mean((0, 1, 2)), (values**2).mean((0, 1, 2))])
    layers = {}
    for number, seen in rows.items():
        low, high, *moments = np.mean(seen, 0, float)
        means, squares = np.reshape(moments, (2, -1))
        layers[str(number)] = LayerStatistics(low, high, means, np.sqrt(np.maximum(squares - means**2, 0))).packed()
    layers[str(graph.input)][:2] = 0, 1
    np.savez_compressed(STATISTICS, allow_pickle=False, **layers)


def detections(library: MotionLibrary) -> Iterator[Array]:
    """[marker, 15]: its place (3), its keypoint's residual (2), confidence and 3D point (3), and its segment (6)."""
    detector = BlazePose()
    for picture, camera, pose, true in renders(library, _PEOPLE, _POSES_EACH, seed=0):
        found = detector.detect(picture, detector.detect(picture, _framing(camera, true)).crop)
        residuals = (found.xy_px - camera.project(true)) / camera.focal_px * true[:, 2:]
        across = pose.rotations[0, CARRIERS, :2].reshape(-1, 6)
        yield np.column_stack([true, residuals, found.confidence, found.xyz_m, across])


def measure_noise(table: Array) -> NoiseModel:
    """From [render, marker, 15] of `detections`."""
    true, residuals, confidence, points_m = table[..., :3], table[..., 3:5], table[..., 5], table[..., 6:9]
    across, sound = table[..., 9:].reshape(len(table), -1, 2, 3), np.linalg.norm(residuals, axis=-1) < _OUTLIER_HEIGHTS
    offsets = np.array([
        np.linalg.lstsq(across[rows, marker].reshape(-1, 3), residuals[rows, marker].ravel())[0]
        for marker, rows in enumerate(sound.T)
    ])  # fmt: skip
    offsets = (offsets + offsets[sk.MIRRORED_MARKERS] * (-1, 1, 1)) / 2
    errors = np.linalg.norm(residuals - (across @ offsets[..., None])[..., 0], axis=-1) / _RAYLEIGH_MEDIAN
    sigmas = np.array(
        [
            np.median(each[sure]) if sure.any() else np.nan
            for each, sure in zip(errors.T, confidence.T > 0.9, strict=True)
        ]
    )
    level = np.abs(confidence[:, sk.LIMB_JOINTS, None] - CONFIDENCES).argmin(-1)
    relative = (errors / sigmas)[:, sk.LIMB_JOINTS]
    factors = np.array([np.median(relative[level == index]) for index in range(len(CONFIDENCES))])

    kept = sound[:, sk.LIMB_JOINTS].mean(1) > 0.8
    depths = (true - true[:, :1])[kept, : len(sk.RESULT_JOINTS), 2]
    inputs = np.column_stack([np.nan_to_num(points_m[kept]).reshape(len(depths), -1), np.ones(len(depths))])
    regression = _ridge(inputs, depths, _REGRESSION_RIDGE)
    response = _ridge(depths, inputs @ regression, _RESPONSE_RIDGE)
    covariance = np.cov((inputs @ regression - depths @ response).T)
    sigmas = _CORRELATED * (sigmas + sigmas[sk.MIRRORED_MARKERS]) / 2
    return NoiseModel(offsets, sigmas, factors, regression, response, covariance)


def save_noise(noise: NoiseModel) -> None:
    np.savez(PATH, allow_pickle=False, **vars(noise))


def _framing(camera: Camera, markers: Array) -> Crop:
    return Crop.framing(camera.project(markers[: len(sk.JOINTS)]))


def _ridge(inputs: Array, targets: Array, strength: float) -> Array:
    return np.linalg.solve(inputs.T @ inputs + strength * np.eye(inputs.shape[1]), inputs.T @ targets)
