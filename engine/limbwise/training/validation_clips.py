"""Rendered clips on which `auto`'s weights and bounds are chosen, of subjects that no network learned from."""

import json
from pathlib import Path

import numpy as np

from limbwise.arrays import Array
from limbwise.body.angles import angles_deg
from limbwise.body.pose import Pose
from limbwise.body.skeleton import RESULT_JOINTS
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import rotation_by
from limbwise.inputs.calibration_formats import as_toml
from limbwise.training.augmentation import varied_motion
from limbwise.training.filming import film
from limbwise.training.lifelike import Person
from limbwise.training.mocap.library import MotionLibrary
from limbwise.training.viewpoints import random_views
from limbwise.training.wardrobe import room

CLIPS, VARIED_EVERY, SIZE = 40, 3, (640, 480)
TIME_S = np.arange(75) / 30


def _camera(turn: Array, distance: float, roots_m: Array, height_m: float, random: np.random.Generator) -> Camera:
    distance_m = distance * height_m + np.linalg.norm(roots_m, axis=1).max()
    px_per_m = min(random.uniform(230, 330) / height_m, 280 / (0.4 + np.abs(roots_m @ turn[0]).max()))
    return Camera(SIZE, distance_m * px_per_m, turn, np.array([0, 0, distance_m]))


def _render(folder: Path, pose: Pose, paired: bool, random: np.random.Generator) -> None:
    """If `paired`, a second calibrated camera stands 50 to 130 degrees from the first."""
    person, ([turn], [distance]) = Person.random(random), random_views(1, random)
    roots_m = (pose.root_m - pose.root_m.mean(0)) * person.height_m
    vertices_m, markers_m = (each + roots_m[:, None] for each in person.in_motion(pose))
    camera, xyz_m = _camera(turn, distance, roots_m, person.height_m, random), markers_m[:, : len(RESULT_JOINTS)]
    film(folder / "cam1.mp4", person, vertices_m, camera, room(SIZE, random), random)
    if paired:
        [own] = random.spawn(1)
        aside = rotation_by([0, own.choice([-1, 1]) * np.radians(own.uniform(50, 130)), 0])
        second = _camera(turn @ aside, distance, roots_m, person.height_m, own)
        film(folder / "cam2.mp4", person, vertices_m, second, room(SIZE, own), own)
        (folder / "cameras.toml").write_bytes(as_toml([camera, second]))
    height_px = camera.focal_px * person.height_m / camera.depths_m(roots_m)
    truth = {
        "joints": RESULT_JOINTS,
        "height_m": person.height_m,
        "time_s": TIME_S,
        "xyz_m": xyz_m,
        "angles_deg": angles_deg(pose, xyz_m, np.array([0.0, 1, 0]), TIME_S),
        "views": [{"name": "cam1", "size": SIZE, "xy_px": camera.project(xyz_m), "height_px": height_px}],
    }
    (folder / "truth.json").write_text(json.dumps(truth, default=np.ndarray.tolist))
    (folder / "options.json").write_text(json.dumps({"height_m": round(person.height_m, 2)}))


def render_validation_clips(output: Path, library: MotionLibrary) -> None:
    library, random = library.only(library.held_out), np.random.default_rng(0)
    for number in range(CLIPS):
        as_captured = Pose.from_rows(library.windows(TIME_S[None], random)[0])
        pose = as_captured if number % VARIED_EVERY else varied_motion(library, 1, TIME_S, random)
        _render(output / f"clip{number:02}", pose, number % 2 == 0, random)
