"""Examples from labelled clips: folders with `truth.json`, and a video for each of its views."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body.bones import AVERAGE_LENGTHS, bones_of
from limbwise.body.model import REST_MARKERS
from limbwise.body.skeleton import ANKLES, HEAD, HIPS, JOINTS, LIMB_JOINTS, NECK, PELVIS, SHOULDERS
from limbwise.errors import LimbwiseError
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.inputs.documents import load_json, parse
from limbwise.inputs.reference import ReferenceDocument
from limbwise.inputs.request import Request, prepare
from limbwise.limits import Limits
from limbwise.metrics.reference import pair_frames
from limbwise.missing import known_mean
from limbwise.silhouettes.figure import FigureFinder
from limbwise.silhouettes.scene import background_without_pose
from limbwise.training.examples import Examples, packed_features

TRUTH = "truth.json"
_MAX_MISFIT = 0.03  # of the frame's longer side, between xyz_m and xy_px under the best camera
_PLAUSIBLE_HEIGHT = 0.2  # of the log of height_m, from what the bones say
_ALONG_SPINE = {joint: REST_MARKERS[joint, 1] / REST_MARKERS[SHOULDERS[0], 1] for joint in (NECK, HEAD)}
_MAX_OFF_SILHOUETTE = 0.35  # of its length


def clip_examples(folder: Path, tick: Callable[[int, int], None]) -> Iterator[tuple[Examples, float]]:
    """For each view: its examples, and its focal length over the frame's longer side."""
    try:
        limits = Limits()
        truth = load_json(folder / TRUTH, TRUTH, "invalid_reference", limits.max_reference_bytes)
        typed = folder / "options.json"
        options = load_json(typed, typed.name, "invalid_options", limits.max_json_bytes) if typed.exists() else {}
        views = truth.get("views")
        if not isinstance(views, list) or not views or not all(isinstance(view, dict) for view in views):
            raise LimbwiseError("invalid_reference", f"{TRUTH} must have views with xy_px.")
        for number, view in enumerate(views, 1):
            yield _view_examples(
                _request(folder, str(view.get("name", f"cam{number}")), truth | {"views": [view]}, options), tick
            )
    except LimbwiseError as error:
        raise LimbwiseError("invalid_training_data", f"{folder}: {error}") from None


def _request(folder: Path, name: str, truth: dict[str, Any], options: dict[str, Any]) -> Request:
    media, background = (
        next((path for path in sorted(folder.iterdir()) if path.stem == stem), None)
        for stem in (name, f"{name}_background")
    )
    if media is None:
        raise LimbwiseError("unreadable_media", f"there is no video for the view {name!r}, such as {name}.mp4.")
    request = prepare(media, options=options | {"method": "two_stage", "detector": False}, background=background)
    # Unlike a job's reference, labels may be in any unit.
    return replace(request, reference=parse(truth, ReferenceDocument, TRUTH, "invalid_reference", 0).arrays())


def _view_examples(request: Request, tick: Callable[[int, int], None]) -> tuple[Examples, float]:
    assert request.reference is not None
    placed = _fitted_camera(request.reference.xyz_m, request.reference.xy_px, request.recordings[0].source.size)
    xyz_m = _with_spine(request.reference.xyz_m)
    seen_m = placed.from_world(xyz_m)
    # By the bones, whatever unit the labels are in.
    height = float(np.nanmedian(np.linalg.norm(bones_of(xyz_m), axis=-1) / AVERAGE_LENGTHS))
    if request.options.height_m and abs(np.log(height / request.options.height_m)) < _PLAUSIBLE_HEIGHT:
        height = request.options.height_m
    upright = known_mean(xyz_m[:, SHOULDERS].mean(1) - xyz_m[:, ANKLES].mean(1), 0)
    up = placed.rotation @ unit(upright * (np.abs(upright) == np.abs(upright).max()))  # the world's axis nearest to it

    camera = Camera(placed.size, placed.focal_px)
    labelled = dict(zip(request.frames, pair_frames(request.time_s, request.reference.time_s), strict=True))
    frames = [frame for frame, row in labelled.items() if row >= 0 and np.isfinite(seen_m[row, PELVIS]).all()]
    finder, rows = FigureFinder(camera, background_without_pose(request.recordings[0], False)), []
    for done, (frame, picture) in enumerate(request.recordings[0].source.read(frames)):
        tick(done, len(frames))
        joints_m = seen_m[labelled[frame]]
        finder.near_px = camera.project(joints_m[PELVIS])
        if (figure := finder.find(picture)) is None:
            continue
        aimed = figure.window.camera
        if np.linalg.norm(known_mean(figure.normalised(aimed.project(joints_m)), 0)) < _MAX_OFF_SILHOUETTE:
            lens = np.append(aimed.focal_px, figure.centre_px - aimed.centre_px) / figure.length_px
            rows.append(
                (packed_features(figure.values), aimed.from_world(joints_m) / height, lens, aimed.rotation @ up)
            )
    if not rows:
        name = request.recordings[0].name
        detail = f"no labelled frame of {name} shows a silhouette at its joints. Add {name}_background.jpg."
        raise LimbwiseError("no_person", detail)
    return Examples(*map(np.array, zip(*rows, strict=True))), camera.focal_px / max(camera.size)


def _with_spine(labels_m: Array) -> Array:
    """Many data sets label only the limbs. The networks need a spine, so it is then continued from the trunk."""
    if absent := [JOINTS[joint] for joint in LIMB_JOINTS if np.isnan(labels_m[:, joint]).all()]:
        raise LimbwiseError("invalid_reference", f"{TRUTH} never labels {', '.join(absent)} in xyz_m.")
    xyz_m, hips_m = labels_m.copy(), labels_m[:, HIPS].mean(1)
    xyz_m[:, PELVIS] = hips_m
    for joint, spines in _ALONG_SPINE.items():
        if np.isnan(labels_m[:, joint]).all():
            spine_m = labels_m[:, SHOULDERS].mean(1) - hips_m
            # Scattered, or the networks would learn that a head never leaves that line.
            scatter = np.random.default_rng(joint).normal(0, (spines - 1) / 2, spine_m.shape)
            xyz_m[:, joint] = hips_m + spines * spine_m + scatter * np.linalg.norm(spine_m, axis=1, keepdims=True)
    return xyz_m


def _fitted_camera(xyz_m: Array, xy_px: Array, size: tuple[int, int]) -> Camera:
    """The still camera under which the labels in space and in the picture agree."""
    both = np.isfinite(xyz_m).all(-1) & np.isfinite(xy_px).all(-1)
    if both.sum() < 8:
        raise LimbwiseError("invalid_reference", f"{TRUTH} must give both xyz_m and xy_px for eight joints or more.")
    step = max(1, both.sum() // 2000)
    points_m, points_px = xyz_m[both][::step].astype(np.float32), xy_px[both][::step].astype(np.float32)
    fixed = cv2.CALIB_FIX_PRINCIPAL_POINT | cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_ZERO_TANGENT_DIST
    fixed |= cv2.CALIB_USE_INTRINSIC_GUESS | cv2.CALIB_FIX_K1 | cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3
    try:
        error_px, matrix, _, (turn,), (shift_m,) = cv2.calibrateCamera(
            [points_m], [points_px], size, Camera.typical(size).matrix, np.zeros(5), flags=fixed
        )
    except cv2.error:
        error_px = np.inf
    if not error_px < _MAX_MISFIT * max(size):
        raise LimbwiseError("invalid_reference", f"no still camera projects xyz_m onto xy_px in {TRUTH}.")
    return Camera(size, float(matrix[0, 0]), Rotation.from_rotvec(turn.ravel()).as_matrix(), shift_m.ravel())
