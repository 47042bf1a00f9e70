"""The body's markers in each view, in the layouts of 2D pose tools."""

import re

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.model import CARRIERS, NEAREST_JOINTS, SEGMENTS
from limbwise.exports.posed_body import PosedBody
from limbwise.exports.projection import in_camera_m, pixels
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import unit
from limbwise.inputs.keypoint_sets import KeypointSet
from limbwise.result import Result, View

MISSING, HIDDEN, VISIBLE = range(3)  # as COCO numbers them

_FACE = np.flatnonzero((SEGMENTS.index("head") == CARRIERS) & (np.arange(len(sk.MARKERS)) != sk.HEAD))
_BEHIND_HEAD = -0.3  # cosine between a point's way out of the head and its way to the camera; ears stand out a little
_MEANS = {"between_shoulders": sk.SHOULDERS, "mid_hip": sk.HIPS}  # as OpenPose defines them


def keypoints(body: PosedBody, view: View, names: KeypointSet) -> tuple[Array, Array]:
    """Pixels [row, point, 2] and states [row, point]. Points that are not in the picture are 0."""
    seen_m = in_camera_m(view, body.by_row(body.markers_m))
    markers_px, visible = pixels(view, seen_m), _visible(view, seen_m)
    groups = [_MEANS.get(name) or sk.markers(name) for name in map(str, names)]
    xy_px = np.stack([markers_px[:, group].mean(1) for group in groups], 1).round(2)
    states = np.where(np.column_stack([visible[:, group].any(1) for group in groups]), VISIBLE, HIDDEN)
    inside = Camera.from_fields(view.camera).contains(xy_px)
    return np.where(inside[..., None], xy_px, 0), np.where(inside, states, MISSING)


def _visible(view: View, seen_m: Array) -> Array:
    """[row, marker]: as the joint that carries each. One that the method did not measure counts as hidden."""
    joints = view.visible.shape[1]
    visible = np.zeros(seen_m.shape[:2], bool)
    visible[:, :joints] = view.visible
    carriers = NEAREST_JOINTS.copy()
    carriers[sk.markers("big_toe", "small_toe")] = sk.TOES * 2
    visible[:, joints:] = visible[:, carriers[joints:]]
    outward = unit(seen_m[:, _FACE] - seen_m[:, [sk.HEAD]])
    visible[:, _FACE] &= (outward * unit(-seen_m[:, _FACE])).sum(-1) > _BEHIND_HEAD
    if joints < len(sk.RESULT_JOINTS) or np.isnan(view.xy_px[:, len(sk.JOINTS) :]).all():
        visible[:, len(sk.JOINTS) :] = False
    return visible


def file_names(result: Result) -> list[str]:
    """The views' names, made distinct and safe to unpack on any system."""
    names = [re.sub(r"[^\w-]", "_", view.name[:50]) for view in result.views]
    distinct = all(names) and len({name.casefold() for name in names}) == len(names)
    return names if distinct else [f"cam{number}" for number in range(1, len(names) + 1)]
