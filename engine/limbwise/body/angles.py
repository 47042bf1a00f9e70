"""The angles that clinics read, from a pose. docs/results.md gives the zero and the sign of each."""

from collections.abc import Sequence

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.frames import trunk_axes
from limbwise.body.pose import Pose
from limbwise.geometry.rotations import tangents, unit, wrapped, xzy_angles

_STRIDE_S = 1.0  # The pelvis's swing cancels over about this long, which leaves the direction of progression.
_OVERHEAD_RAD = np.radians(150)
_SIDES = (("left", 1), ("right", -1))

_SEGMENTS_NEEDED = {
    "pelvis": ("pelvis",), "lumbar": ("pelvis", "trunk"), "trunk": ("pelvis", "trunk"), "neck": ("trunk", "head"),
    "hip": ("pelvis", "thigh"), "knee": ("thigh", "shin"), "ankle": ("shin", "foot"), "foot": ("pelvis", "foot"),
    "shoulder": ("trunk", "upper_arm"), "elbow": ("upper_arm", "forearm"), "forearm": ("forearm", "hand"),
    "wrist": ("forearm", "hand"),
}  # fmt: skip


def segments_of(angle: str) -> list[int]:
    """The segments that must have been seen for an angle to be known. A limb's twist shows only in its lower half."""
    joint, motion = sk.without_side(angle).split("_", 1)
    lower = {"hip": ("shin",), "shoulder": ("forearm",)}.get(joint, ()) if motion == "rotation" else ()
    sided = (f"{angle.split('_')[0]}_{name}" for name in (*_SEGMENTS_NEEDED[joint], *lower))
    return [model.SEGMENTS.index(name if name in model.SEGMENTS else name.split("_", 1)[1]) for name in sided]


def angles_deg(pose: Pose, joints_m: Array, up: Array, time_s: Array, cuts: Sequence[int] = ()) -> dict[str, Array]:
    """[frame] for each angle, in any world: `up` [3] is against gravity. `joints_m` is [frame, joint, 3].

    `cuts` are the first frames of later shots.
    """
    local = dict(zip(model.SEGMENTS, pose.local.swapaxes(0, 1), strict=True))
    heading = _heading_rad(pose.pelvis[..., 0], up)
    walked = np.concatenate([*map(_stride_mean, np.split(heading, cuts), np.split(time_s, cuts))])
    angles: dict[str, Array] = {}
    for index, (side, outward) in enumerate(_SIDES):
        hip, knee, ankle = (joints_m[:, joint + index] for joint in (sk.LEFT_HIP, sk.LEFT_KNEE, sk.LEFT_ANKLE))
        thigh, shin, foot, forearm = (
            xzy_angles(local[f"{side}_{name}"]).T for name in ("thigh", "shin", "foot", "forearm")
        )
        foot_left = pose.rotations[:, model.SEGMENTS.index(f"{side}_foot"), :, 0]
        limb = {
            "hip_flexion": -thigh[0],
            "hip_adduction": -outward * thigh[1],
            "hip_rotation": -outward * thigh[2],
            "knee_flexion": shin[0],
            "knee_valgus": _valgus_rad(hip, knee, ankle, -outward * pose.pelvis[..., 0]),
            "ankle_dorsiflexion": -foot[0],
            "foot_progression": outward * wrapped(_heading_rad(foot_left, up) - walked),
            **_shoulder(local[f"{side}_upper_arm"] * np.outer((outward, 1, 1), (outward, 1, 1)), time_s),
            "elbow_flexion": -forearm[0],
            **_wrist(local[f"{side}_hand"] * np.outer((outward, 1, 1), (outward, 1, 1))),
        }
        angles |= {f"{side}_{name}": track for name, track in limb.items()}
    angles |= _trunk(joints_m, up) | _pelvis(pose.pelvis, up, heading, time_s)
    for joint, segment in (("lumbar", "trunk"), ("neck", "head")):
        flexion, bending, rotation = xzy_angles(local[segment]).T
        angles |= {f"{joint}_flexion": flexion, f"{joint}_bending": bending, f"{joint}_rotation": rotation}
    return {name: np.degrees(track) for name, track in angles.items()}


def _pelvis(pelvis: Array, up: Array, heading: Array, time_s: Array) -> dict[str, Array]:
    """Baker's order: rotation about the vertical, then obliquity, then tilt. No angle then depends on the heading."""
    left, top, forward = (up @ pelvis).T
    known = np.isfinite(heading)
    first_rad = np.angle(np.exp(1j * heading[known & (time_s <= time_s[known.argmax()] + _STRIDE_S)]).sum())
    rotation = wrapped(heading - first_rad)
    rotation[known] = np.unwrap(rotation[known])
    return {
        "pelvis_tilt": np.arctan2(-forward, top),
        "pelvis_obliquity": np.arcsin(left.clip(-1, 1)),
        "pelvis_rotation": rotation,
    }


def _trunk(joints_m: Array, up: Array) -> dict[str, Array]:
    """Of the line from the hips to the shoulders."""
    hips, chest = (trunk_axes(joints_m, pair) for pair in (sk.HIPS, sk.SHOULDERS))
    left = joints_m[:, sk.LEFT_HIP] - joints_m[:, sk.RIGHT_HIP]
    left, spine = unit(left - np.outer(left @ up, up)), hips[..., 1]
    return {
        "trunk_flexion": np.arctan2(_dot(spine, np.cross(left, up)), spine @ up),
        "trunk_lateral_bending": -np.arcsin(_dot(spine, left).clip(-1, 1)),
        "trunk_rotation": np.arctan2(-_dot(chest[..., 0], hips[..., 2]), _dot(chest[..., 0], hips[..., 0])),
    }


def _shoulder(arm: Array, time_s: Array) -> dict[str, Array]:
    """The ISB's Y-X-Y angles of a left arm. Flexion and adduction are the elevation's two components."""
    outward, down, forward = -arm[:, 0, 1], arm[:, 1, 1], -arm[:, 2, 1]
    elevation, plane = np.arccos(down.clip(-1, 1)), np.arctan2(forward, outward)
    # Straight overhead every plane meets, so there the plane is carried over from the way up and the way down.
    steady, lower = plane.copy(), elevation < _OVERHEAD_RAD
    if lower.any():
        steady = np.interp(time_s, time_s[lower], np.unwrap(plane[lower]))
    elif np.isfinite(plane).any():
        steady[:] = np.arctan2(np.nansum(forward), np.nansum(outward))
    steady = np.where(lower, plane, steady)
    return {
        "shoulder_flexion": elevation * np.sin(steady),
        "shoulder_adduction": -elevation * np.cos(steady),
        "shoulder_elevation": elevation,
        "shoulder_plane": plane,
        "shoulder_rotation": wrapped(np.arctan2(arm[:, 2, 0] - arm[:, 0, 2], arm[:, 0, 0] + arm[:, 2, 2]) - plane),
    }


def _wrist(hand: Array) -> dict[str, Array]:
    """Of a left hand: the forearm's twist comes first, and then the bend toward the palm."""
    pronation = np.arctan2(-hand[:, 0, 2], hand[:, 2, 2])
    return {"forearm_pronation": pronation, "wrist_flexion": np.arctan2(-hand[:, 1, 0], hand[:, 1, 1])}


def _valgus_rad(hip_m: Array, knee_m: Array, ankle_m: Array, inward: Array) -> Array:
    """The frontal-plane projection angle, with the segments' true lengths, so that it holds in a deep squat too."""
    leg = unit(ankle_m - hip_m)
    medial_m = _dot(knee_m - hip_m, unit(inward - leg * _dot(inward, leg)[:, None]))
    lengths_m = np.linalg.norm([knee_m - hip_m, ankle_m - knee_m], axis=-1)
    return np.arcsin((medial_m / lengths_m).clip(-1, 1)).sum(0)


def _heading_rad(left: Array, up: Array) -> Array:
    """Positive to the left, from some horizontal direction that depends on `up` alone."""
    along, across = (left @ tangents(up)).T
    return np.arctan2(across, along)


def _stride_mean(heading_rad: Array, time_s: Array) -> Array:
    sums = np.append(0, np.nancumsum(np.exp(1j * heading_rad)))
    first, last = (np.searchsorted(time_s, time_s + shift_s) for shift_s in (-_STRIDE_S / 2, _STRIDE_S / 2))
    return np.angle(sums[last] - sums[first])


def _dot(a: Array, b: Array) -> Array:
    return (a * b).sum(-1)
