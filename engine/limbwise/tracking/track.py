"""One person's 2D keypoints through time, in one view or in several."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from limbwise.arrays import Array
from limbwise.detection.noise_model import HIDDEN_BELOW
from limbwise.resampling import hermite, nearest

LONGEST_GAP_S = 1.2
"""A person who is unseen for longer is absent."""
_HELD_S, _CLOSEST_KEYFRAMES_S = 0.018, 0.025


@dataclass(frozen=True, eq=False)
class Track:
    """NaN marks what was not seen. Sigmas and depths are in body heights."""

    time_s: Array  # [keyframe]
    joined: Array  # [keyframe]: the person moved here from the keyframe before, with no long absence between
    keypoints_px: Array  # [keyframe, view, marker, 2]
    sigmas: Array  # [keyframe, view, marker]
    confidence: Array  # [keyframe, view, marker]; 0 outside the picture
    depths: Array  # [keyframe, view, marker] from the pelvis, where the detector gives them
    height_px: Array  # [keyframe, view]: about how tall the person would look standing
    pinned_px: Array  # [keyframe, view, marker, 2]: the user's joints, where they overrule the keypoints
    pin_sigmas: Array  # [keyframe, view]
    still_camera: Array  # [keyframe, view]

    @classmethod
    def together(cls, tracks: Sequence["Track"], offsets_s: Array, ends_s: Array) -> "Track":
        """Tracks on their own clocks, which are ahead by `offsets_s`, on one. The keyframes include `ends_s`."""
        time_s = np.unique(ends_s)
        for track, offset_s in zip(tracks, offsets_s, strict=True):
            own_s = track.time_s - offset_s
            apart = np.abs(own_s - time_s[nearest(own_s, time_s)]) > _CLOSEST_KEYFRAMES_S
            near = (own_s > ends_s[0] - LONGEST_GAP_S) & (own_s < ends_s[-1] + LONGEST_GAP_S)
            time_s = np.union1d(time_s, own_s[apart & near])
        views = [track.at(time_s + offset_s) for track, offset_s in zip(tracks, offsets_s, strict=True)]
        merged = {name: np.concatenate([getattr(view, name) for view in views], 1) for name in _BY_VIEW}
        kept, joined = rows_present(time_s, np.isfinite(merged["height_px"]).any(1))
        return cls(time_s[kept], joined, **{name: values[kept] for name, values in merged.items()})

    def at(self, time_s: Array) -> "Track":
        """One view at other times. Keypoints follow a curve; all else is the nearest keyframe's."""
        closest, keypoints_px = nearest(time_s, self.time_s), self.between(self.keypoints_px, time_s, curved=True)
        missing = np.isnan(keypoints_px[..., 0])
        values = {name: getattr(self, name)[closest] for name in _BY_VIEW} | {"keypoints_px": keypoints_px}
        values["sigmas"][missing], values["depths"][missing], values["confidence"][missing] = np.nan, np.nan, 0
        values["height_px"][missing.all(-1)] = np.nan
        values["pinned_px"][np.abs(self.time_s[closest] - time_s) > _CLOSEST_KEYFRAMES_S] = np.nan
        return Track(time_s, np.arange(len(time_s)) > 0, **values)

    def between(self, values: Array, time_s: Array, curved: bool = False) -> Array:
        """Values [keyframe, ...] at times of any shape: on lines, or on cubic Hermite curves. NaN in an absence."""
        closest, spare = nearest(time_s, self.time_s), (..., *[None] * (values.ndim - 1))
        held = np.where((np.abs(self.time_s[closest] - time_s) < _HELD_S)[spare], values[closest], np.nan)
        if len(self.time_s) < 2:
            return held
        before = (np.searchsorted(self.time_s, time_s) - 1).clip(0, len(self.time_s) - 2)
        step_s = np.where(self.joined[1:], self.steps_s, np.nan)[before][spare]
        share = (time_s - self.time_s[before])[spare] / step_s
        share[(share < 0) | (share > 1)] = np.nan
        ends = values[before], values[before + 1]
        if curved:
            speeds = self._speeds(values)
            curve = hermite(*ends, speeds[before] * step_s, speeds[before + 1] * step_s, share)
        else:
            curve = ends[0] + share * (ends[1] - ends[0])
        return np.where(np.isnan(curve), held, curve)

    def only(self, keyframes: Array | slice) -> "Track":
        rows = np.arange(len(self.time_s))[keyframes]
        joined = self.joined[rows] & np.append(False, np.diff(rows) == 1)[: len(rows)]
        return Track(self.time_s[rows], joined, **{name: getattr(self, name)[rows] for name in _BY_VIEW})

    @cached_property
    def seen(self) -> Array:
        """[keyframe, view]."""
        return np.isfinite(self.height_px)

    @cached_property
    def seen_at_all(self) -> Array:
        """[keyframe]: by some view."""
        return self.seen.sum(1) > 0

    @cached_property
    def observed(self) -> Array:
        """[keyframe, view, marker]: the keypoint is more than a guess."""
        return self.confidence > HIDDEN_BELOW

    @cached_property
    def steps_s(self) -> Array:
        """[keyframe - 1]; infinite across an absence."""
        return np.where(self.joined[1:], np.maximum(np.diff(self.time_s), 1e-4), np.inf)

    def independence(self, correlation_s: float) -> Array:
        """[keyframe]: how much of an independent observation each is, for errors that last `correlation_s`."""
        halves = np.minimum(np.pad(self.steps_s, 1, constant_values=np.inf) / correlation_s, 1) / 2
        return halves[1:] + halves[:-1]

    def _speeds(self, values: Array) -> Array:
        """Of the parabola through each keyframe and its neighbours, or of the line to the one that is known."""
        steps_s, ends = self.steps_s.reshape(-1, *[1] * (values.ndim - 1)), [(1, 1)] + [(0, 0)] * (values.ndim - 1)
        speeds = np.diff(values, axis=0) / steps_s
        weights = np.pad(np.isfinite(speeds) / steps_s, ends)
        weighted = np.pad(np.nan_to_num(speeds), ends) * weights
        return (weighted[1:] + weighted[:-1]) / (weights[1:] + weights[:-1] + 1e-12)


_BY_VIEW = [field.name for field in fields(Track)][2:]


def rows_present(time_s: Array, seen: Array) -> tuple[Array, Array]:
    """The rows that are seen or lie in a short gap, and whether each of those follows on from the one before."""
    gaps_s = np.diff(time_s[seen], prepend=-np.inf, append=np.inf)[np.searchsorted(time_s[seen], time_s)]
    kept = np.flatnonzero(seen | (gaps_s < LONGEST_GAP_S))
    return kept, np.append(False, (np.diff(kept) == 1) & (np.diff(time_s[kept]) < LONGEST_GAP_S))[: len(kept)]
