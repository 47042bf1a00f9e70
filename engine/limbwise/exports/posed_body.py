"""The kinematic model as a result poses it: every segment's rotation, and every marker's place."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.inverse_kinematics import pose_through
from limbwise.errors import LimbwiseError
from limbwise.exports.twist import without_twist_flips
from limbwise.result import Result
from limbwise.shots import shot_starts_s, shots

_SIZE_SPANS = {
    "spine": ("pelvis", "neck"), "head": ("neck", "head"), "shoulders": ("shoulder",), "hips": ("hip",),
    "upper_arm": ("shoulder", "elbow"), "forearm": ("elbow", "wrist"), "hand": ("wrist", "hand"),
    "thigh": ("hip", "knee"), "shin": ("knee", "ankle"), "foot": ("ankle", "toe"),
}  # fmt: skip


@dataclass(frozen=True)
class PosedBody:
    """Only the result's rows that have a whole body."""

    found: Array  # [row]: which those are
    time_s: Array  # [frame]
    rotations: Array  # [frame, segment, 3, 3] in the world, from the model's rest
    markers_m: Array  # [frame, marker, 3]: the result's own joints, and the model's markers for what it lacks
    sizes_m: Array  # [size]
    height_m: float
    shot_starts_s: Array

    @classmethod
    def of(cls, result: Result) -> "PosedBody":
        found = _has_body(result)
        if not found.any():
            raise LimbwiseError("invalid_export", "No frame of the result has a whole body. Use joints.csv.")
        time_s, given_m = result.time_s[found], np.full((found.sum(), len(sk.MARKERS), 3), np.nan)
        given_m[:, : len(result.joints)] = result.xyz_m[found]
        if result.rotations:
            quaternions = np.stack([result.rotations[name][found] for name in model.SEGMENTS], 1)
            rotations = Rotation.from_quat(quaternions).as_matrix() @ model.T_POSE
        else:
            rotations = pose_through(given_m).rotations
        starts_s = shot_starts_s(result)
        rotations = np.concatenate(
            [without_twist_flips(rotations[shot], time_s[shot]) for shot in shots(time_s, starts_s)]
        )
        offsets = np.einsum("fmij,mj->fmi", rotations[:, model.CARRIERS], model.OFFSETS)
        sizes_m = _sizes_m(given_m, model.CHAINS @ offsets, result.height_m)
        modelled_m = model.CHAINS @ (offsets * sizes_m[model.MARKER_SIZES, None])
        anchors = model.NEAREST_JOINTS.copy()
        anchors[sk.TOES] = sk.ANKLES
        markers_m = np.where(np.isnan(given_m), given_m[:, anchors] + modelled_m - modelled_m[:, anchors], given_m)
        return cls(found, time_s, rotations, markers_m, sizes_m, result.height_m, starts_s)

    def in_world(self, new_from_old: Array, shift_m: Array) -> "PosedBody":
        """After the world has become x_new = new_from_old @ x_old + shift_m."""
        markers_m = self.markers_m @ new_from_old.T + shift_m
        return replace(self, rotations=new_from_old @ self.rotations, markers_m=markers_m)

    def rotation(self, segment: str) -> Array:
        """[frame, 3, 3]."""
        return self.rotations[:, model.SEGMENTS.index(segment)]

    def marker_m(self, name: str) -> Array:
        """[frame, 3]."""
        return self.markers_m[:, sk.MARKERS.index(name)]

    def by_row(self, values: Array) -> Array:
        """[row, ...] of [frame, ...], with NaN in the rows that have no body."""
        rows = np.full((len(self.found), *values.shape[1:]), np.nan)
        rows[self.found] = values
        return rows


def with_bodies(result: Result) -> list[Result]:
    """The subject, and each of the others who has a whole body in some row."""
    return [result, *(each for each in result.others if _has_body(each).any())]


def _has_body(result: Result) -> Array:
    return np.isfinite(result.xyz_m[:, : sk.LEFT_TOE].sum((1, 2)))


def _sizes_m(given_m: Array, modelled: Array, height_m: float) -> Array:
    """[size]: each span's median ratio to the model's in the same pose, or else an average person's."""
    sizes_m = model.average_sizes_m(height_m)
    for size, name in enumerate(model.SIZES):
        starts, ends = np.reshape(sk.markers(*_SIZE_SPANS[name]), (2, -1))
        span_m, span = (np.linalg.norm(points[:, ends] - points[:, starts], axis=-1) for points in (given_m, modelled))
        if (known := np.isfinite(span_m)).any():
            sizes_m[size] = np.median(span_m[known] / span[known])
    return sizes_m
