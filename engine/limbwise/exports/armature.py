"""The motion as an armature: fixed bones, and a rotation for each joint on its parent.

With no rotation it stands in a T-pose, with Y up, facing +Z. Its joints have Mixamo's names and hierarchy.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.exports.posed_body import PosedBody
from limbwise.exports.twist import twist_rad
from limbwise.exports.worlds import y_up
from limbwise.geometry.rotations import axes, continuous, rotation_by, unit
from limbwise.result import Result
from limbwise.shots import interpolate_in_shots

_LIMB_BONES = {
    "clavicle": "Shoulder", "upper_arm": "Arm", "forearm": "ForeArm", "hand": "Hand",
    "thigh": "UpLeg", "shin": "Leg", "foot": "Foot",
}  # fmt: skip
_BONES = {"pelvis": "Hips", "trunk": "Spine2", "neck": "Neck", "head": "Head"} | {
    f"{side}_{segment}": side.title() + bone for segment, bone in _LIMB_BONES.items() for side in ("left", "right")
}
"""The bone that turns as each segment does."""
_SPINE_SHARES = {"Spine": 0, "Spine1": 0.28, "Spine2": 0.6}  # of the way from the lumbar joint to the neck, as Mixamo's
_TIP_HEIGHTS = {"Head": (0, 0.07, 0), "Hand": (0.085, 0, 0), "ToeBase": (0, 0, 0.03)}
_FOREARM_TWIST_SHARE = 0.5  # With no twist bone, skin pinches least if the elbow and the wrist share the pronation.
_BENT_SINES = (0.4, 0.85)  # Between these a knee becomes a pure hinge.
_MOST_TOE_BEND_RAD = np.radians(80)
_Y = np.eye(3)[1]


class Joint(NamedTuple):
    name: str
    parent: int  # -1 for the root; children follow their parents, depth first
    offset_m: Array  # from the parent, in the T-pose
    tip_m: Array | None  # where the last bone of a chain ends


class _Track(NamedTuple):
    name: str
    parent: str
    position_m: Array  # [frame, 3]
    rotation: Array  # [frame, 3, 3] in the world, from the T-pose


@dataclass(frozen=True)
class Armature:
    body: PosedBody  # with Y up
    joints: list[Joint]
    quaternions: Array  # [frame, joint, 4] as x, y, z, w, each on the near side of the one before
    _ups: Array  # [frame, joint, 3]: up, in each joint's own axes

    @classmethod
    def of(cls, result: Result) -> "Armature":
        body = PosedBody.of(result).in_world(*y_up(result))
        tracks = _tracks(body)
        names = [track.name for track in tracks]
        joints, local = [Joint(names[0], -1, np.zeros(3), None)], [tracks[0].rotation]
        for track in tracks[1:]:
            parent = names.index(track.parent)
            from_world = tracks[parent].rotation.mT
            offsets_m = np.einsum("fij,fj->fi", from_world, track.position_m - tracks[parent].position_m)
            tip = _TIP_HEIGHTS.get(track.name.removeprefix("Left").removeprefix("Right"))
            tip_m = None if tip is None else body.height_m * model.mirrors((track.name.lower(),))[0] * tip
            joints.append(Joint(track.name, parent, np.median(offsets_m, 0), tip_m))
            local.append(from_world @ track.rotation)
        quaternions = Rotation.from_matrix(np.stack(local, 1), assume_valid=True).as_quat(canonical=True)
        return cls(body, joints, continuous(quaternions), np.stack([track.rotation[:, 1] for track in tracks], 1))

    @property
    def segment_bones(self) -> Array:
        """[segment]: the joint that carries it."""
        return np.array([self.index(_BONES[segment]) for segment in model.SEGMENTS])

    @property
    def segment_origins(self) -> Array:
        """[segment]: the joint that it turns about."""
        return np.where(self.segment_bones == self.index("Spine2"), self.index("Spine"), self.segment_bones)

    @cached_property
    def height_rows(self) -> Array:
        """[frame, joint, 4]: times (x, y, z, 1) in the T-pose, the height of a point that the joint carries."""
        heights_m = [self.body.marker_m("pelvis")[:, 1]]
        for joint in self.joints[1:]:
            heights_m.append(heights_m[joint.parent] + self._ups[:, joint.parent] @ joint.offset_m)
        return np.dstack([self._ups, np.column_stack(heights_m) - (self._ups * self.rest_m()).sum(-1)])

    def at(self, time_s: Array) -> tuple[Array, Array]:
        """The root and the quaternions at any times. Animations have no way to say "unknown", so gaps are bridged."""
        root_m, quaternions = (
            interpolate_in_shots(time_s, self.body.time_s, values, self.body.shot_starts_s)
            for values in (self.body.marker_m("pelvis"), self.quaternions)
        )
        return root_m, unit(quaternions)

    def rest_m(self) -> Array:
        """[joint, 3] in the T-pose, standing on the floor."""
        positions_m = np.zeros((len(self.joints), 3))
        for index, joint in list(enumerate(self.joints))[1:]:
            positions_m[index] = positions_m[joint.parent] + joint.offset_m
        return positions_m + _Y * (model.ANKLE_HEIGHT * self.body.height_m - positions_m[self.index("LeftFoot"), 1])

    def index(self, name: str) -> int:
        return [joint.name for joint in self.joints].index(name)


def _tracks(body: PosedBody) -> list[_Track]:
    rotations = dict(zip(model.SEGMENTS, body.rotations.swapaxes(0, 1), strict=True))
    for side in ("left", "right"):
        forearm, hand, thigh, shin = (f"{side}_{name}" for name in ("forearm", "hand", "thigh", "shin"))
        pronation_rad = twist_rad(rotations[forearm].mT @ rotations[hand])
        rotations[forearm] = _twisted(rotations[forearm], _FOREARM_TWIST_SHARE * pronation_rad)
        rotations[thigh], rotations[shin] = _hinged(rotations[thigh], rotations[shin])

    def chain(parent: str, *segments: str) -> list[_Track]:
        tracks = []
        for name in segments:
            segment = model.SEGMENTS.index(name)
            origin_m = body.markers_m[:, model.ORIGINS[segment]]
            tracks.append(_Track(_BONES[name], parent, origin_m, rotations[name] @ model.T_POSE[segment].T))
            parent = _BONES[name]
        return tracks

    tracks = [*chain("", "pelvis"), *_spine(body), *chain("Spine2", "neck", "head")]
    for side in ("left", "right"):
        tracks += chain("Spine2", *(f"{side}_{name}" for name in ("clavicle", "upper_arm", "forearm", "hand")))
    for side in ("left", "right"):
        tracks += chain("Hips", *(f"{side}_{name}" for name in ("thigh", "shin", "foot")))
        ball_m = body.marker_m(f"{side}_toe")
        toes = _on_floor(tracks[-1].rotation, ball_m[:, 1] / body.height_m)
        tracks.append(_Track(f"{side.title()}ToeBase", tracks[-1].name, ball_m, toes))
    return tracks


def _on_floor(foot: Array, ball_heights: Array) -> Array:
    """The toes follow the foot, but bend up where they would point into the floor."""
    room = (ball_heights - model.ANKLE_HEIGHT - model.OFFSETS[sk.LEFT_TOE, 1]) / _TIP_HEIGHTS["ToeBase"][2]
    down_rad = np.arctan2(-foot[:, 1, 2], np.abs(foot[:, 1, 1]))
    bend_rad = np.where(room < 1, down_rad - np.arcsin(room.clip(0, 1)), 0).clip(0, _MOST_TOE_BEND_RAD)
    return foot @ rotation_by(np.outer(-bend_rad, (1, 0, 0)))


def _spine(body: PosedBody) -> list[_Track]:
    """The three joints share the trunk's twist. Only the lowest bends, which keeps the shoulders where they are."""
    trunk, tracks = body.rotation("trunk"), []
    total_rad = twist_rad(body.rotation("pelvis").mT @ trunk)
    length_m = body.sizes_m[model.SIZES.index("spine")] * model.OFFSETS[sk.NECK, 1]
    for count, (parent, name) in enumerate(zip(["Hips", *_SPINE_SHARES], _SPINE_SHARES, strict=False), 1):
        position_m = body.marker_m("lumbar") + _SPINE_SHARES[name] * length_m * trunk[..., 1]
        tracks.append(_Track(name, parent, position_m, _twisted(trunk, (count / len(_SPINE_SHARES) - 1) * total_rad)))
    return tracks


def _hinged(thigh: Array, shin: Array) -> tuple[Array, Array]:
    """Both twisted, so that a well-bent knee turns about X alone.

    Any valgus, however small, would swing the knee's Z and Y angles widely as its bend passes 90 degrees.
    """
    bend = np.cross(thigh[..., 1], shin[..., 1])
    share = np.interp((bend * thigh[..., 0]).sum(1, keepdims=True), _BENT_SINES, (0, 1))
    thigh, shin = (axes(each[..., 1], (1 - share) * each[..., 0] + share * unit(bend)) for each in (thigh, shin))
    return thigh, shin


def _twisted(rotations: Array, angles_rad: Array) -> Array:
    return rotations @ rotation_by(np.outer(angles_rad, _Y))
