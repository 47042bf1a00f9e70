"""Motion that the library lacks, made from what it has: other speeds, other pairings of limbs, and floor exercise."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.inverse_kinematics import pose_through
from limbwise.body.pose import Pose
from limbwise.geometry.rotations import rotation_by, rotation_vectors, unit
from limbwise.training.mocap.library import MotionLibrary

_CHANCES = {
    "still": 0.06, "other_arms": 0.25, "like_arms": 0.06, "hands_joined": 0.07, "on_floor": 0.17, "tumbling": 0.03,
    "reversed": 0.08, "rescaled": 0.35, "unusual": 0.2,
}  # fmt: skip
_SPEED_SIGMA = 0.3  # of the log
# How far people differ in each joint angle about x, y and z, in degrees.
_ANGLE_SIGMAS_DEG = {
    "pelvis": (0, 0, 0), "trunk": (2, 3, 2), "neck": (7, 0, 3), "head": (9, 11, 4), "clavicle": (0, 4, 3),
    "upper_arm": (6, 8, 5), "forearm": (5, 0, 0), "hand": (10, 25, 14), "thigh": (2, 4, 1.5), "shin": (3, 0, 1.5),
    "foot": (3, 3, 3),
}  # fmt: skip
_ANGLE_SIGMAS_RAD = np.radians([_ANGLE_SIGMAS_DEG[sk.without_side(name)] for name in model.SEGMENTS])
# How far an unusual movement strays from a known one, likewise.
_UNUSUAL_SIGMAS_DEG = {
    "pelvis": (14, 8, 6), "trunk": (10, 8, 6), "neck": (3, 0, 3), "head": (9, 11, 5), "clavicle": (0, 3, 3),
    "upper_arm": (26, 18, 22), "forearm": (26, 0, 0), "hand": (10, 15, 10), "thigh": (20, 8, 8), "shin": (22, 0, 0),
    "foot": (8, 4, 3),
}  # fmt: skip
_UNUSUAL_SIGMAS_RAD = np.radians([_UNUSUAL_SIGMAS_DEG[sk.without_side(name)] for name in model.SEGMENTS])
_FLEXION_RAD = -0.12, 2.6  # of a knee or an elbow
_GIRDLE_PER_ELEVATION = 0.13  # The scapulohumeral rhythm, which skeletons with fixed collar bones lack.
_ARMS = np.isin(range(len(model.SEGMENTS)), model.segments("clavicle", "upper_arm", "forearm", "hand"))
_X = np.array([1.0, 0, 0])


def varied_motion(library: MotionLibrary, count: int, time_s: Array, random: np.random.Generator) -> Pose:
    """`count` windows at `time_s`, one after the other, in body heights and with Y up. The floor is not kept."""

    def chosen(name: str) -> Array:
        return np.flatnonzero(random.random(count) < _CHANCES[name])

    root, pelvis, angles = _windows(library, count, time_s, random)
    rows = chosen("other_arms")
    arms = _ARMS[:, None] * np.where(
        random.random((len(rows), 1, 1, 1)) < 0.6, 1, model.mirrors(model.SEGMENTS)[:, :1] > 0
    )
    angles[rows] += arms * (_windows(library, len(rows), time_s, random)[2] - angles[rows])
    rows, left = chosen("like_arms"), np.flatnonzero(_ARMS)[::2]
    angles[np.ix_(rows, np.arange(len(time_s)), left + 1)] = angles[rows][:, :, left] * (1, -1, -1)
    rows = chosen("on_floor")
    root[rows] = root[rows, :1]
    pelvis[rows], angles[rows] = _on_floor(angles[rows], time_s, random)
    rows = chosen("tumbling")
    turns_rad = random.normal(0, (2, 0, 0.6), (len(rows), 1, 3)) * (
        1 + random.normal(0, 1, (len(rows), 1, 1)) * time_s[:, None]
    )
    pelvis[rows] = pelvis[rows] @ rotation_by(turns_rad)

    offsets = random.standard_normal((count, 1, *_ANGLE_SIGMAS_RAD.shape))
    offsets += 0.7 * offsets[:, :, model.MIRRORED_SEGMENTS] * (1, -1, -1)  # Both sides of one person are much alike.
    angles += _ANGLE_SIGMAS_RAD * (
        0.8 * offsets + 0.5 * smooth_noise((count, *_ANGLE_SIGMAS_RAD.shape), time_s, 1, random)
    )
    elevation_rad = np.arccos(
        (model.MID_RANGE[model.segments("upper_arm")] @ rotation_by(angles[:, :, model.segments("upper_arm")]))[
            ..., 1, 1
        ].clip(-1, 1)
    )
    angles[:, :, model.segments("clavicle"), 2] += (
        (1, -1) * elevation_rad * _GIRDLE_PER_ELEVATION * random.uniform(0, 1.2, (count, 1, 1))
    )
    rows = chosen("hands_joined")
    angles[rows] = _with_hands_joined(_flat(root[rows], pelvis[rows], angles[rows]), len(time_s), random).reshape(
        angles[rows].shape
    )
    return _flat(root, pelvis, angles * model.FREE_AXES)


def unfamiliar_motion(library: MotionLibrary, count: int, time_s: Array, random: np.random.Generator) -> Pose:
    """As `varied_motion`, with some windows reversed, larger or smaller, or far from any that was captured.

    A network that learns for long would otherwise know the library by heart, and be sure of poses that it has not seen.
    """
    pose = varied_motion(library, count, time_s, random)
    root, pelvis, angles = (each.reshape(count, len(time_s), *each.shape[1:]) for each in vars(pose).values())

    def chosen(name: str) -> Array:
        return np.flatnonzero(random.random(count) < _CHANCES[name])

    rows = chosen("reversed")
    for part in (root, pelvis, angles):
        part[rows] = part[rows, ::-1]
    rows = chosen("rescaled")
    gains = random.normal(0, 0.12, (len(rows), 1, 1, 1)) + random.normal(0, 0.1, (len(rows), 1, *angles.shape[2:]))
    angles[rows] += gains * (angles[rows] - angles[rows].mean(1, keepdims=True))
    rows = chosen("unusual")
    strays = smooth_noise((len(rows), *angles.shape[2:]), time_s, 0.7, random)
    alike = random.uniform(-0.3, 1, (len(rows), 1, 1, 1))
    strays = (strays + alike * strays[:, :, model.MIRRORED_SEGMENTS] * (1, -1, -1)) / np.hypot(1, alike)
    strays *= _UNUSUAL_SIGMAS_RAD * random.uniform(0.2, 1.1, (len(rows), 1, 1, 1))
    pelvis[rows] = pelvis[rows] @ rotation_by(strays[:, :, 0])
    angles[rows, :, 1:] += strays[:, :, 1:]
    for name, sign in (("shin", 1), ("forearm", -1)):
        flexion = sign * angles[:, :, model.segments(name), 0]
        # What passes straight is folded back, so that hyperextension stays rare.
        flexion = np.where(flexion < _FLEXION_RAD[0], -flexion, flexion).clip(*_FLEXION_RAD)
        angles[:, :, model.segments(name), 0] = sign * flexion
    return _flat(root, pelvis, angles * model.FREE_AXES)


def smooth_noise(shape: tuple[int, ...], time_s: Array, period_s: float, random: np.random.Generator) -> Array:
    """[shape[0], time, *shape[1:]] of unit variance, which changes over about `period_s`: a Gaussian process."""
    centres_s = np.arange(time_s[0] - period_s, time_s[-1] + 1.5 * period_s, period_s)
    basis = unit(np.exp(-(((time_s[:, None] - centres_s) / period_s) ** 2))).astype(np.float32)
    weights = random.standard_normal((shape[0], len(centres_s), int(np.prod(shape[1:]))), np.float32)
    return (basis @ weights).reshape(shape[0], len(time_s), *shape[1:])


def _windows(library: MotionLibrary, count: int, time_s: Array, random: np.random.Generator) -> list[Array]:
    """The root, the pelvis and the angles, each as [window, time, ...]. Every other window is mirrored."""
    speeds = random.lognormal(0, _SPEED_SIGMA, count) * np.where(random.random(count) < _CHANCES["still"], 0.03, 1)
    pose = Pose.from_rows(library.windows(np.outer(speeds, time_s), random).reshape(-1, library.rows.shape[1]))
    mirrored = np.repeat(random.random(count) < 0.5, len(time_s))
    parts = []
    for plain, other in zip(vars(pose).values(), vars(pose.mirrored()).values(), strict=True):
        plain[mirrored] = other[mirrored]
        parts.append(plain.reshape(count, len(time_s), *plain.shape[1:]))
    return parts


def _choose(picks: Array, options: tuple[Array | float, ...]) -> Array:
    return np.choose(picks, [np.asarray(each) for each in options])


def _flat(*parts: Array) -> Pose:
    return Pose(*(part.reshape(-1, *part.shape[2:]) for part in parts))


def _on_floor(angles: Array, time_s: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """The pelvis's rotation and the angles of someone on their back, their front or their side.

    On the back the trunk may rise, as in a sit-up or in sitting, or the hips may, as in a bridge. On the front the body
    may lean on its arms, as in a plank or on all fours.
    """
    count, angles = len(angles), angles.copy()

    def either(*options: Array | float, legs: bool = False) -> Array:
        """One option for each window, which the second leg mostly shares."""
        picks = random.integers(len(options), size=(count, 1, 2))
        picks[..., 1] = np.where(random.random((count, 1)) < 0.55, picks[..., 0], picks[..., 1])
        return _choose(picks if legs else picks[..., :1], options)

    def between(low_deg: float, high_deg: float, width: int = 1) -> Array:
        """[window, time, width] in radians, held or moving."""
        moving = smooth_noise((count, width), time_s, 1, random) * random.choice([0.02, 0.35], (count, 1, 1))
        return np.radians(low_deg + (high_deg - low_deg) * (random.random((count, 1, 1)) + moving).clip(0, 1))

    facing = random.choice(3, (count, 1, 1), p=(0.58, 0.3, 0.12))  # up, down, sideways
    rise, hooked = either(0.0, 0.0, between(0, 85), between(-32, 0)), between(25, 65) + between(-6, 6, 2)
    legs = np.where(rise.min(1, keepdims=True) < 0, 1, either(0, 1, 1, 2, 3, legs=True))  # flat, hooked, raised, any
    thighs = _choose(legs, (0.0, hooked, between(0, 90, 2), between(10, 115, 2)))
    on_back = (
        (thighs + rise).clip(-0.15, 2.2),
        _choose(legs, (0.05, 2 * hooked + rise.clip(None, 0), 0.05, between(0, 130, 2))),
    )
    incline, kneeling = between(0, 65) * either(0.3, 1.0), either(0, 0, 1, legs=True)
    on_front = kneeling * between(55, 115, 2) + between(-5, 15), kneeling * between(70, 125, 2) + 0.05

    for name, sign, back, front in zip(("thigh", "shin"), (-1, 1), on_back, on_front, strict=True):
        angles[:, :, model.segments(name), 0] = sign * np.where(facing == 1, front, back)
    angles[:, :, model.segments("thigh"), 1:] *= 0.6
    angles[:, :, model.segments("trunk")] *= 0.4
    angles[:, :, model.segments("foot"), 0] = np.where(facing == 1, between(-15, 45), between(0, 35))
    # The arms stay the window's own, or lie on the floor, or bear weight.
    bend, arms = between(0, 100), either(0, 1, 1)[..., None]
    reach = np.where(facing == 1, between(70, 100) - bend, between(-15, 5) - 0.4 * rise.clip(0))
    upper = model.MID_RANGE[model.segments("upper_arm")].mT @ rotation_by(-reach[..., None] * _X)
    upper = upper @ rotation_by(between(3, 35)[..., None] * [[0, 0, 1], [0, 0, -1]])
    resting = rotation_vectors(upper), -np.where(facing == 1, bend, 0.15 * bend)[..., None] * _X
    for name, own in zip(("upper_arm", "forearm"), resting, strict=True):
        angles[:, :, model.segments(name)] += arms * (own - angles[:, :, model.segments(name)])
    pitch = np.where(facing == 1, np.pi / 2 - incline * (1 - kneeling[..., :1] * 0.8), rise * (facing == 0) - np.pi / 2)
    roll = (facing == 2) * random.choice([-1, 1], (count, 1, 1)) * between(60, 100)
    return rotation_by(pitch * _X) @ rotation_by(roll * (0, 1, 0)), angles


def _with_hands_joined(pose: Pose, frames: int, random: np.random.Generator) -> Array:
    """The angles with both wrists before the body and close together, as on a club or a weight: two-bone IK."""
    joints = pose.markers_m(np.ones(len(model.SIZES)))
    shoulders, elbows, wrists = (sk.markers(name) for name in ("shoulder", "elbow", "wrist"))
    trunk, middle = pose.rotations[:, 1], joints[:, shoulders].mean(1)
    upper, lower = -model.OFFSETS[[sk.LEFT_ELBOW, sk.LEFT_WRIST], 1]
    ahead, reach, gap = (
        np.repeat(random.uniform(*bounds, (len(joints) // frames, 1)), frames, 0)
        for bounds in ((0.05, 0.25), (0.15, 0.33), (0.015, 0.04))
    )
    grip = middle + reach * unit(joints[:, wrists].mean(1) - middle + ahead * trunk[..., 2])
    lines = (
        grip - joints[:, shoulders].swapaxes(0, 1) + np.array([1, -1])[:, None, None] * gap * trunk[..., 0]
    ).swapaxes(0, 1)
    length = np.linalg.norm(lines, axis=-1, keepdims=True).clip(0.1, 0.995 * (upper + lower))
    along, lines = (length**2 + upper**2 - lower**2) / (2 * length), unit(lines)
    outward = (trunk @ np.array([[0.6, -0.6], [-0.6, -0.6], [-0.6, -0.6]])).mT
    outward = unit(outward - lines * (outward * lines).sum(-1, keepdims=True))
    joints[:, elbows] = joints[:, shoulders] + along * lines + np.sqrt(upper**2 - along**2) * outward
    joints[:, wrists] = joints[:, shoulders] + length * lines
    rotations, limbs = pose.rotations.copy(), model.segments("upper_arm", "forearm")
    rotations[:, limbs] = pose_through(joints).rotations[:, limbs]
    angles = pose.angles_rad.copy()
    angles[:, limbs] = Pose.from_rotations(pose.root_m, rotations).angles_rad[:, limbs]
    return angles
