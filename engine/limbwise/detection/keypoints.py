"""Any network's keypoints, in the order of the body's markers."""

from collections.abc import Sequence

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.bones import AVERAGE_LENGTHS, HIP_LINE, bones_of
from limbwise.body.model import REST_MARKERS
from limbwise.missing import known_mean

DERIVED = sk.markers("pelvis", "neck", "head", "hand")
"""Means of other keypoints. They help to follow and to lift a person, and tell a fit nothing new."""
_NECK_SPINES = REST_MARKERS[sk.NECK, 1] / REST_MARKERS[sk.LEFT_SHOULDER, 1] - 1  # above the shoulders
_MEANS = {
    "pelvis": ("hip",),
    "head": ("ear",),
    **{f"{side}_hand": (f"{side}_index_knuckle", f"{side}_pinky_knuckle") for side in ("left", "right")},
    **{f"{side}_toe": (f"{side}_big_toe", f"{side}_small_toe") for side in ("left", "right")},
}
_LONG_BONES = AVERAGE_LENGTHS[HIP_LINE] < AVERAGE_LENGTHS


def in_marker_order(values: Array, names: Sequence[str]) -> Array:
    """[..., marker, axis] from [..., point, axis] of a named set. Points that are no markers are left out."""
    ordered = np.full((*values.shape[:-2], len(sk.MARKERS), values.shape[-1]), np.nan)
    known = [point for point, name in enumerate(names) if name in sk.MARKERS]
    ordered[..., [sk.MARKERS.index(names[point]) for point in known], :] = values[..., known, :]
    return ordered


def completed(values: Array) -> Array:
    """[..., marker, axis], with the markers that lie among others filled in where they are unknown."""
    values = values.copy()

    def fill(marker: int, guess: Array) -> None:
        values[..., marker, :] = np.where(np.isnan(values[..., marker, :]), guess, values[..., marker, :])

    for name, sources in _MEANS.items():
        fill(sk.MARKERS.index(name), known_mean(values[..., sk.markers(*sources), :], -2))
    shoulders = values[..., sk.SHOULDERS, :].mean(-2)
    fill(sk.NECK, shoulders + _NECK_SPINES * np.nan_to_num(shoulders - values[..., sk.PELVIS, :]))
    return values


def apparent_height(points: Array) -> Array:
    """[...]: how tall the person of [..., marker, 2] would look standing. NaN where no bone is known.

    Foreshortening only shortens bones, so a power mean lets the longest-looking ones say the most.
    """
    ratios = np.linalg.norm(bones_of(points), axis=-1)[..., _LONG_BONES] / AVERAGE_LENGTHS[_LONG_BONES]
    weights = np.isfinite(ratios) * AVERAGE_LENGTHS[_LONG_BONES]
    with np.errstate(invalid="ignore"):
        return (np.nansum(weights * ratios**4, -1) / weights.sum(-1)) ** 0.25
