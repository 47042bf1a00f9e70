"""Bouts of walking or running, and their strikes and lift-offs, from the hips and the feet alone.

A swing is one foot's passing from behind the other toward the front. Its events come from that foot's speed over the
ground, which is whatever the other foot stands on. So nothing rests on the floor's height, on a heel that lands first,
or on the person's getting anywhere.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.filters import running_median
from limbwise.geometry.rotations import unit
from limbwise.measures.signals import falls_to, runs, smoothed, turning_points
from limbwise.measures.stretch import UP, Stretch

# Lengths are in body heights, and speeds in heights a second.
_LEAST_SWING = 0.08  # on the other foot: two shuffling steps of 7 cm
_SLOWEST = 0.06  # of the hips over the standing foot
_LOWEST_HIPS = 0.35  # over the lower foot. A crouched gait stays above it, and a lunge or a crawl does not.
_DEEPEST_DIP, _DIP_BY_SPEED_S = 0.09, 0.05  # of the hips within a step, which a walking lunge passes
_MOST_SLIP = 0.5  # of what should stand still, over the speed: the standing foot, or the hips on a treadmill
_LEAST_LIFT = 0.01  # of the swinging foot over the other, on average
_STAIR, _STEEPEST = (
    0.07,
    0.4,
)  # a step's rise, and its slope's sine; past both, it is no wrongly tilted floor
_SHARPEST_RAD = np.radians(27)  # of a step's turn
_UNEVEN, _MOST_LIMP = 1.5, 2.5  # the ratio of a step's time to the same foot's last, and to the other's
_STEP_S = (0.14, 2.0)
# People take a few small steps to reach things, and in any dance. A stretch's end in the midst of them counts as one.
_FEWEST_SWINGS_SPEEDS, _FEWEST_SWINGS = (0.2, 0.35), (6, 4)
_HEADING_SIGMA_S = 0.3  # takes out most of the hips' swing
_NOISE_SIGMA_S = 0.012
# A foot is down while its speed is under these shares of the body's. With them, events in motion capture of healthy
# walks fall on the trough and the peak of the foot's vertical velocity. Past a brisk walk the limits rise no further,
# since a runner's foot also has to stop.
_STRIKE_SHARE, _OFF_SHARE, _PACE = 0.4, 1.0, (0.2, 1.0)


@dataclass(frozen=True)
class Bout:
    """Swings of alternate feet. Times are places between frames, and NaN outside the stretch."""

    sides: Array  # [swing]: 0 is left
    offs: Array  # [swing]
    strikes: Array  # [swing]
    middles: Array  # [swing]: the frame in which the foot is half way. The other one is then flat on the ground.
    ground_m_s: Array  # [swing, 3]: the velocity of what that one stands on
    first: int  # the frames that it takes
    last: int


@dataclass(frozen=True)
class Legs:
    """Evenly timed, with Y up. Each track is [frame, side, 3]."""

    hips_m: Array
    heels_m: Array
    toes_m: Array
    rate_hz: float
    height_m: float

    @classmethod
    def of(cls, stretch: Stretch) -> "Legs":
        hips_m, heels_m, toes_m = map(stretch.joints_m, ("hip", "heel", "toe"))
        return cls(hips_m, heels_m, toes_m, stretch.rate_hz, stretch.height_m)

    @cached_property
    def pelvis_m(self) -> Array:
        return self.hips_m.mean(1)

    @cached_property
    def feet_m(self) -> Array:
        return (self.heels_m + self.toes_m) / 2

    @cached_property
    def velocities_m_s(self) -> list[Array]:
        """Of the heels and the toes, half a frame before each frame and after the last. The ends are extrapolated."""
        tracks_m = (smoothed(each, _NOISE_SIGMA_S, self.rate_hz) for each in (self.heels_m, self.toes_m))
        return [
            np.pad(np.diff(each, axis=0) * self.rate_hz, ((1, 1), (0, 0), (0, 0)), "reflect", reflect_type="odd")
            for each in tracks_m
        ]

    @cached_property
    def forward(self) -> Array:
        """[frame, 3]: level, the way that the hips face over a stride."""
        return unit(smoothed(np.cross(self.hips_m[:, 0] - self.hips_m[:, 1], UP), _HEADING_SIGMA_S, self.rate_hz))


class _Swing(NamedTuple):
    side: int
    middle: int
    ground_m_s: Array
    speed_m_s: float  # of the hips over that ground
    is_step: bool


def find_bouts(legs: Legs) -> list[Bout]:
    lead_m = ((legs.feet_m[:, 0] - legs.feet_m[:, 1]) * legs.forward).sum(-1)
    lead_m = smoothed(lead_m, 2 * _NOISE_SIGMA_S, legs.rate_hz)
    swings = [_swing(legs, lead_m, *span) for span in pairwise(turning_points(lead_m, _LEAST_SWING * legs.height_m))]
    for number, (before, swing, after) in enumerate(zip(swings, swings[1:], swings[2:], strict=False), 1):
        # A fit's feet slip now and then, which must not part a walk.
        if before.is_step and after.is_step and abs(swing.speed_m_s / (before.speed_m_s + after.speed_m_s) - 0.5) < 0.2:
            swings[number] = swing._replace(is_step=True)
    joined = [
        one.is_step and other.is_step and _STEP_S[0] < (other.middle - one.middle) / legs.rate_hz < _STEP_S[1]
        for one, other in pairwise(swings)
    ]
    chains = [swings[first : last + 1] for first, last in runs(np.array(joined))]
    bouts = (_timed(legs, chain) for chain in chains if _is_gait(legs, chain))
    return [bout for bout in bouts if bout]


def _turns_rad(forward: Array) -> Array:
    """[step] of directions [step + 1, 3]: half the turn of a stride, since a limp may swing the hips far and back."""
    apart = min(2, len(forward) - 1)
    turns_rad = np.arccos((forward[apart:] * forward[:-apart]).sum(-1).clip(-1, 1)) / apart
    return np.pad(turns_rad, (apart - 1, 0), "edge")


def _swing(legs: Legs, lead_m: Array, first: int, last: int) -> _Swing:
    """Between two frames in which the left foot's lead on the right is at its ends."""
    side, height_m = int(lead_m[last] < lead_m[first]), legs.height_m
    progress = (lead_m[first : last + 1] - lead_m[first]) / (lead_m[last] - lead_m[first])
    start, early, middle, late, end = first + (progress[:, None] >= (0.05, 0.3, 0.5, 0.7, 0.95)).argmax(0)
    early, forward, frames = min(early, late - 1), legs.forward[middle], slice(start, end + 1)
    ground_m_s, hips_m_s = (
        (track_m[late] - track_m[early]) * (1 - UP) * legs.rate_hz / (late - early)
        for track_m in (legs.toes_m[:, 1 - side], legs.pelvis_m)
    )
    speed_m_s, sideways_m_s = np.array([forward, np.cross(UP, forward)]) @ (hips_m_s - ground_m_s)
    feet_m = legs.feet_m[frames, :, 1]
    hips_m = legs.pelvis_m[frames, 1] - feet_m.min(1)
    on_ground = np.linalg.norm(ground_m_s) < _MOST_SLIP * speed_m_s
    # A belt looks like the swinging foot of someone who walks backward, but then the wrong foot is in the air.
    on_belt = (np.linalg.norm(hips_m_s) < _MOST_SLIP * speed_m_s or hips_m_s @ forward > 0) and (
        feet_m[:, side] - feet_m[:, 1 - side]
    ).mean() > _LEAST_LIFT * height_m
    is_step = (
        speed_m_s > max(_SLOWEST * height_m, abs(sideways_m_s))
        and (on_ground or on_belt)
        and hips_m.min() > _LOWEST_HIPS * height_m
        and np.ptp(hips_m) < _DEEPEST_DIP * height_m + _DIP_BY_SPEED_S * speed_m_s
        and (end - start) / legs.rate_hz < _STEP_S[1]
    )
    return _Swing(side, middle, ground_m_s, speed_m_s, bool(is_step))


def _cut_short(legs: Legs, middles: Array) -> tuple[int, int]:
    """Whether the stretch begins, and whether it ends, in the midst of these swings."""
    step = np.median(np.diff(middles))
    return int(middles[0] < 1.5 * step), int(len(legs.hips_m) - middles[-1] < 1.5 * step)


def _is_gait(legs: Legs, chain: list[_Swing]) -> bool:
    """Several steps in a row keep their way, their beat and their level."""
    middles = np.array([swing.middle for swing in chain])
    steps, (before, after) = np.diff(middles), _cut_short(legs, middles)
    moves_m = np.diff(legs.toes_m[middles, [1 - swing.side for swing in chain]], axis=0)
    level = np.abs(moves_m[:, 1]) < np.maximum(_STAIR * legs.height_m, _STEEPEST * np.linalg.norm(moves_m, axis=1))
    alike = level & (_turns_rad(legs.forward[middles]) < _SHARPEST_RAD)
    alike[1:] &= np.abs(np.log(steps[1:] / steps[:-1])) < np.log(_MOST_LIMP)
    even = np.abs(np.log(steps[2:] / steps[:-2])) < np.log(_UNEVEN)
    even[:before] = even[len(even) - after :] = True  # A swing that is cut short has a false middle.
    alike[2:] &= even
    for first, end in runs(alike):
        count = end - first + 1 + before * (first == 0) + after * (end == len(alike))
        speed = np.median([swing.speed_m_s for swing in chain[first : end + 1]]) / legs.height_m
        if count >= np.interp(speed, _FEWEST_SWINGS_SPEEDS, _FEWEST_SWINGS) and (
            end - first > 1 or before + after == 2
        ):
            return True
    return False


def _timed(legs: Legs, chain: list[_Swing]) -> Bout | None:
    """None where the feet never move fast enough to have events."""
    sides, middles, ground_m_s, speeds_m_s, _ = map(np.array, zip(*chain, strict=True))
    final, step = len(legs.hips_m), int(np.median(np.diff(middles)))
    ground_m_s = running_median(ground_m_s, 5)
    paces_m_s = np.clip(running_median(speeds_m_s, 3), *np.multiply(_PACE, legs.height_m))
    # A swing that the stretch's end cuts short shows no passing, but may still show an event.
    before, after = _cut_short(legs, middles)
    alike = np.pad(np.arange(len(sides)), (before, after), "edge")
    sides = (sides[0] + before + np.arange(len(alike))) % 2
    middles = np.array([middles[0] - step] * before + [*middles] + [middles[-1] + step] * after)
    edges = np.array([middles[0] - 2 * step, *middles, middles[-1] + 2 * step]).clip(0, final)
    forward = np.vstack([legs.forward, legs.forward[-1]])
    events = np.full((len(sides), 2), np.nan)
    for swing, (side, like) in enumerate(zip(sides, alike, strict=True)):
        frames = slice(edges[swing], edges[swing + 2] + 1)
        heel, toe = (_speed(each[frames, side] - ground_m_s[like], forward[frames]) for each in legs.velocities_m_s)
        foot, near = np.minimum(heel, toe), middles[swing] - frames.start + np.array([-step, step]) // 3
        near = near.clip(0, len(foot) - 1)
        peak = near[0] + int(foot[near[0] : near[1] + 1].argmax())
        if toe[peak] > (level_m_s := _OFF_SHARE * paces_m_s[like]):
            events[swing, 0] = _stop(toe, level_m_s, peak, 0, frames.start == 0)
        if foot[peak] > (level_m_s := _STRIKE_SHARE * paces_m_s[like]):
            events[swing, 1] = _stop(foot, level_m_s, peak, len(foot) - 1, frames.stop > final)
        events[swing] = (events[swing] + frames.start - 0.5).clip(0, final - 1)
    timed = np.flatnonzero(np.isfinite(events).any(1))
    if len(timed) < 2:
        return None
    kept = slice(timed[0], timed[-1] + 1)
    offs, strikes = events[kept].T
    first, last = int(np.nan_to_num(offs[0])), int(np.nan_to_num(strikes[-1], nan=final - 2))
    return Bout(sides[kept], offs, strikes, middles[kept], ground_m_s[alike[kept]], first, last + 1)


def _speed(velocities_m_s: Array, forward: Array) -> Array:
    """[frame] in the plane of progression. A foot that seems to slip back is not swinging."""
    return np.hypot((velocities_m_s * forward).sum(-1).clip(0), velocities_m_s[:, 1])


def _stop(speeds_m_s: Array, level_m_s: float, peak: int, limit: int, at_end: bool) -> float:
    """Where a foot comes to rest. One that never quite does, in the midst of a stretch, is down where it is slowest."""
    place = falls_to(speeds_m_s, level_m_s, peak, limit)
    if np.isnan(place) and not at_end:
        return falls_to(speeds_m_s, 1.2 * speeds_m_s[min(peak, limit) : max(peak, limit) + 1].min(), peak, limit)
    return place
