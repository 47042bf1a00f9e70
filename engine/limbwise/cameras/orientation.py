"""Whether a video lies on its side or its head, for want of a rotation tag."""

from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.geometry.rotations import unit
from limbwise.missing import known_mean
from limbwise.tracking.track import Track

_PICTURE_UPS = np.array([[0, -1], [-1, 0], [0, 1], [1, 0]])  # where up is, if 0 to 3 clockwise turns set it right
_STANDING_RAD, _MOSTLY = np.radians(25), 0.6
_WINDOW_S, _RESTING_HEIGHTS, _FEET_WINDOW_S = 1.0, 0.035, 0.15
_SELDOM, _OFTEN = 0.5, 0.25


class Orientation(NamedTuple):
    quarter_turns: int = 0  # clockwise, which would have the person stand upright
    sure: bool = True  # Else they may as well be lying down.


def orientation_of(track: Track) -> Orientation:
    """A straight body that points sideways or down, and of which only the feet rest in the picture, is standing."""
    rows = track.seen[:, 0]
    xy_px, height_px = track.keypoints_px[rows, 0], float(np.median(track.height_px[rows, 0]))
    shoulders, hips, ankles = (known_mean(xy_px[:, each], 1) for each in (sk.SHOULDERS, sk.HIPS, sk.ANKLES))
    along = np.minimum(unit(shoulders - hips) @ _PICTURE_UPS.T, unit(hips - ankles) @ _PICTURE_UPS.T)
    shares = (along > np.cos(_STANDING_RAD)).mean(0)
    if not (turns := int(shares.argmax())) or shares[turns] < _MOSTLY:
        return Orientation()

    def resting(markers: list[int], window_s: float) -> float:
        """The share of the time in which one of these stays in its place."""
        time_s = track.time_s[rows, None] + np.linspace(0, window_s, 5)
        points_px = track.between(track.keypoints_px[:, 0, markers], time_s)
        ranges_px = np.fmin.reduce(np.linalg.norm(np.ptp(points_px, axis=1), axis=-1), 1)
        return float(known_mean(np.where(np.isnan(ranges_px), np.nan, ranges_px < _RESTING_HEIGHTS * height_px)))

    on_hands, lying = (resting(each, _WINDOW_S) for each in (sk.markers("wrist", "elbow"), sk.SHOULDERS + sk.HIPS))
    if on_hands < _SELDOM and lying < _SELDOM and resting(sk.ANKLES, _FEET_WINDOW_S) > _OFTEN:
        return Orientation(turns)
    leaning = on_hands > _SELDOM > lying  # as in a push-up
    return Orientation() if leaning else Orientation(turns, sure=False)


def roll_of(quarter_turns: int) -> Array:
    """[3, 3] from a camera's frame to that of its picture turned clockwise."""
    return np.linalg.matrix_power(np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]), quarter_turns)
