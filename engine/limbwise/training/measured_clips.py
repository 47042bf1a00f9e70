"""Rendered walks, runs and jumps, on which the measures' error estimates are learned and checked.

Each folder has a video, `options.json`, and `truth.json` with the true `measures`.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.pose import Pose
from limbwise.geometry.camera import Camera
from limbwise.measures import measure
from limbwise.measures.flights import CLEAR_M
from limbwise.measures.signals import at, falls_to, smoothed
from limbwise.training.filming import film
from limbwise.training.known_motion import known_result
from limbwise.training.lifelike import Person
from limbwise.training.mocap.library import MotionLibrary
from limbwise.training.mocap.take import RATE_HZ
from limbwise.training.room import room_picture
from limbwise.training.viewpoints import random_views

COUNTS = {"walk": 56, "belt": 8, "run": 8, "jump": 24}
SIZE = (896, 576)
_HEIGHT_M, _FRAMES, _FEWEST_RUNNING_FRAMES = 1.7, (90, 135), 36
_PLANTED_M_S, _LIMP_SHARE = 0.25, 0.4
_SOLES = sk.markers("heel", "toe")


class _Source(NamedTuple):
    rows: Array  # of `Pose.rows`
    grounded: Array  # [frame]
    stride_s: float = 0


def render_measured_clips(output: Path, library: MotionLibrary) -> None:
    sources = _sources(library)
    for seed, (kind, count) in enumerate(COUNTS.items()):
        own = sources["walk" if kind == "belt" else kind]
        for number in range(count):
            random, source = np.random.default_rng([seed, number]), own[number % len(own)]
            pose = _varied_walk(source, random) if kind in ("walk", "belt") else Pose.from_rows(source.rows)
            grounded = np.resize(source.grounded, len(pose.root_m))
            _render(output / f"{kind}{number:02}", kind, pose, grounded, random)


def _sources(library: MotionLibrary) -> dict[str, list[_Source]]:
    """By kind. Subjects take turns, and those whom no network learned from come first."""
    found: dict[str, dict[str, list[_Source]]] = {"walk": {}, "run": {}, "jump": {}}
    held_out = library.held_out
    for first, last in sorted(np.unique(library.runs, axis=0).tolist(), key=lambda run: not held_out[run[0]]):
        if last - first >= _FEWEST_RUNNING_FRAMES:
            for kind, source in _parts(library.rows[first : last + 1]):
                found[kind].setdefault(library.subjects[first], []).append(source)
    return {kind: [each for turn in zip_longest(*own.values()) for each in turn if each] for kind, own in found.items()}


def _parts(rows: Array) -> Iterator[tuple[str, _Source]]:
    """A take's straight walk or run, or its lone jumps."""
    pose, time_s = Pose.from_rows(rows), _time_s(len(rows))
    measures = measure(known_result(time_s, pose, _markers_m(pose), _HEIGHT_M)) or {}
    gait, jumps = measures["gait"], measures["jumps"]
    if gait and not (gait["turns"] or gait["other"] or jumps):
        times_s = np.array([event["time_s"] for event in gait["events"]])
        during = (times_s[0] < time_s) & (time_s < times_s[-1])
        if np.diff(times_s).max() < gait["stride_time_s"] / 2:
            if gait["kind"] == "running" and during.sum() > _FEWEST_RUNNING_FRAMES:
                landed = np.array([event["kind"] == "foot_strike" for event in gait["events"]])
                yield "run", _Source(rows[during], landed[np.searchsorted(times_s, time_s[during]) - 1])
            elif gait["kind"] == "walking" and during.sum() > _FRAMES[0]:
                yield "walk", _Source(rows[during], during[during], gait["stride_time_s"])
    for jump in jumps if not gait else ():
        around = (jump["takeoff_s"] - 1 < time_s) & (time_s < jump["landing_s"] + 1)
        alone = sum(abs(each["peak_s"] - jump["peak_s"]) < 1.5 for each in jumps) == 1
        if jump["height_m"] > 0.15 and alone and not around[[0, -1]].any():
            flying = (jump["takeoff_s"] - 0.07 < time_s) & (time_s < jump["landing_s"] + 0.07)
            yield "jump", _Source(rows[around], ~flying[around])


def _time_s(frames: int) -> Array:
    return np.arange(frames) / RATE_HZ


def _markers_m(pose: Pose, height_m: float = _HEIGHT_M) -> Array:
    return replace(pose, root_m=pose.root_m * height_m).markers_m(model.average_sizes_m(height_m))


def _varied_walk(source: _Source, random: np.random.Generator) -> Pose:
    """Slower or faster; and some limp, with one step quicker than the other and one thigh held forward."""
    rows, stride_s = source.rows, source.stride_s
    limp = (random.random() < _LIMP_SHARE) * random.uniform(0.3, 1)
    places = np.arange(random.integers(*_FRAMES)) * random.uniform(0.65, 1.15)
    places += (
        limp
        * 0.05
        * stride_s
        * RATE_HZ
        * (1 + np.sin(2 * np.pi * places / (stride_s * RATE_HZ) + random.uniform(0, 7)))
    )
    pose = Pose.from_rows(at(rows, places[places < len(rows) - 1]))
    pose.angles_rad[:, model.segments("left_thigh"), 0] -= limp * np.radians(7)
    return pose.mirrored() if random.random() < 0.5 else pose


def _roots_m(pose: Pose, person: Person, vertices_m: Array, markers_m: Array, grounded: Array) -> Array:
    """Another body's feet would slide and float on the captured path, so it is moved until they do not."""
    captured_m_s = np.diff(_markers_m(pose, person.height_m)[:, _SOLES], axis=0) * RATE_HZ
    speeds = (np.linalg.norm(captured_m_s, axis=-1) / _PLANTED_M_S) ** 2
    weights = np.exp(speeds.min(1, keepdims=True) - speeds)
    roots_m = pose.root_m * person.height_m
    slips_m = np.diff(markers_m[:, _SOLES] + roots_m[:, None], axis=0)
    slips_m = (weights[..., None] * slips_m).sum(1) / weights.sum(1, keepdims=True) * grounded[1:, None]
    roots_m[1:, ::2] -= smoothed(slips_m, 0.03, RATE_HZ).cumsum(0)[:, ::2]
    lowest_m = (vertices_m[..., 1].min(1) + roots_m[:, 1])[grounded]
    roots_m[:, 1] -= smoothed(np.interp(range(len(roots_m)), np.flatnonzero(grounded), lowest_m), 0.04, RATE_HZ)
    return roots_m - roots_m.mean(0) * (1, 0, 1)


def _camera(points_m: Array, random: np.random.Generator) -> Camera:
    """From any side, and far enough to hold the whole path."""
    turn = next(turn for turn in random_views(20, random)[0] if turn[2, 1] < 0.03)  # not from under the floor
    focal_px, centre_m = random.uniform(0.75, 1.3) * max(SIZE), (points_m.min(0) + points_m.max(0)) / 2
    seen_m = (points_m - centre_m) @ turn.T
    fitting_m = (np.abs(seen_m[:, :2]) * focal_px / (0.46 * np.array(SIZE))).max(1) - seen_m[:, 2]
    return Camera(SIZE, focal_px, turn, np.array([0, 0, fitting_m.max() * random.uniform(1, 1.15)]) - turn @ centre_m)


def _render(folder: Path, kind: str, pose: Pose, grounded: Array, random: np.random.Generator) -> None:
    person, frames = Person.random(random), len(pose.root_m)
    vertices_m, markers_m = person.in_motion(pose)
    roots_m = _roots_m(pose, person, vertices_m, markers_m, grounded)
    if kind == "belt":
        roots_m[:, ::2] -= np.linspace(roots_m[0, ::2], roots_m[-1, ::2], frames)
    vertices_m += roots_m[:, None]
    camera = _camera(vertices_m[:, ::50].reshape(-1, 3), random)
    film(folder / "cam1.mp4", person, vertices_m, camera, room_picture(camera, random), random)
    truth = known_result(_time_s(frames), pose, markers_m + roots_m[:, None], person.height_m)
    measures = measure(truth) or {}
    if kind == "jump":  # by the mesh's own soles
        soles_m, top = vertices_m[..., 1].min(1), int(np.where(grounded, -np.inf, roots_m[:, 1]).argmax())
        takeoff, landing = (falls_to(soles_m, CLEAR_M, top, end) for end in (0, frames - 1))
        height_m = float(roots_m[top, 1] - at(roots_m[:, 1], takeoff))
        measures["jumps"] = [{"height_m": height_m, "flight_time_s": float(landing - takeoff) / RATE_HZ}]
    (folder / "truth.json").write_bytes(replace(truth, measures=measures).to_json())
    (folder / "options.json").write_text(json.dumps({"height_m": round(person.height_m, 2)}))
