"""The twist of limbs about their own bones, which moves no joint."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.filters import gaussian_filter
from limbwise.geometry.rotations import rotation_by, rotation_vectors, unit
from limbwise.resampling import usual_step_s

# A step is a flip if it is over both. The second spares a fast throw that was filmed at a high rate.
_FASTEST_TWIST_RAD_S, _LARGEST_STEP_RAD = np.radians(500), np.radians(25)
_SMOOTHING_SIGMA_S = 0.08
_LIMBS = model.segments("upper_arm", "forearm", "hand", "thigh", "shin", "foot")
_BONES = unit(model.OFFSETS[sk.markers("elbow", "wrist", "hand", "knee", "ankle", "toe")])


def twist_rad(rotations: Array) -> Array:
    """[frame]: the part about y in the swing-twist decomposition of [frame, 3, 3], unwrapped."""
    return np.unwrap(np.arctan2(rotations[:, 0, 2] - rotations[:, 2, 0], rotations[:, 0, 0] + rotations[:, 2, 2]))


def without_twist_flips(rotations: Array, time_s: Array) -> Array:
    """[frame, segment, 3, 3] with any sudden twist of a limb spread over the frames around it.

    A limb's twist shows mostly in its bend, so a nearly straight limb that seems to bend the other way turns over.
    """
    if len(time_s) < 2:
        return rotations
    rotations, limbs = rotations.copy(), rotations[:, _LIMBS]
    steps_rad = (rotation_vectors(limbs[:-1].mT @ limbs[1:]) * _BONES).sum(-1)
    is_sudden = np.abs(steps_rad) > np.maximum(_FASTEST_TWIST_RAD_S * np.diff(time_s), _LARGEST_STEP_RAD)[:, None]
    sudden_rad = np.vstack([np.zeros(len(_LIMBS)), (is_sudden * steps_rad).cumsum(0)])
    sigma = min(_SMOOTHING_SIGMA_S / usual_step_s(time_s), len(time_s))
    smooth_rad = gaussian_filter(sudden_rad, sigma)
    rotations[:, _LIMBS] = limbs @ rotation_by((smooth_rad - sudden_rad)[..., None] * _BONES)
    return rotations
