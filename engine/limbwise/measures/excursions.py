"""Each time that the body leaves a resting posture by a given displacement, or its mirror image, and comes back."""

from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.measures.postures import mirrored
from limbwise.measures.signals import falls_to, turning_points

# All are shares of the displacement.
BACK = 0.55  # An excursion comes back to under this share of its own peak.
_LEAST = 0.35
_MIRROR_MARGIN = 0.15  # by which a posture must lie nearer to the mirror image, to be the other side's
_ACROSS = 0.2  # the least cosine that progress is reckoned with: a rise from a chair sets out across its line
# An excursion ends once it falls less than `_STILL` in a frame, and is under the second of `_FEET`; or under the first,
# if the rest of the way is only a slow drift.
_FEET, _STILL = np.array([0.3, 0.08]), 0.015
_SAMPLES = np.linspace(0, 1, 7)[1:-1]  # of the way out, and of the way back


@dataclass(frozen=True)
class Excursions:
    """Those of the other side are mirrored."""

    progress: Array  # [frame]: 0 at rest, and 1 at the full displacement
    spans: Array  # [excursion, (first, peak, last)]
    ends: Array  # [excursion, (first, last), value]: postures
    paths: Array  # [excursion, sample, value] from the mean of those two, with the peak in the middle

    @classmethod
    def of(cls, postures: Array, resting: Array, displacement: Array) -> "Excursions":
        progress, other_side = _progress(postures, resting, displacement)
        spans = _spans(progress)
        first, peak, last = spans.T[..., None]
        frames = np.hstack([first, last, first + _SAMPLES * (peak - first), peak, peak + _SAMPLES * (last - peak)])
        samples = postures[frames.round().astype(int)]
        samples = np.where(other_side[peak, None], mirrored(samples), samples)
        return cls(progress, spans, samples[:, :2], samples[:, 2:] - samples[:, :2].mean(1, keepdims=True))

    @property
    def rests(self) -> Array:
        return self.ends.mean(1)

    @property
    def displacements(self) -> Array:
        return self.paths[:, len(_SAMPLES)]

    def only(self, chosen: Array) -> "Excursions":
        return Excursions(self.progress, self.spans[chosen], self.ends[chosen], self.paths[chosen])


def from_line(points: Array, start: Array, displacement: Array) -> Array:
    """[point]: the distance from the line that runs from `start` by `displacement`."""
    offsets = points - start
    along = offsets @ displacement
    share = (along / max(displacement @ displacement, 1e-9)).clip(0, 1)
    return np.sqrt(
        (np.einsum("ij,ij->i", offsets, offsets) - 2 * share * along + share**2 * (displacement @ displacement)).clip(0)
    )


def _progress(postures: Array, resting: Array, displacement: Array) -> tuple[Array, Array]:
    """[frame], and whether that is in the mirror image.

    It is the geometric mean of the distance from rest and of its part along the displacement, so that an excursion in
    another direction counts for less, but shows.
    """
    own, other = (
        from_line(postures, resting, displacement),
        from_line(postures, mirrored(resting), mirrored(displacement)),
    )
    other_side = other < own - _MIRROR_MARGIN * np.linalg.norm(displacement)
    offsets = postures - resting
    offsets[other_side] = mirrored(postures[other_side]) - resting
    distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    along = np.maximum(offsets @ displacement / np.linalg.norm(displacement), _ACROSS * distances)
    return np.sqrt(along * distances / (displacement @ displacement)), other_side


def _spans(progress: Array) -> Array:
    """Two peaks with no real return between them are one."""
    points = turning_points(progress, _LEAST)
    points = points[1:] if points and progress[points[0]] > progress[points[1]] else points
    spans: list[list[int]] = []
    for first, peak, last in zip(points[::2], points[1::2], points[2::2], strict=False):
        if spans and progress[first] > BACK * min(progress[peak], progress[spans[-1][1]]):
            spans[-1][1:] = peak if progress[peak] > progress[spans[-1][1]] else spans[-1][1], last
        else:
            spans.append([first, peak, last])
    whole = [span for span in spans if max(progress[span[0]], progress[span[2]]) < BACK * progress[span[1]]]
    feet = [(_foot(progress, peak, first), peak, _foot(progress, peak, last)) for first, peak, last in whole]
    return np.array(feet, int).reshape(-1, 3)


def _foot(progress: Array, peak: int, trough: int) -> int:
    """Where the way down from a peak toward a trough ends. A pause may lie between that and the trough."""
    step, levels = 1 if trough > peak else -1, progress[trough] + _FEET * (progress[peak] - progress[trough])
    near, far = (int(np.ceil(abs(falls_to(progress, level, peak, trough) - peak))) for level in levels)
    frame = peak + step * (far if far <= 2.5 * near else near)
    while frame != trough and progress[frame] - progress[frame + step] > _STILL:
        frame += step
    return frame
