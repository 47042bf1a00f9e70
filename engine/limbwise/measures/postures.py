"""Each frame's posture as a point, wherever the person is and faces: its bones' directions on the trunk.

Distances between postures are then about radians.
"""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.frames import trunk_axes
from limbwise.geometry.rotations import unit
from limbwise.measures.signals import smoothed
from limbwise.measures.stretch import Stretch
from limbwise.missing import filled

# Each bone has its ends, the angle that is null while it is unseen, and a weight: arms gesture at will, and a short
# bone's direction is noisy.
_BONES = (
    ("hip", "knee", "hip_flexion", 1.0), ("knee", "ankle", "knee_flexion", 0.8),
    ("heel", "toe", "ankle_dorsiflexion", 0.5), ("shoulder", "elbow", "shoulder_flexion", 0.6),
    ("elbow", "wrist", "elbow_flexion", 0.6),
)  # fmt: skip
_HEAD_WEIGHT = 0.5
_SIGMA_S = 0.06
_MIDLINE = 3  # up, and the directions of the chest and the nose
_TWINS = np.array([*range(_MIDLINE), *(_MIDLINE + (np.arange(2 * len(_BONES)) ^ 1))])
_MIRROR_ORDER, _MIRROR_SIGNS = (3 * _TWINS[:, None] + range(3)).ravel(), np.tile([-1, 1, 1], len(_TWINS))


def postures(stretch: Stretch) -> Array:
    """[frame, value]."""
    hips, chest = (trunk_axes(stretch.xyz_m, pair) for pair in (sk.HIPS, sk.SHOULDERS))
    face = _HEAD_WEIGHT * unit(stretch.joints_m("nose") - stretch.joints_m("head"))
    vectors = [hips[:, 1], (chest[:, None, :, 2] @ hips)[:, 0], (face @ chest)[:, 0]]
    for near, far, angle, weight in _BONES:
        bones = weight * unit(stretch.joints_m(far) - stretch.joints_m(near))
        bones = bones @ (chest if "elbow" in (near, far) else hips)
        for side, name in enumerate(("left", "right")):
            known = np.isfinite(stretch.angles_deg[f"{name}_{angle}"])
            vectors.append(filled(bones[known, side], known) if known.any() else 0 * bones[:, side])
    return smoothed(np.hstack(vectors), _SIGMA_S, stretch.rate_hz)


def mirrored(values: Array) -> Array:
    """[..., value], left for right."""
    return values[..., _MIRROR_ORDER] * _MIRROR_SIGNS


def lifts_limbs(displacement: Array) -> bool:
    """Whether a change of posture takes the limbs, on the whole, away from hanging along the trunk."""
    return bool(displacement.reshape(-1, 3)[_MIDLINE:, 1].sum() > 0)
