"""Rendered clips on which `auto`'s weights and bounds are chosen, of subjects that no network learned from."""

import json
from pathlib import Path

import av
import cv2
import numpy as np

from limbwise.body.angles import angles_deg
from limbwise.body.pose import Pose
from limbwise.body.skeleton import RESULT_JOINTS
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.training.augmentation import varied_motion
from limbwise.training.lifelike import Person
from limbwise.training.mocap.library import MotionLibrary
from limbwise.training.viewpoints import random_views
from limbwise.training.wardrobe import room

CLIPS, VARIED_EVERY, SIZE = 40, 3, (640, 480)
TIME_S = np.arange(75) / 30


def _render(folder: Path, pose: Pose, random: np.random.Generator) -> None:
    person, ([turn], [distance]) = Person.random(random), random_views(1, random)
    roots_m = (pose.root_m - pose.root_m.mean(0)) * person.height_m
    distance_m = distance * person.height_m + np.linalg.norm(roots_m, axis=1).max()
    focal_px = distance_m * min(
        random.uniform(230, 330) / person.height_m, 280 / (0.4 + np.abs(roots_m @ turn[0]).max())
    )
    camera, backdrop = Camera(SIZE, focal_px, turn, np.array([0, 0, distance_m])), room(SIZE, random)
    light, joints_m = unit(random.normal((0, 1, 0), 0.6) - turn[2]), []
    folder.mkdir(parents=True, exist_ok=True)
    with av.open(folder / "cam1.mp4", "w") as container:
        stream = container.add_stream("libx264", rate=30, options={"crf": "20", "preset": "veryfast"})
        stream.width, stream.height = SIZE
        for frame, root_m in enumerate(roots_m):
            vertices_m, markers_m = person.posed(pose.only(slice(frame, frame + 1)))
            pixels, mask = person.picture(vertices_m + root_m, camera, light)
            pixels = cv2.GaussianBlur(np.where(mask[..., None], pixels, backdrop), (0, 0), 0.7)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), "rgb24")))
            joints_m.append(markers_m[: len(RESULT_JOINTS)] + root_m)
        container.mux(stream.encode())
    xyz_m = np.array(joints_m)
    height_px = focal_px * person.height_m / camera.depths_m(roots_m)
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
        _render(output / f"clip{number:02}", pose, random)
