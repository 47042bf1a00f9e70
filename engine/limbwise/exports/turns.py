"""Settling the twist of a rig's bones, which joint centres leave open. Axes are [frame, 3, 3], in the world."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.geometry.rotations import axes, unit
from limbwise.resampling import usual_step_s

_BENT = (0.25, 0.5)  # sines of a bend between which it takes over from the limb's parent in setting the hinge
_FASTEST_TWIST_RAD_S = np.radians(500)
_TWIST_SPREAD_S = 0.08


def swung(frames: Array, bone: Array, target: Array) -> Array:
    """The axes after the shortest turn that points their own unit vector `bone` along `target` [frame, 3]."""
    start = frames @ bone
    halfway = start + unit(target) + 1e-9 * frames[..., 2]  # A half turn has no shortest way, so name one.
    quaternions = np.column_stack([np.cross(start, halfway), (start * halfway).sum(1)])
    return Rotation.from_quat(unit(quaternions)).as_matrix() @ frames


def hinged(upper: Array, lower_bone: Array) -> Array:
    """An upper limb's axes, twisted so that a well-bent knee or elbow turns about X and nothing else.

    Any other turn there, however small, would swing the Z and Y angles widely as the bend passes 90 degrees.
    """
    left, bend = upper[..., 0], np.cross(upper[..., 1], unit(lower_bone))
    bend *= np.where((bend * left).sum(1, keepdims=True) < 0, -1, 1)
    share = np.interp(np.linalg.norm(bend, axis=1, keepdims=True), _BENT, (0, 1))
    return axes(upper[..., 1], left + share * (unit(bend) - left))


def steady_twist(frames: Array, time_s: Array) -> Array:
    """The axes with any sudden spin about their own Y spread over the frames around it. The bone stays put.

    A nearly straight limb that seems to bend the wrong way for a moment would otherwise flip.
    """
    steps = frames[:-1].swapaxes(1, 2) @ frames[1:]
    twists = np.arctan2(steps[:, 0, 2] - steps[:, 2, 0], steps[:, 0, 0] + steps[:, 2, 2])
    most = _FASTEST_TWIST_RAD_S * np.diff(time_s)
    sudden = np.append(0, np.where(np.abs(twists) > most, twists, 0).cumsum())
    spread = gaussian_filter1d(sudden, min(_TWIST_SPREAD_S / usual_step_s(time_s), len(time_s)), mode="nearest")
    return frames @ Rotation.from_rotvec(np.outer(spread - sudden, (0, 1, 0))).as_matrix()
