"""Joint angles from joint centres.

They follow the ISB's order: flexion about the parent's right-hand axis first, then adduction. A straight
knee or elbow is 0. Centres do not reveal a limb's twist, so no rotation of hip or shoulder is given.
"""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.frames import trunk_axes, unit
from limbwise.body.parts import AVERAGE_OFFSETS

# In a neutral stance the line from ankle to toe already points a little downward.
_NEUTRAL_FOOT_RAD = np.arctan2(AVERAGE_OFFSETS[sk.LEFT_TOE, 2], -AVERAGE_OFFSETS[sk.LEFT_TOE, 1])


def angles_deg(xyz_m: Array) -> dict[str, Array]:
    """[frame] for each angle, of [frame, joint, 3] with Y up."""
    hips, chest = (trunk_axes(xyz_m, pair).transpose(0, 2, 1) for pair in (sk.HIPS, sk.SHOULDERS))
    bones = unit(xyz_m - xyz_m[:, sk.PARENTS, :])  # each ends at its joint
    angles = {}
    for index, (side, outward) in enumerate((("left", 1), ("right", -1))):
        thigh, shin, foot = (bones[:, joint + index] for joint in (sk.LEFT_KNEE, sk.LEFT_ANKLE, sk.LEFT_TOE))
        upper_arm, forearm = bones[:, sk.LEFT_ELBOW + index], bones[:, sk.LEFT_WRIST + index]
        for joint, frame, bone in (("hip", hips, thigh), ("shoulder", chest, upper_arm)):
            left, up, forward = np.einsum("fij,fj->if", frame, bone)
            flexion = np.arctan2(forward, -up)
            # Overhead, an arm passes 180 degrees; no limb extends backward as far as 120.
            angles[f"{side}_{joint}_flexion"] = np.where(flexion < -2 * np.pi / 3, flexion + 2 * np.pi, flexion)
            angles[f"{side}_{joint}_adduction"] = -outward * np.arcsin(left.clip(-1, 1))
        angles[f"{side}_knee_flexion"] = _between(thigh, shin)
        angles[f"{side}_ankle_dorsiflexion"] = _between(shin, foot) - _NEUTRAL_FOOT_RAD
        angles[f"{side}_elbow_flexion"] = _between(upper_arm, forearm)
    left = unit((xyz_m[:, sk.LEFT_HIP] - xyz_m[:, sk.RIGHT_HIP]) * (1, 0, 1))
    spine = hips[:, 1]
    angles["trunk_flexion"] = np.arctan2(_dot(spine, np.cross(left, (0, 1, 0))), spine[:, 1])
    angles["trunk_lateral_bending"] = -np.arcsin(_dot(spine, left).clip(-1, 1))
    angles["trunk_rotation"] = np.arctan2(-_dot(chest[:, 0], hips[:, 2]), _dot(chest[:, 0], hips[:, 0]))
    return {name: np.degrees(track) for name, track in angles.items()}


def _dot(a: Array, b: Array) -> Array:
    return (a * b).sum(-1)


def _between(a: Array, b: Array) -> Array:
    return np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), _dot(a, b))
