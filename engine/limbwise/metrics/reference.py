"""A result against the truth, over the limb joints that both have."""

from itertools import permutations, product
from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import HIPS, JOINTS, LIMB_JOINTS
from limbwise.geometry.procrustes import best_rotation
from limbwise.inputs.reference import Reference
from limbwise.missing import known_mean, plain
from limbwise.resampling import interpolate, nearest, usual_step_s

_PCK_HEIGHTS = 0.05
_QUARTER_TURNS = np.array([
    turn for order in permutations(range(3)) for signs in product((1, -1), repeat=3)
    if np.linalg.det(turn := np.diag(signs)[list(order)]) > 0
], float)  # fmt: skip
"""The 24 ways to rename right-handed axes."""
_SHARED_WORLD_M = 0.25


def pair_frames(time_s: Array, reference_s: Array) -> Array:
    """[frame]: the reference's frame at each time, or -1 where none is within half of the finer step."""
    pairs, step_s = nearest(time_s, reference_s), min(usual_step_s(time_s, 1), usual_step_s(reference_s, 1), 0.04)
    return np.where(np.abs(reference_s[pairs] - time_s) <= step_s / 2 + 1e-4, pairs, -1)


def compare(
    time_s: Array, xyz_m: Array, xy_px: Array, height_px: Array, reference: Reference, calibrated: bool = False
) -> dict[str, Any]:
    """`height_px` [frame] is the fitted body's, for frames where the reference gives none.

    Only a `calibrated` result has a world that the reference can share.
    """
    pairs = pair_frames(time_s, reference.time_s)

    def paired(values: Array) -> Array:
        return np.concatenate([values, np.full_like(values[:1], np.nan)])[pairs]

    true_px, true_m, true_height_px = paired(reference.xy_px), paired(reference.xyz_m), paired(reference.height_px)
    if reference.from_markers:
        true_m = _between_samples(time_s, reference, true_m)
    # Data sets place the pelvis, neck, head and toes each in their own way, so those count only if nothing else does.
    scored = np.isin(range(len(JOINTS)), LIMB_JOINTS)
    if np.isnan(reference.xy_px[:, scored]).all() and np.isnan(reference.xyz_m[:, scored]).all():
        scored = ~scored
    true_px[:, ~scored] = true_m[:, ~scored] = np.nan
    height_px = np.where(np.isfinite(true_height_px), true_height_px, height_px)
    share = np.minimum(np.linalg.norm(xy_px - true_px, axis=-1) / height_px[:, None], 1)
    errors = {
        "e2d_pct": 100 * share,
        "pck_pct": np.where(np.isfinite(share), 100.0 * (share <= _PCK_HEIGHTS), np.nan),
        "world_mm": 1e3 * _world_m(xyz_m, true_m, reference.from_markers)
        if calibrated
        else np.full(share.shape, np.nan),
        "rooted_mm": 1e3 * _rooted_m(xyz_m, true_m),
        "aligned_mm": 1e3 * _aligned_m(xyz_m, true_m),
    }
    labelled = np.isfinite(true_px[..., 0]).any(1) | np.isfinite(true_m[..., 0]).any(1)
    found = np.isfinite(xyz_m[..., 0]).any(1)
    return {name: plain(known_mean(values)) for name, values in errors.items()} | {
        "frames_compared": int((labelled & found).sum()),
        "frames_missed": int((labelled & ~found).sum()),
        "per_frame": {name: plain(known_mean(values, 1)) for name, values in errors.items()},
        "per_joint": {
            name: {JOINTS[joint]: plain(known_mean(values[:, joint])) for joint in np.flatnonzero(scored)}
            for name, values in errors.items()
        },
    }


def _between_samples(time_s: Array, reference: Reference, nearest_m: Array) -> Array:
    """Markers at the frames' own times, wherever a sample lies close by on both sides."""
    known_s = reference.time_s
    after = np.searchsorted(known_s, time_s).clip(0, len(known_s) - 1)
    spans_s = known_s[after] - known_s[(after - 1).clip(0)]
    between = (known_s[0] < time_s) & (time_s < known_s[-1]) & (spans_s < min(1.5 * usual_step_s(known_s), 0.11))
    true_m = interpolate(time_s, known_s, reference.xyz_m)
    return np.where(between[:, None, None] & np.isfinite(true_m), true_m, nearest_m)


def _world_m(xyz_m: Array, true_m: Array, axes_unknown: bool) -> Array:
    """Labs rename their axes on the way to a marker file, as from Z up to OpenSim's Y up, so any naming is tried.

    If a rigid motion fits far better than every naming, the file has a world of its own, and there is no score.
    """
    both = np.isfinite(xyz_m + true_m).all(-1)
    if axes_unknown and both.any():
        got, want = xyz_m[both], true_m[both]
        turn = _QUARTER_TURNS[(_QUARTER_TURNS * (want.T @ got)).sum((1, 2)).argmax()]
        named_m, true_m = np.linalg.norm(want @ turn - got, axis=1).mean(), true_m @ turn
        got, want = got - got.mean(0), want - want.mean(0)
        if named_m > np.linalg.norm(got @ best_rotation(got, want) - want, axis=1).mean() + _SHARED_WORLD_M:
            return np.full(both.shape, np.nan)
    return np.linalg.norm(xyz_m - true_m, axis=-1)


def _rooted_m(xyz_m: Array, true_m: Array) -> Array:
    got, want = (points - points[:, HIPS].mean(1, keepdims=True) for points in (xyz_m, true_m))
    both = np.isfinite(got + want).all(-1)
    return np.linalg.norm(got @ best_rotation(got[both], want[both]) - want, axis=-1)


def _aligned_m(xyz_m: Array, true_m: Array) -> Array:
    both = np.isfinite(xyz_m + true_m).all(-1, keepdims=True)
    both &= both.sum(1, keepdims=True) > 3  # Fewer points fit almost anything.
    got, want = (np.where(both, points, np.nan) for points in (xyz_m, true_m))
    got, want = (np.nan_to_num(points - known_mean(points, 1)[:, None]) for points in (got, want))
    got = got @ best_rotation(got, want)
    scale = (got * want).sum((1, 2), keepdims=True) / np.maximum((got**2).sum((1, 2), keepdims=True), 1e-12)
    return np.where(both[..., 0], np.linalg.norm(scale * got - want, axis=-1), np.nan)
