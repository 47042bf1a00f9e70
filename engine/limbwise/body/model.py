"""The kinematic model: rigid segments, the markers that they carry, and the axes about which each may turn.

At rest the body stands with hanging arms and with its palms toward its thighs; x is its left, y is up and z is
forward. That is the zero of every angle. The pelvis and the lumbar joint follow Rajagopal et al. (2016).
"""

from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, MARKERS, mirror_order, without_side
from limbwise.geometry.rotations import rotation_by


class _Segment(NamedTuple):
    parent: str  # that its rotation is measured from
    origin: str  # the marker that it turns about
    free_axes: str


# The shoulder girdle and the neck carry the arm and the head without turning them, so those hang from the trunk.
_SEGMENTS = {
    "pelvis": _Segment("pelvis", "pelvis", "xyz"),
    "trunk": _Segment("pelvis", "lumbar", "xyz"),
    "neck": _Segment("trunk", "neck", "xz"),
    "head": _Segment("trunk", "head", "xyz"),
    "clavicle": _Segment("trunk", "mid_shoulder", "yz"),
    "upper_arm": _Segment("trunk", "shoulder", "xyz"),
    "forearm": _Segment("upper_arm", "elbow", "x"),
    "hand": _Segment("forearm", "wrist", "xyz"),  # Its turn about y is the forearm's pronation.
    "thigh": _Segment("pelvis", "hip", "xyz"),
    "shin": _Segment("thigh", "knee", "xz"),
    "foot": _Segment("shin", "ankle", "xyz"),
}
_MIDLINE = ("pelvis", "trunk", "neck", "head")
SEGMENTS = (*_MIDLINE, *(f"{side}_{name}" for name in _SEGMENTS if name not in _MIDLINE for side in ("left", "right")))

SIZES = ("spine", "head", "shoulders", "upper_arm", "forearm", "hand", "hips", "thigh", "shin", "foot")
"""The lengths in which people differ. Left and right share them."""

# The segment that carries each marker, the size that scales it, and its place there on an average adult's left side,
# in body heights.
_MARKERS = {
    "pelvis": ("pelvis", "hips", (0, 0, 0)),
    "hip": ("pelvis", "hips", (0.058, 0, 0)),
    "lumbar": ("pelvis", "spine", (0, 0.088, -0.024)),
    "mid_shoulder": ("trunk", "spine", (0, 0.203, 0)),
    "neck": ("trunk", "spine", (0, 0.24, 0)),
    "head": ("neck", "head", (0, 0.075, 0.021)),
    "nose": ("head", "head", (0, -0.004, 0.063)),
    "eye": ("head", "head", (0.019, 0.014, 0.047)),
    "ear": ("head", "head", (0.043, 0, 0)),
    "mouth": ("head", "head", (0.014, -0.024, 0.052)),
    "shoulder": ("clavicle", "shoulders", (0.109, 0, 0)),
    "elbow": ("upper_arm", "upper_arm", (0, -0.17, 0)),
    "wrist": ("forearm", "forearm", (0, -0.147, 0)),
    "hand": ("hand", "hand", (0, -0.052, 0)),
    "index_knuckle": ("hand", "hand", (0, -0.054, 0.016)),
    "pinky_knuckle": ("hand", "hand", (0, -0.05, -0.016)),
    "thumb_tip": ("hand", "hand", (-0.008, -0.06, 0.034)),
    "knee": ("thigh", "thigh", (0, -0.238, 0)),
    "ankle": ("shin", "shin", (0, -0.243, 0)),
    "heel": ("foot", "foot", (0, -0.033, -0.03)),
    "toe": ("foot", "foot", (0, -0.033, 0.084)),
    "big_toe": ("foot", "foot", (-0.01, -0.035, 0.112)),
    "small_toe": ("foot", "foot", (0.022, -0.035, 0.085)),
}
ANKLE_HEIGHT = 0.045
"""Over the floor when standing, in body heights."""


def _on_side_of(sided: str, name: str, names: tuple[str, ...]) -> int:
    return names.index(name if name in names else f"{sided.split('_')[0]}_{name}")


def mirrors(names: tuple[str, ...]) -> Array:
    """[name, 3]: the factors that take a vector of the left side to each name's own side."""
    return np.array([(-1 if name.startswith("right") else 1, 1, 1) for name in names])


def segments(*names: str) -> list[int]:
    """Positions in `SEGMENTS`. A name without its side stands for the left one and the right one."""
    return [index for name in names for index, each in enumerate(SEGMENTS) if name in (each, without_side(each))]


PARENTS = np.array([_on_side_of(name, _SEGMENTS[without_side(name)].parent, SEGMENTS) for name in SEGMENTS])
ORIGINS = np.array([_on_side_of(name, _SEGMENTS[without_side(name)].origin, MARKERS) for name in SEGMENTS])
FREE_AXES = np.array([[axis in _SEGMENTS[without_side(name)].free_axes for axis in "xyz"] for name in SEGMENTS])
MIRRORED_SEGMENTS = mirror_order(SEGMENTS)

# A rotation vector leaps at a half turn, which an arm overhead would reach, so the arm's is measured from mid-range.
_MID_RANGE_RAD = np.outer(np.isin(range(len(SEGMENTS)), segments("upper_arm")), (-0.9, 0, 0.5))
MID_RANGE = rotation_by(_MID_RANGE_RAD * mirrors(SEGMENTS) * mirrors(SEGMENTS)[:, :1])
"""[segment, 3, 3]: the rotation on its parent at which a segment's rotation vector is zero."""

T_POSE = rotation_by(
    np.isin(range(len(SEGMENTS)), segments("upper_arm", "forearm", "hand"))[:, None]
    * mirrors(SEGMENTS)[:, :1]
    * (0, 0, np.pi / 2)
)
"""[segment, 3, 3]: each segment's rotation in the T-pose."""

CARRIERS = np.array([_on_side_of(name, _MARKERS[without_side(name)][0], SEGMENTS) for name in MARKERS])
MARKER_SIZES = np.array([SIZES.index(_MARKERS[without_side(name)][1]) for name in MARKERS])
NEAREST_JOINTS = np.append(np.arange(len(JOINTS)), ORIGINS[CARRIERS[len(JOINTS) :]])
NEAREST_JOINTS[MARKERS.index("mid_shoulder")] = MARKERS.index("neck")
"""[marker]: each joint itself, and for another marker the joint that carries it."""
OFFSETS = np.array([_MARKERS[without_side(name)][2] for name in MARKERS]) * mirrors(MARKERS)
"""[marker, 3] from the origin of its carrier, in body heights."""


def _ancestry(parents: Array) -> Array:
    """[node, node]: whether the second lies on the way from the first to the root, both included."""
    table, nodes = np.eye(len(parents)), np.arange(len(parents))
    for _ in parents:
        table[np.arange(len(parents)), nodes := parents[nodes]] = 1
    return table


CHAINS = _ancestry(ORIGINS[CARRIERS])
"""[marker, marker]: a marker's place is the sum of these markers' rotated offsets."""
TURNED_BY = _ancestry(PARENTS)
"""[segment, segment]: whether the first turns with the second."""
REST_MARKERS = CHAINS @ OFFSETS
"""[marker, 3] from the pelvis, in body heights."""

# As stature falls from an adult's to a two-year-old's, the legs take up less of it, and the head and trunk more.
_GROWTH_M = (0.87, 1.6)
_INFANT_PROPORTIONS = np.array([1.1, 1.5, 1.02, 0.95, 0.95, 1.05, 1.08, 0.84, 0.84, 1.05])


def average_sizes_m(height_m: float) -> Array:
    """[size]: the factor from `OFFSETS` to metres for a typical person of this height."""
    return height_m * (1 + (_INFANT_PROPORTIONS - 1) * np.interp(height_m, _GROWTH_M, (1, 0)))
