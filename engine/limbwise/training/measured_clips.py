"""Rendered walks and jumps, on which the measures' error estimates are learned and checked.

Each folder has a video, `options.json`, and `truth.json` with the true `measures`.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.pose import Pose
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.measures import measure
from limbwise.measures.flights import CLEAR_M
from limbwise.measures.signals import at, falls_to, smoothed
from limbwise.training.known_motion import known_result
from limbwise.training.lifelike import Person
from limbwise.training.mocap.library import MotionLibrary
from limbwise.training.mocap.take import RATE_HZ
from limbwise.training.viewpoints import random_views
from limbwise.training.wardrobe import room

WALKS, JUMPS, SIZE = 60, 16, (896, 576)
_HEIGHT_M, _FRAMES = 1.7, (75, 120)
_PLANTED_M_S, _LIMP_SHARE = 0.25, 0.4
_SOLES = sk.markers("heel", "toe")


def render_measured_clips(output: Path, library: MotionLibrary) -> None:
    walks, jumps = _sources(library)
    for number in range(WALKS + JUMPS):
        random = np.random.default_rng(number)
        if number < WALKS:
            _render(output / f"walk{number:02}", _varied_walk(*walks[number % len(walks)], random), None, random)
        else:
            _render(output / f"jump{number - WALKS:02}", *jumps[(number - WALKS) % len(jumps)], random)


def _sources(library: MotionLibrary) -> tuple[list[tuple[Array, float]], list[tuple[Pose, slice]]]:
    """Straight walks with their strides' times, and jumps with their frames in the air.

    Subjects take turns, and those whom no network learned from come first.
    """
    walks: dict[str, list[tuple[Array, float]]] = {}
    jumps: dict[str, list[tuple[Pose, slice]]] = {}
    held_out = library.held_out
    for first, last in sorted(np.unique(library.runs, axis=0).tolist(), key=lambda run: not held_out[run[0]]):
        rows, subject = library.rows[first : last + 1], library.subjects[first]
        if len(rows) < _FRAMES[0]:
            continue
        pose = Pose.from_rows(rows)
        measures = measure(known_result(_time_s(len(rows)), pose, _markers_m(pose), _HEIGHT_M)) or {}
        gait = measures["gait"]
        if gait and gait["kind"] == "walking" and not gait["turns"] and not measures["jumps"] and gait["steps"] > 3:
            times_s = np.array([event["time_s"] for event in gait["events"]])
            if np.diff(times_s).max() < gait["stride_time_s"] / 2 and np.ptp(times_s) * RATE_HZ > _FRAMES[0]:
                span = slice(round(times_s[0] * RATE_HZ), round(times_s[-1] * RATE_HZ))
                walks.setdefault(subject, []).append((rows[span], gait["stride_time_s"]))
        for jump in measures["jumps"] if not gait else ():
            takeoff, landing = (round(jump[name] * RATE_HZ) for name in ("takeoff_s", "landing_s"))
            others = [each for each in measures["jumps"] if abs(each["peak_s"] - jump["peak_s"]) < 1.5]
            if jump["height_m"] > 0.1 and len(others) == 1 and takeoff >= RATE_HZ and landing + RATE_HZ < len(rows):
                around = pose.only(slice(takeoff - RATE_HZ, landing + RATE_HZ))
                jumps.setdefault(subject, []).append((around, slice(RATE_HZ - 2, RATE_HZ + landing - takeoff + 3)))
    return (
        [own[turn] for turn in range(WALKS) for own in walks.values() if turn < len(own)],
        [own[turn] for turn in range(JUMPS) for own in jumps.values() if turn < len(own)],
    )


def _time_s(frames: int) -> Array:
    return np.arange(frames) / RATE_HZ


def _markers_m(pose: Pose, height_m: float = _HEIGHT_M) -> Array:
    return replace(pose, root_m=pose.root_m * height_m).markers_m(model.average_sizes_m(height_m))


def _varied_walk(rows: Array, stride_s: float, random: np.random.Generator) -> Pose:
    """Slower or faster; and some limp, with one step quicker than the other and one thigh held forward."""
    limp = (random.random() < _LIMP_SHARE) * random.uniform(0.3, 1)
    places = np.arange(random.integers(*_FRAMES)) * random.uniform(0.65, 1.15)
    places += limp * 0.05 * stride_s * RATE_HZ * (1 + np.sin(2 * np.pi * places / (stride_s * RATE_HZ) + random.uniform(0, 7)))
    pose = Pose.from_rows(at(rows, places[places < len(rows) - 1]))
    pose.angles_rad[:, model.segments("left_thigh"), 0] -= limp * np.radians(7)
    return pose.mirrored() if random.random() < 0.5 else pose


def _roots_m(pose: Pose, person: Person, vertices_m: Array, markers_m: Array, flight: slice | None) -> Array:
    """Another body's feet would slide and float on the captured path, so it is moved until they do not."""
    captured_m_s = np.diff(_markers_m(pose, person.height_m)[:, _SOLES], axis=0) * RATE_HZ
    speeds = (np.linalg.norm(captured_m_s, axis=-1) / _PLANTED_M_S) ** 2
    weights = np.exp(speeds.min(1, keepdims=True) - speeds)
    roots_m, grounded = pose.root_m * person.height_m, np.ones(len(vertices_m), bool)
    if flight:
        grounded[flight] = False
    slips_m = np.diff(markers_m[:, _SOLES] + roots_m[:, None], axis=0)
    slips_m = (weights[..., None] * slips_m).sum(1) / weights.sum(1, keepdims=True) * grounded[1:, None]
    roots_m[1:, ::2] -= smoothed(slips_m, 0.03, RATE_HZ).cumsum(0)[:, ::2]
    lowest_m = (vertices_m[..., 1].min(1) + roots_m[:, 1])[grounded]
    roots_m[:, 1] -= smoothed(np.interp(range(len(roots_m)), np.flatnonzero(grounded), lowest_m), 0.04, RATE_HZ)
    return roots_m - roots_m.mean(0) * (1, 0, 1)


def _camera(points_m: Array, random: np.random.Generator) -> Camera:
    """From any side, and far enough to hold the whole path."""
    [turn], _ = random_views(1, random)
    focal_px, centre_m = random.uniform(0.75, 1.3) * max(SIZE), (points_m.min(0) + points_m.max(0)) / 2
    seen_m = (points_m - centre_m) @ turn.T
    fitting_m = (np.abs(seen_m[:, :2]) * focal_px / (0.46 * np.array(SIZE))).max(1) - seen_m[:, 2]
    return Camera(SIZE, focal_px, turn, np.array([0, 0, fitting_m.max() * random.uniform(1, 1.15)]) - turn @ centre_m)


def _pictures(person: Person, vertices_m: Array, random: np.random.Generator) -> Iterator[Array]:
    camera, backdrop = _camera(vertices_m[:, ::50].reshape(-1, 3), random), room(SIZE, random)
    light = unit(random.normal((0, 1, 0), 0.6) - camera.rotation[2])
    for each in vertices_m:
        pixels, mask = person.picture(each, camera, light)
        yield cv2.GaussianBlur(np.where(mask[..., None], pixels, backdrop), (0, 0), 0.7)


def _render(folder: Path, pose: Pose, flight: slice | None, random: np.random.Generator) -> None:
    person, frames = Person.random(random), len(pose.root_m)
    posed = (person.posed(pose.only(slice(frame, frame + 1))) for frame in range(frames))
    vertices_m, markers_m = map(np.array, zip(*posed, strict=True))
    roots_m = _roots_m(pose, person, vertices_m, markers_m, flight)
    vertices_m += roots_m[:, None]
    folder.mkdir(parents=True, exist_ok=True)
    with av.open(folder / "cam1.mp4", "w") as container:
        stream = container.add_stream("libx264", rate=RATE_HZ, options={"crf": "20", "preset": "veryfast"})
        stream.width, stream.height = SIZE
        for pixels in _pictures(person, vertices_m, random):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    truth = known_result(_time_s(frames), pose, markers_m + roots_m[:, None], person.height_m)
    measures = measure(truth) or {}
    if flight:  # by the mesh's own soles
        soles_m, top = vertices_m[..., 1].min(1), flight.start + roots_m[flight, 1].argmax()
        takeoff, landing = (falls_to(soles_m, CLEAR_M, top, end) for end in (0, frames - 1))
        height_m = float(roots_m[top, 1] - at(roots_m[:, 1], takeoff))
        measures["jumps"] = [{"height_m": height_m, "flight_time_s": float(landing - takeoff) / RATE_HZ}]
    (folder / "truth.json").write_bytes(replace(truth, measures=measures).to_json())
    (folder / "options.json").write_text(json.dumps({"height_m": round(person.height_m, 2)}))
