"""Holding a calibration to the footage: do its cameras agree on where the person is, and on a human size?"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from limbwise.arrays import Array
from limbwise.body.bones import AVERAGE_LENGTHS, STATURE, bones_of
from limbwise.body.skeleton import LIMB_JOINTS
from limbwise.cameras.camera_set import CameraSet
from limbwise.cameras.units import HUMAN_M
from limbwise.errors import LimbwiseError
from limbwise.geometry.camera import Camera
from limbwise.geometry.procrustes import best_rotation
from limbwise.geometry.triangulation import ray_directions, triangulate
from limbwise.tracking.track import Track

_MOST_MISMEASURED = 0.15  # of the height that the user gave
# Median reprojection errors of triangulated keypoints, in body heights.
_KEYPOINT_ERROR, _MOST_ERROR_OF_TWO, _MOST_ERROR = 0.004, 0.013, 0.03
_MOST_ERROR_OF_TWO_FREE = 0.009  # Cameras that were placed to fit the keypoints have no excuse.
_MISCALIBRATED_FACTOR, _MOST_TURN_RAD = 1.5, np.radians(45)
_ANY_UNIT = 100  # on the sigmas, so that no ray is taken for an outlier


def mismatch(names: Sequence[str], cause: str) -> LimbwiseError:
    return LimbwiseError(
        "calibration_mismatch",
        f"The calibration of {' or '.join(names)} does not fit the footage: {cause}. Check that each file is paired "
        "with its camera, that none has moved and that they saw the person at one time, or leave the calibration out.",
    )


def measured_height(cameras: Sequence[Camera], track: Track) -> tuple[float, bool]:
    """In the cameras' unit, from the bones that two views see, or NaN; and whether legs or trunk told it, not arms."""
    lengths = np.linalg.norm(bones_of(_triangulated(cameras, track, track.sigmas)), axis=-1)
    seen = np.isfinite(lengths).any(0)
    if not seen.any():
        return np.nan, False
    by_stature = bool((seen & STATURE).any())
    bones = seen & STATURE if by_stature else seen
    return float(np.nanmedian(lengths[:, bones], 0).sum() / AVERAGE_LENGTHS[bones].sum()) + 1e-9, by_stature


def check_height(measured_m: float, given_m: float | None, names: Sequence[str]) -> None:
    low_m, high_m = given_m * (1 + _MOST_MISMEASURED * np.array([-1, 1])) if given_m else HUMAN_M
    if not low_m < measured_m < high_m:
        given = f", and height_m is {given_m:g}" if given_m else ""
        raise mismatch(names, f"it makes the person {measured_m:.2f} m tall{given}")


def check_agreement(
    cameras: CameraSet, track: Track, poses: Array, names: Sequence[str], least: float = np.inf
) -> None:
    """Raises where the views disagree outright. `poses` [keyframe, view, joint, 3] are each view's own lifts.

    `least` is the reprojection error that bundle adjustment leaves, where that is known.
    """
    error = _disagreement(cameras.cameras, track)
    # Two rays nearly meet even under a wrong calibration, and no third view outvotes either, so two get less room.
    most_of_two = max(_MOST_ERROR_OF_TWO, 2 * least) if cameras.calibration else _MOST_ERROR_OF_TWO_FREE
    if error > _MOST_ERROR or (len(names) == 2 and (error > most_of_two or _turned_apart(cameras.cameras, poses))):
        blamed = [names[view] for view in _suspects(cameras.cameras, track)]
        cause = "the cameras disagree about where the person is"
        if cameras.calibration:
            raise mismatch(blamed, cause)
        remedy = "Send videos of one take, from cameras that stand still."
        raise LimbwiseError("calibration_mismatch", f"{' or '.join(blamed)} cannot be placed: {cause}. {remedy}")


def miscalibrated_views(
    cameras: CameraSet, refined: Sequence[Camera], track: Track, poses: Array, names: Sequence[str]
) -> tuple[list[int], float]:
    """The views that agree markedly better once the body has `refined` the cameras, and by what factor."""
    error, least = _disagreement(cameras.cameras, track), max(_disagreement(refined, track), _KEYPOINT_ERROR)
    check_agreement(cameras, track, poses, names, least)
    return (_suspects(cameras.cameras, track), error / least) if error > _MISCALIBRATED_FACTOR * least else ([], 1)


def _triangulated(cameras: Sequence[Camera], track: Track, sigmas: Array) -> Array:
    return triangulate(cameras, ray_directions(cameras, track.keypoints_px), _ANY_UNIT * sigmas)


def _disagreement(cameras: Sequence[Camera], track: Track, without: Sequence[int] = ()) -> float:
    """The worst view's median reprojection error. Rays that meet behind a camera miss by far."""
    sigmas = np.where(np.isin(range(len(cameras)), without)[:, None], np.nan, track.sigmas)
    points_m = _triangulated(cameras, track, sigmas)
    projected_px = np.stack([camera.project(points_m) for camera in cameras], 1)
    errors = np.linalg.norm(projected_px - track.keypoints_px, axis=-1) / track.height_px[..., None] + 0 * sigmas
    by_view = errors[..., LIMB_JOINTS].swapaxes(0, 1)
    return max((float(np.nanmedian(view)) for view in by_view if np.isfinite(view).any()), default=np.inf)


def _turned_apart(cameras: Sequence[Camera], poses: Array) -> bool:
    """Whether two views' own 3D poses face different ways. Exchanged cameras triangulate a body in a mirror."""
    turned = np.array([poses[:, view][:, LIMB_JOINTS] @ camera.rotation for view, camera in enumerate(cameras)])
    both = np.isfinite(turned).all((0, 2, 3))
    cosine = (np.trace(best_rotation(*turned[:, both].reshape(2, -1, 3))) - 1) / 2
    return bool(both.mean() > 0.5 and cosine < np.cos(_MOST_TURN_RAD))


def _suspects(cameras: Sequence[Camera], track: Track) -> list[int]:
    """The one or two views without which the rest agree; all of them where no such can be found."""
    for count in (1, 2):
        rest = {out: _disagreement(cameras, track, out) for out in combinations(range(len(cameras)), count)}
        if (best := min(rest.values(), default=np.inf)) < _MOST_ERROR_OF_TWO:
            return sorted({view for out, error in rest.items() if error <= 1.3 * best for view in out})
    return list(range(len(cameras)))
