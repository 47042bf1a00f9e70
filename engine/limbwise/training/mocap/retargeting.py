"""One subject's takes as poses of the kinematic model, with anatomical zeros.

A fitted skeleton carries constant errors that differ by subject: knees and elbows that never straighten, and a pelvis,
head and feet that are tilted at rest. They are measured where the subject is upright, and taken out.
"""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.bones import AVERAGE_LENGTHS, STATURE, bones_of
from limbwise.body.inverse_kinematics import pose_through
from limbwise.body.limits import JOINT_LIMITS, Cones
from limbwise.body.pose import Pose
from limbwise.geometry.procrustes import best_rotation
from limbwise.geometry.rotations import axes, rotation_by, rotation_vectors, unit
from limbwise.training.mocap.take import Take

_UP = np.array([0.0, 1, 0])
_UPRIGHT_COSINE = np.cos(np.radians(20))
_FEWEST_FRAMES = 10
# A percentile of the flexion in upright frames, its value in people whose centres come from markers, and the most
# that is taken for an error of the skeleton. A runner's knees are never straight.
_STRAIGHT = {"shin": (20, np.radians(4), np.radians(20)), "forearm": (2, np.radians(8), np.radians(18))}
_GLITCH_RAD, _IMPOSSIBLE = 1.0, 2.0  # a limb's swing between frames; a residual of the joint limits
_CONES = Cones.of(model.SEGMENTS, JOINT_LIMITS)


def retarget(takes: list[Take]) -> list[Pose]:
    """Runs of sound frames. Lengths are in body heights."""
    if not (takes := [take for take in takes if np.isfinite(take.joints).all((1, 2)).any()]):
        return []
    joints = np.concatenate([take.joints for take in takes])
    whole = np.isfinite(joints).all((1, 2))
    if not (stature := np.median(np.linalg.norm(bones_of(joints[whole]), axis=-1), 0) @ STATURE):
        return []
    joints = joints / stature * (AVERAGE_LENGTHS @ STATURE)
    given = {
        name: np.concatenate([take.rotations[name] for take in takes])
        for name in takes[0].rotations
        if all(name in take.rotations for take in takes)
    }
    from_markers, upright = all(take.from_markers for take in takes), _upright(joints) & whole
    calibration = upright if upright.sum() >= _FEWEST_FRAMES else whole
    pose = _with_rotations(joints, given, calibration, from_markers)
    if upright.sum() >= _FEWEST_FRAMES:
        pose = _with_level_feet(pose if from_markers else _with_straight_hinges(pose, upright), joints, upright)
    sound = np.isfinite(pose.rows).all(1) & (_CONES.residuals(pose.local).max(1) < _IMPOSSIBLE)
    limbs = pose.rotations[:, model.segments("trunk", "upper_arm", "thigh", "shin")][..., 1]
    follows = np.append(False, np.linalg.norm(np.diff(limbs, axis=0), axis=-1).max(1) < _GLITCH_RAD)
    follows[np.cumsum([len(take.joints) for take in takes])[:-1]] = False
    runs = np.split(np.arange(len(joints)), np.flatnonzero(~(follows & sound & np.roll(sound, 1))))
    return [pose.only(run) for run in runs if len(run) and sound[run[0]]]


def _upright(joints: Array) -> Array:
    """[frame]: standing or walking."""
    levels = np.stack([joints[:, sk.markers(name)].mean(1) for name in ("ankle", "knee", "hip", "shoulder")], 1)
    return (unit(np.diff(levels, axis=1)) @ _UP > _UPRIGHT_COSINE).all(1)


def _with_rotations(joints: Array, given: dict[str, Array], upright: Array, from_markers: bool) -> Pose:
    """The source's own pelvis, head and hands, each turned by the constant that makes it neutral on average."""

    def calibrated(name: str, neutral: Array) -> Array:
        rows = upright & np.isfinite(given[name]).all((1, 2))
        return given[name] @ best_rotation(given[name][rows].reshape(-1, 3), neutral[rows].reshape(-1, 3))

    pose = pose_through(joints)
    if "pelvis" in given:
        pose = pose_through(joints, (given["pelvis"] if from_markers else calibrated("pelvis", pose.pelvis))[..., 1])
    rotations = pose.rotations.copy()
    neck, head = model.segments("neck", "head")
    lean_rad = pose.angles_rad[:, neck] - np.nanmedian(pose.angles_rad[upright, neck], 0)
    rotations[:, neck] = rotations[:, head] = rotations[:, 1] @ rotation_by(lean_rad)
    for name in given.keys() - {"pelvis"}:
        segment = model.SEGMENTS.index(name)
        neutral = axes(_UP + 0 * joints[:, 0], rotations[:, 1, :, 0]) if segment == head else rotations[:, segment]
        rotations[:, segment] = calibrated(name, neutral)
    if from_markers and "head" in given:  # Markers give no neck, which then takes half of the head's turn.
        rotations[:, neck] = rotations[:, 1] @ rotation_by(
            rotation_vectors(rotations[:, 1].mT @ rotations[:, head]) / 2
        )
    return Pose.from_rotations(pose.root_m, rotations)


def _with_straight_hinges(pose: Pose, upright: Array) -> Pose:
    """As if the hinge's centre were moved: both bones turn, and by less the more the limb is bent."""
    rotations = pose.rotations.copy()
    for name, (percentile, usual_rad, most_rad) in _STRAIGHT.items():
        for lower in model.segments(name):
            sign = 1 if name == "shin" else -1
            flexion_rad = sign * pose.angles_rad[:, lower, 0]
            excess_rad = np.clip(np.percentile(flexion_rad[upright], percentile) - usual_rad, 0, most_rad)
            half = rotation_by(np.outer(sign * excess_rad * np.cos(flexion_rad / 2) / 2, (1, 0, 0)))
            rotations[:, model.PARENTS[lower]] @= half
            rotations[:, lower] @= half.mT
    return Pose.from_rotations(pose.root_m, rotations)


def _with_level_feet(pose: Pose, joints: Array, upright: Array) -> Pose:
    """A foot lies flat in the upright frames in which its ankle moves least."""
    rotations = pose.rotations.copy()
    for foot, ankle in zip(model.segments("foot"), sk.ANKLES, strict=True):
        speeds = np.nan_to_num(np.linalg.norm(np.gradient(joints[:, ankle], axis=0), axis=1), nan=np.inf)
        planted = upright & (speeds <= np.percentile(speeds[upright], 25, method="lower"))
        _, top, forward = np.median(_UP @ rotations[planted, foot], 0)
        rotations[:, foot] @= rotation_by([np.arctan2(forward, top), 0, 0])
    return Pose.from_rotations(pose.root_m, rotations)
