"""The vote on a view that disagrees with the rest: its sides are swapped, or it is left out of that keyframe."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS, SIDE_SWAPS
from limbwise.geometry.camera import Camera
from limbwise.geometry.triangulation import ROBUST_SCALE, ray_directions, ray_distances_m, triangulate
from limbwise.tracking.track import Track

# Cauchy losses of one keyframe, summed over the limb joints.
_SUSPECT, _SWAP_COST, _DISMISSAL_COST = 6.0, 2.5, 18.0


def outvoted(cameras: Sequence[Camera], track: Track, height_m: float, dismiss: bool = True) -> Track:
    """With a view's sides swapped where the others say so, and a view dismissed where two others agree against it."""
    directions, sigmas_m = ray_directions(cameras, track.keypoints_px), height_m * track.sigmas
    order, dismissed = np.broadcast_to(SIDE_SWAPS[0], sigmas_m.shape).copy(), np.zeros(track.seen.shape, bool)

    def losses(rows: Array, view: int, swap: Array | None) -> Array:
        rays, sigma_m = directions[rows], sigmas_m[rows]
        rays[:, view], sigma_m[:, view] = (
            (np.nan, np.nan) if swap is None else (rays[:, view, swap], sigma_m[:, view, swap])
        )
        rays, sigma_m = rays[:, :, LIMB_JOINTS], sigma_m[:, :, LIMB_JOINTS]
        distances_m = ray_distances_m(cameras, rays, triangulate(cameras, rays, sigma_m))
        return np.nansum(np.log1p((distances_m / (ROBUST_SCALE * sigma_m)) ** 2), (1, 2))

    for view in np.argsort(-np.nan_to_num(track.sigmas).sum((0, 2)) / np.maximum(track.seen.sum(0), 1)):
        rows = np.flatnonzero(track.seen[:, view])
        rows = rows[losses(rows, view, SIDE_SWAPS[0]) > _SUSPECT]
        options = [losses(rows, view, swap) + _SWAP_COST * bool(number) for number, swap in enumerate(SIDE_SWAPS)]
        outnumbered = dismiss & ((track.seen & ~dismissed)[rows].sum(1) > 2)
        options.append(np.where(outnumbered, losses(rows, view, None) + _DISMISSAL_COST, np.inf))
        choices = np.argmin(options, 0)
        dismissed[rows, view] = choices == len(SIDE_SWAPS)
        order[rows, view] = SIDE_SWAPS[choices % len(SIDE_SWAPS)]
        directions[:, view] = np.take_along_axis(directions[:, view], order[:, view, :, None], 1)
        sigmas_m[:, view] = np.take_along_axis(sigmas_m[:, view], order[:, view], 1)
        directions[dismissed] = np.nan
    blank, swapped = np.where(dismissed, np.nan, 1)[..., None], (order != SIDE_SWAPS[0]).any(-1)
    return replace(
        track,
        keypoints_px=np.take_along_axis(track.keypoints_px, order[..., None], 2) * blank[..., None],
        sigmas=np.take_along_axis(track.sigmas, order, 2) * blank,
        confidence=np.take_along_axis(track.confidence, order, 2) * ~dismissed[..., None],
        depths=np.where((swapped | dismissed)[..., None], np.nan, track.depths),
        height_px=track.height_px * blank[..., 0],
    )
