"""Clips for the samplers: `python benchmarks/sampler_clips.py FOLDER MOTION_FOLDER...`. Needs the `lifelike` extra.

`tuning` is for choosing weights. `held_out` has other subjects, and sets no weight.
Only every fourth frame of 30 a second is rendered, since the samplers are measured at that stride.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.model import SIZES
from limbwise.body.pose import Pose
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.training.lifelike import Person
from limbwise.training.mocap.files import motion_files
from limbwise.training.mocap.library import MotionLibrary
from limbwise.training.recorder import recorder
from limbwise.training.wardrobe import room

KINDS = ("turn", "arms", "lunge", "exercise", "pillar", "walk")
EACH_KIND = {"tuning": 3, "held_out": 2}
SIZE, TIME_S = (640, 480), np.arange(28) * 4 / 30
_CANDIDATES = 300
_PILLAR_HEIGHTS, _NOISE = 0.2, 1.5


def _suitability(kind: str, joints: Array) -> Array:
    """[window] of joints [window, frame, joint, 3] in body heights. All kinds are upright and on level ground."""
    root, lefts = joints[:, :, sk.PELVIS], joints[:, :, sk.LEFT_HIP] - joints[:, :, sk.RIGHT_HIP]
    heading = np.unwrap(np.arctan2(-lefts[..., 2], lefts[..., 0]))
    steps, turned = np.diff(root, axis=1)[..., ::2], np.ptp(heading, axis=1)
    ahead = np.stack([np.sin(heading), np.cos(heading)], -1)[:, 1:]
    walked, travel = (steps * ahead).sum((1, 2)), np.linalg.norm(steps.sum(1), axis=-1)
    wrists = joints[:, :, [sk.LEFT_WRIST, sk.RIGHT_WRIST]] - joints[:, :, [sk.NECK]]
    waving = np.linalg.norm(np.diff(wrists, axis=1), axis=-1).mean((1, 2))
    feet = joints[:, :, sk.ANKLES, 1].min(-1)
    hips = root[..., 1] - feet
    upright = (joints[:, :, sk.NECK, 1] - root[..., 1]).min(1) > 0.2
    plain = upright & (np.ptp(feet, axis=1) < 0.12) & (hips.min(1) > 0.2) & (turned < 5) & (travel < 2.6)
    striding = (hips.min(1) > 0.42) & (walked > 1.2)
    return plain & {
        "turn": (hips.min(1) > 0.42) & (walked > 0.8) & (turned > 2.2),
        "arms": ((np.linalg.norm(wrists, axis=-1) < 0.25).mean((1, 2)) > 0.6) & (waving > 0.04) & (turned < 2),
        "lunge": (hips.min(1) < 0.36) & (hips.max(1) > 0.43) & (turned < 1.5),
        "exercise": (waving > 0.08) & (travel < 0.5) & (turned < 2.2),
        "pillar": striding & (travel > 1.3) & (turned < 1),
        "walk": striding & (turned < 2),
    }[kind]  # fmt: skip


def _motion(kind: str, library: MotionLibrary, random: np.random.Generator) -> Pose:
    while True:
        rows = library.windows(np.tile(TIME_S, (_CANDIDATES, 1)), random)
        markers = Pose.from_rows(rows.reshape(-1, rows.shape[-1])).markers_m(np.ones(len(SIZES)))
        if (suitable := _suitability(kind, markers.reshape(*rows.shape[:2], -1, 3))).any():
            return Pose.from_rows(rows[suitable.argmax()])


def _camera(kind: str, pose: Pose, height_m: float, random: np.random.Generator) -> Camera:
    """Aimed at the middle of the path. It sees walks from the side, and the rest from the front or at an angle."""
    roots_m, front = (pose.root_m - pose.root_m.mean(0)) * height_m, pose.pelvis[..., 2].mean(0)
    aside = {"turn": random.uniform(0, 2 * np.pi), "pillar": np.pi / 2, "walk": np.pi / 2}.get(kind, 0)
    heading = -np.arctan2(front[0], front[2]) + random.choice([-1, 1]) * aside
    heading += random.normal(0, 0.2 if kind == "pillar" else 0.5)
    turn = Rotation.from_euler("yx", [heading, np.pi + np.radians(random.uniform(1, 12))]).as_matrix()
    distance_m = random.uniform(1.8, 3) * height_m + np.linalg.norm(roots_m, axis=1).max()
    seen_m = roots_m @ turn.T + (0, 0, distance_m)
    widest = ((np.abs(seen_m[:, 0]) + 0.5) / seen_m[:, 2]).max()
    focal_px = min(random.uniform(240, 320) * seen_m[:, 2].min() / height_m, SIZE[0] / 2 / widest)
    return Camera(SIZE, focal_px, turn, np.array([0, 0, distance_m]))


def _scene(camera: Camera, random: np.random.Generator) -> Array:
    """An upright wall, whose lines agree with the camera's pitch."""
    size, pitch = (2 * SIZE[0], 2 * SIZE[1]), np.arcsin(camera.rotation[2, 1])
    level = Camera(size, camera.focal_px, off_centre_px=(0, camera.focal_px * np.tan(pitch)))
    pitched = Camera(SIZE, camera.focal_px, Rotation.from_euler("x", -pitch).as_matrix())
    wall = np.vstack([np.hstack([room(SIZE, random) for _ in range(2)]) for _ in range(2)])
    return cv2.warpPerspective(wall, pitched.homography_from(level), SIZE)


def _draw(pixels: Array, person: Person, vertices_m: Array, camera: Camera, light: Array) -> Array:
    """With a soft shadow on the floor."""
    floor_m = vertices_m[::8].copy()
    floor_m[:, 1] = vertices_m[:, 1].min()
    shade = np.zeros(pixels.shape[:2], np.float32)
    column, row = np.clip(camera.project(floor_m).round().astype(int), 0, np.array(SIZE) - 1).T
    shade[row, column] = 1
    shaded = pixels * (1 - 0.35 * cv2.GaussianBlur(cv2.dilate(shade, np.ones((3, 3))), (0, 0), 4))[..., None]
    colours, mask = person.picture(vertices_m, camera, light)
    return np.where(mask[..., None], colours, shaded)


def render(folder: Path, kind: str, library: MotionLibrary, random: np.random.Generator) -> None:
    pose, person = _motion(kind, library, random), Person.random(random)
    camera, roots_m = (
        _camera(kind, pose, person.height_m, random),
        (pose.root_m - pose.root_m.mean(0)) * person.height_m,
    )
    scene = _scene(camera, random)
    light, pillar = unit(random.normal((0, 1, 0), 0.6) - camera.rotation[2]), np.zeros(SIZE[::-1], bool)
    height_px = camera.focal_px * person.height_m / camera.depths_m(roots_m)
    if kind == "pillar":  # A bystander walks the other way, farther off.
        middle_px = camera.project(random.uniform(0.4, 0.6) * (roots_m[-1] - roots_m[0]) + roots_m[0])[0]
        pillar[:, np.abs(np.arange(SIZE[0]) - middle_px) < _PILLAR_HEIGHTS / 2 * height_px.mean()] = True
        scene[pillar] = random.uniform(110, 210) + random.normal(0, 12, 3)
        bystander, passing = Person.random(random), _motion(kind, library, random)
        (x, _, z), (own_x, _, own_z) = roots_m[0] - roots_m[-1], passing.root_m[-1] - passing.root_m[0]
        turn = Rotation.from_euler("y", np.arctan2(x, z) - np.arctan2(own_x, own_z)).as_matrix()
        passing = passing.in_world(turn, 1.2 * camera.rotation[2] * (1, 0, 1) - turn @ passing.root_m.mean(0))

    def filmed(pixels: Array) -> Array:
        blurred = cv2.GaussianBlur(np.where(pillar[..., None], scene, pixels).astype(np.float32), (0, 0), 0.7)
        return (blurred + _NOISE * random.standard_normal(scene.shape, np.float32)).clip(0, 255).astype(np.uint8)

    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray(filmed(scene)).save(folder / "cam1_background.jpg", quality=92)
    joints_m = []
    with recorder(folder / "cam1.mp4", SIZE, 30 / 4) as record:
        for frame, root_m in enumerate(roots_m):
            pixels, now = scene, slice(frame, frame + 1)
            if kind == "pillar":
                vertices_m = bystander.posed(passing.only(now))[0] + passing.root_m[frame] * bystander.height_m
                pixels = _draw(pixels, bystander, vertices_m, camera, light)
            vertices_m, markers_m = person.posed(pose.only(now))
            pixels = filmed(_draw(pixels, person, vertices_m + root_m, camera, light))
            record(pixels)
            joints_m.append(markers_m[: len(sk.JOINTS)] + root_m)
    view = {"name": "cam1", "size": SIZE, "xy_px": camera.project(np.array(joints_m)), "height_px": height_px}
    truth = {"joints": sk.JOINTS, "height_m": person.height_m, "time_s": TIME_S, "xyz_m": joints_m, "views": [view]}
    (folder / "truth.json").write_text(json.dumps(truth, default=np.ndarray.tolist))
    (folder / "options.json").write_text(json.dumps({"height_m": round(person.height_m, 2)}))


def render_all(folder: Path, library: MotionLibrary) -> None:
    # Those whom training leaves out never walk a turn, so every third of the others joins them.
    held_out = library.held_out | (np.unique(library.subjects, return_inverse=True)[1] % 3 == 0)
    for seed, (name, chosen) in enumerate({"tuning": ~held_out, "held_out": held_out}.items()):
        for number in range(EACH_KIND[name]):
            for index, kind in enumerate(KINDS):
                random = np.random.default_rng([seed, number, index])
                render(folder / name / f"{kind}{number}", kind, library.only(chosen), random)


if __name__ == "__main__":
    output, *folders = map(Path, sys.argv[1:])
    render_all(output, MotionLibrary.load([file for each in folders for file in motion_files(each)], 30))
