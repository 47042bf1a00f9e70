"""A result against the truth, over the limb joints that both have."""

from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import HIPS, JOINTS, LIMB_JOINTS
from limbwise.inputs.reference import Reference
from limbwise.metrics.summary import known_mean, plain

_PCK_HEIGHTS = 0.05


def pair_frames(time_s: Array, reference_s: Array) -> Array:
    """[frame]: the reference's frame at each time, or -1 where none is within half of the finer step."""
    steps_s = [np.median(np.diff(times)) for times in (time_s, reference_s) if len(times) > 1]
    after = np.searchsorted(reference_s, time_s).clip(0, len(reference_s) - 1)
    before = (after - 1).clip(0)
    nearest = np.where(np.abs(reference_s[before] - time_s) <= np.abs(reference_s[after] - time_s), before, after)
    return np.where(np.abs(reference_s[nearest] - time_s) <= min([*steps_s, 0.04]) / 2 + 1e-4, nearest, -1)


def compare(time_s: Array, xyz_m: Array, xy_px: Array, height_px: Array, reference: Reference) -> dict[str, Any]:
    """`height_px` [frame] is the fitted body's, for frames where the reference gives none."""
    pairs = pair_frames(time_s, reference.time_s)

    def paired(values: Array) -> Array:
        return np.concatenate([values, np.full_like(values[:1], np.nan)])[pairs]

    true_px, true_m, true_height_px = paired(reference.xy_px), paired(reference.xyz_m), paired(reference.height_px)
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
        "world_mm": np.full(share.shape, np.nan),  # Without a calibration the two share no frame of reference.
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


def best_rotation(source: Array, target: Array) -> Array:
    """[..., 3, 3] R that brings source @ R nearest to target, for [..., point, 3]."""
    left, _, right = np.linalg.svd(np.swapaxes(source, -1, -2) @ target)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right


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
