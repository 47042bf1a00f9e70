"""A stand-in for HumanEva's circular walking: a lifelike body, one still camera, 644 x 488.

The strides are real ones by one subject, joined end to end and bent onto a wandering ellipse.
The training and test laps share no stride.
"""

import csv
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from scipy.signal import find_peaks
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.inverse_kinematics import pose_through
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.training.lifelike import Person
from limbwise.training.recorder import recorder
from limbwise.training.wardrobe import room

SIZE, FPS, SUBJECT = (644, 488), 30, "cmu16"
LAPS = {"train": 8, "test": 2}
_RADII_M = np.array([1.6, 1.3])
_DOWNWARD = Rotation.from_euler("x", np.pi + np.radians(7)).as_matrix()
CAMERA = Camera(SIZE, 760, _DOWNWARD, -_DOWNWARD @ (0, 1.5, 5.2))


def strides(motion_folder: Path) -> list[Array]:
    """[frame, joint, 3] from one left heel strike to the next, heading along +Z."""
    found = []
    with (motion_folder / "clips.csv").open() as table, np.load(motion_folder / "motion.npz") as clips:
        for row in csv.DictReader(table):
            if (
                row["subject"] == SUBJECT
                and row["description"].split(",")[0] == "walk"
                and "90" not in row["description"]
            ):
                clip = clips[row["clip"]] / 1000
                strikes = find_peaks(
                    (clip[:, sk.LEFT_ANKLE] - clip[:, sk.RIGHT_ANKLE]) @ unit(clip[-1, 0] - clip[0, 0]), 0.3
                )[0]
                for first, last in pairwise(strikes):
                    x, _, z = clip[last, 0] - clip[first, 0]
                    stride = clip[first : last + 1] - clip[first, 0] * (1, 0, 1)
                    found.append(stride @ Rotation.from_euler("y", np.arctan2(x, z)).as_matrix())
    return found


def walk(pool: list[Array], laps: int, random: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Poses [joint, 3], and the place on the floor under each pelvis."""
    angle, wander, stride = random.uniform(0, 0.5), random.uniform(0, 7), pool[0]
    while angle < 2 * np.pi * laps:
        following = pool[random.integers(len(pool))]
        poses = stride - stride[:, :1] * (1, 0, 1)
        poses += np.linspace(0, 1, len(poses))[:, None, None] * (following[0] - poses[-1])
        for pose, step_m in zip(poses, np.diff(stride[:, 0, 2]), strict=False):
            radii_m = _RADII_M * (1 + 0.06 * np.sin(0.37 * angle + wander))
            tangent = radii_m * (np.cos(angle), -np.sin(angle))
            x, z = radii_m * (np.sin(angle), np.cos(angle))
            yield pose @ Rotation.from_euler("y", np.arctan2(*tangent)).as_matrix().T, np.array([x, 0, z])
            angle += step_m / np.linalg.norm(tangent)
        stride = following


def render(motion_folder: Path, folder: Path) -> None:
    """Write the clips `train` and `test`, in the layout that `limbwise train` reads."""
    random, pool = np.random.default_rng(4), strides(motion_folder)
    person, backdrop = Person.random(random), room(SIZE, random)
    for half, (name, laps) in enumerate(LAPS.items()):
        clip, joints_m = folder / name, []
        clip.mkdir(parents=True, exist_ok=True)
        with recorder(clip / "cam1.mp4", SIZE, FPS) as record:
            for pose_m, place_m in walk(pool[half::2], laps, random):
                vertices_m, posed_m = person.posed(pose_through(pose_m[None]))
                place_m[1] = -vertices_m[:, 1].min()
                pixels, mask = person.picture(vertices_m + place_m, CAMERA, unit(np.array([0.3, 0.8, 0.6])))
                noise = random.integers(-3, 4, backdrop.shape, np.int16)
                frame = (np.where(mask[..., None], pixels, backdrop) + noise).clip(0, 255).astype(np.uint8)
                record(frame)
                joints_m.append((posed_m + place_m)[:15])
        xyz_m = np.array(joints_m)
        height_px = person.height_m * CAMERA.focal_px / CAMERA.from_world(xyz_m[:, 0])[:, 2]
        view = {"name": "cam1", "xy_px": CAMERA.project(xyz_m).tolist(), "height_px": height_px.tolist()}
        truth = {
            "joints": sk.JOINTS[:15],
            "time_s": [n / FPS for n in range(len(xyz_m))],
            "xyz_m": xyz_m.tolist(),
            "views": [view],
        }
        cv2.imwrite(str(clip / "cam1_background.png"), backdrop[..., ::-1])
        (clip / "options.json").write_text(json.dumps({"height_m": round(person.height_m, 3)}))
        (clip / "truth.json").write_text(json.dumps(truth))
