"""Holding a calibration to the footage: do its cameras agree on where the person is, and on a human size?"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from limbwise.body.bones import AVERAGE_LENGTHS, STATURE, bones_of
from limbwise.geometry.camera import Camera
from limbwise.body.skeleton import LIMB_JOINTS
from limbwise.errors import LimbwiseError
from limbwise.metrics.reference import best_rotation
from limbwise.cameras.camera_set import Rig
from limbwise.tracking.track import Track
from limbwise.cameras.voting import misses_heights, triangulate

_HUMAN_M = (0.55, 2.5)
_MOST_MISMEASURED = 0.15  # of the height that the user gave
# Median distances between keypoints and what they triangulate, in body heights.
_KEYPOINT_MISS, _MOST_MISS_OF_TWO, _MOST_MISS = 0.004, 0.013, 0.03
_DOUBTFUL_FACTOR, _MOST_TURN_RAD = 1.5, np.radians(45)
_ANY_UNIT = 100  # on the spreads, so that no ray is taken for an outlier


def mismatch(names: Sequence[str], cause: str) -> LimbwiseError:
    return LimbwiseError(
        "calibration_mismatch",
        f"The calibration of {' or '.join(names)} does not fit the footage: {cause}. Check that each file is paired "
        "with its camera, that none has moved and that they saw the person at one time, or leave the calibration out.",
    )


def in_metres(rig: Rig, track: Track, height_m: float) -> tuple[Rig, float]:
    """The rig in the power of ten that brings the person nearest to a height, and the height that it then measures."""
    joints = triangulate(rig.cameras, track.keypoints_px, _ANY_UNIT * track.spreads)
    statures = np.linalg.norm(bones_of(joints)[:, STATURE], axis=-1).sum(1)
    measured = np.nanmedian(statures) / (AVERAGE_LENGTHS @ STATURE) + 1e-9
    unit_m = 10 ** np.round(np.log10(height_m / measured))
    scaled = tuple(replace(camera, translation_m=unit_m * camera.translation_m) for camera in rig.calibration)
    return Rig.calibrated(rig.views, scaled, rig.offsets_s), float(unit_m * measured)


def check_height(measured_m: float, given_m: float | None, names: Sequence[str]) -> None:
    low_m, high_m = given_m * (1 + _MOST_MISMEASURED * np.array([-1, 1])) if given_m else _HUMAN_M
    if not low_m < measured_m < high_m:
        given = f", and height_m is {given_m:g}" if given_m else ""
        raise mismatch(names, f"it makes the person {measured_m:.2f} m tall{given}")


def doubted_views(rig: Rig, refined: Sequence[Camera], track: Track, names: Sequence[str]) -> tuple[list[int], float]:
    """The views that agree markedly better once the body has `refined` the cameras, and by what factor.

    Raises where they disagree outright.
    """
    miss, least = _disagreement(rig.cameras, track), max(_disagreement(refined, track), _KEYPOINT_MISS)
    # Two rays nearly meet even under a wrong calibration, and no third view outvotes either, so two get less room.
    odd_pair = len(names) == 2 and (miss > max(_MOST_MISS_OF_TWO, 2 * least) or _turned_apart(rig.cameras, track))
    if miss > _MOST_MISS or odd_pair:
        blamed = [names[view] for view in _suspects(rig.cameras, track)]
        cause = "the cameras disagree about where the person is"
        if rig.calibration:
            raise mismatch(blamed, cause)
        remedy = "Send videos of one take, from cameras that stand still."
        raise LimbwiseError("calibration_mismatch", f"{' or '.join(blamed)} cannot be placed: {cause}. {remedy}")
    return (_suspects(rig.cameras, track), miss / least) if miss > _DOUBTFUL_FACTOR * least else ([], 1)


def _disagreement(cameras: Sequence[Camera], track: Track, without: Sequence[int] = ()) -> float:
    """The worst view's median miss. Rays that meet behind a camera miss by far."""
    spreads = np.where(np.isin(range(len(cameras)), without)[:, None], np.nan, _ANY_UNIT * track.spreads)
    misses = misses_heights(cameras, track, triangulate(cameras, track.keypoints_px, spreads)) + 0 * spreads
    by_view = misses[..., LIMB_JOINTS].swapaxes(0, 1)
    return max((float(np.nanmedian(view)) for view in by_view if np.isfinite(view).any()), default=np.inf)


def _turned_apart(cameras: Sequence[Camera], track: Track) -> bool:
    """Whether two views' own 3D poses face different ways. Exchanged cameras triangulate a body in a mirror."""
    poses = np.array([track.lifted[:, view, LIMB_JOINTS] @ camera.rotation for view, camera in enumerate(cameras)])
    both = np.isfinite(poses).all((0, 2, 3))
    cosine = (np.trace(best_rotation(*poses[:, both].reshape(2, -1, 3))) - 1) / 2
    return bool(both.mean() > 0.5 and cosine < np.cos(_MOST_TURN_RAD))


def _suspects(cameras: Sequence[Camera], track: Track) -> list[int]:
    """The one or two views without which the rest agree; all of them where no such can be found."""
    for count in (1, 2):
        rest = {out: _disagreement(cameras, track, out) for out in combinations(range(len(cameras)), count)}
        if (best := min(rest.values(), default=np.inf)) < _MOST_MISS_OF_TWO:
            return sorted({view for out, miss in rest.items() if miss <= 1.3 * best for view in out})
    return list(range(len(cameras)))
