"""The motion as a rigged skeleton: fixed bones, and a rotation for each joint on its parent.

With no rotation the rig stands in a T-pose, with Y up, facing +Z. Its joints have the names that Mixamo and most
retargeting tools use.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.frames import part_axes, trunk_axes
from limbwise.body.parts import AVERAGE_OFFSETS, PARTS
from limbwise.errors import LimbwiseError
from limbwise.exports.fitted_body import fitted_shape, with_toes
from limbwise.exports.turns import hinged, steady_twist, swung
from limbwise.exports.worlds import y_up
from limbwise.geometry.rotations import axes, unit
from limbwise.resampling import interpolate
from limbwise.result import Result

_SPINE_AT, _CHEST_AT = 0.08, 0.6  # shares of the way from the hips to the shoulders
_TIP_HEIGHTS = {"Head": (0, 0.07, 0), "Hand": (0.085, 0, 0), "ToeBase": (0, 0, 0.03)}
_X, _Y = np.eye(3)[:2]


class Joint(NamedTuple):
    name: str
    parent: int  # -1 for the root; children follow their parents, depth first
    offset_m: Array  # from the parent, in the T-pose
    tip_m: Array | None  # where the last bone of a chain ends
    part: str | None  # the part of the fleshed body that has its origin here


class _Track(NamedTuple):
    name: str
    parent: str | None
    position_m: Array  # [frame, 3]
    axes: Array  # [frame, 3, 3] in the world
    part: str | None = None


@dataclass(frozen=True)
class Rig:
    joints: list[Joint]
    time_s: Array  # [frame], the result's rows that have a body
    root_m: Array  # [frame, 3]
    quaternions: Array  # [frame, joint, 4] as x, y, z, w, each on the near side of the one before

    @classmethod
    def of(cls, result: Result) -> "Rig":
        xyz_m = with_toes(y_up(result), fitted_shape(result))
        known = np.isfinite(xyz_m).all((1, 2))
        if not known.any():
            raise LimbwiseError("invalid_export", "No frame of the result has a whole body to rig. Use joints.csv.")
        xyz_m, time_s, height_m = xyz_m[known], result.time_s[known], result.run["options"]["height_m"]
        tracks = _tracks(xyz_m, time_s)
        names = [track.name for track in tracks]
        joints, turns = [Joint(names[0], -1, np.zeros(3), None, None)], [tracks[0].axes]
        for track in tracks[1:]:
            parent = names.index(track.parent or "")
            from_world = tracks[parent].axes.swapaxes(1, 2)
            offsets_m = np.einsum("fij,fj->fi", from_world, track.position_m - tracks[parent].position_m)
            tip = _TIP_HEIGHTS.get(track.name.removeprefix("Left").removeprefix("Right"))
            tip_m = None if tip is None else height_m * np.multiply(tip, (-1 if "Right" in track.name else 1, 1, 1))
            joints.append(Joint(track.name, parent, np.median(offsets_m, 0), tip_m, track.part))
            turns.append(from_world @ track.axes)
        quaternions = Rotation.from_matrix(np.stack(turns, 1), assume_valid=True).as_quat(canonical=True)
        quaternions[1:] *= np.where((quaternions[1:] * quaternions[:-1]).sum(-1, keepdims=True) < 0, -1, 1).cumprod(0)
        return cls(joints, time_s, xyz_m[:, sk.PELVIS], quaternions)

    def at(self, time_s: Array) -> tuple[Array, Array]:
        """The root and the quaternions at any times. Rigs have no way to say "unknown", so gaps are bridged."""
        return interpolate(time_s, self.time_s, self.root_m), unit(interpolate(time_s, self.time_s, self.quaternions))

    def rest_m(self) -> Array:
        """[joint, 3] in the T-pose, standing on the floor."""
        positions_m = np.zeros((len(self.joints), 3))
        for index, joint in list(enumerate(self.joints))[1:]:
            positions_m[index] = positions_m[joint.parent] + joint.offset_m
        return positions_m - (0, positions_m[:, 1].min() - 0.025, 0)  # the toe's joint lies above its sole


def rest_turn(part: str) -> Array:
    """[3, 3] that takes a part from the fleshed body's own rest, with hanging arms, to the T-pose."""
    angle_deg = 0 if "arm" not in part else 90 if part.startswith("left") else -90
    return Rotation.from_euler("z", angle_deg, degrees=True).as_matrix()


def _tracks(xyz_m: Array, time_s: Array) -> list[_Track]:
    at = dict(zip(sk.JOINTS, xyz_m.swapaxes(0, 1), strict=True))
    parts = dict(zip(PARTS, part_axes(xyz_m).swapaxes(0, 1), strict=True))
    shoulders_m = xyz_m[:, sk.SHOULDERS].mean(1)
    hips = swung(trunk_axes(xyz_m, sk.HIPS), _X, at["left_hip"] - at["right_hip"])
    waist_m = at["pelvis"] + hips[..., 1] * _SPINE_AT * np.median(np.linalg.norm(shoulders_m - at["pelvis"], axis=1))
    spine = swung(parts["torso"], _Y, shoulders_m - waist_m)
    chest = axes(spine[..., 1], at["left_shoulder"] - at["right_shoulder"])
    head = swung(chest, _Y, at["head"] - at["neck"])
    tracks = [
        _Track("Hips", None, at["pelvis"], hips),
        _Track("Spine", "Hips", waist_m, spine),
        _Track("Spine1", "Spine", waist_m + _CHEST_AT * (shoulders_m - waist_m), chest),
        _Track("Neck", "Spine1", at["neck"], head, "head"),
        _Track("Head", "Neck", at["head"], head),
    ]
    legs = []
    for side, outward in (("left", _X), ("right", -_X)):
        shoulder, elbow, wrist, hip, knee, ankle, toe = (
            at[f"{side}_{joint}"] for joint in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "toe")
        )
        arm = steady_twist(hinged(parts[f"{side}_upper_arm"], wrist - elbow), time_s)
        arm, forearm = (turn @ rest_turn(f"{side}_arm").T for turn in (arm, swung(arm, -_Y, wrist - elbow)))
        thigh = steady_twist(hinged(parts[f"{side}_thigh"], ankle - knee), time_s)
        shin = swung(thigh, -_Y, ankle - knee)
        foot = swung(shin, unit(AVERAGE_OFFSETS[sk.LEFT_TOE]), toe - ankle)
        name = side.title()
        tracks += [
            _Track(f"{name}Shoulder", "Spine1", shoulders_m, swung(chest, outward, shoulder - shoulders_m)),
            _Track(f"{name}Arm", f"{name}Shoulder", shoulder, arm, f"{side}_upper_arm"),
            _Track(f"{name}ForeArm", f"{name}Arm", elbow, forearm, f"{side}_forearm"),
            _Track(f"{name}Hand", f"{name}ForeArm", wrist, forearm),
        ]
        legs += [
            _Track(f"{name}UpLeg", "Hips", hip, thigh, f"{side}_thigh"),
            _Track(f"{name}Leg", f"{name}UpLeg", knee, shin, f"{side}_shin"),
            _Track(f"{name}Foot", f"{name}Leg", ankle, foot, f"{side}_foot"),
            _Track(f"{name}ToeBase", f"{name}Foot", toe, foot),
        ]
    return tracks + legs
