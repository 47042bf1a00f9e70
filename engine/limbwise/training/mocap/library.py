"""All the motion that there is to learn from, and random windows of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.training.mocap.files import File, read_takes
from limbwise.training.mocap.retargeting import retarget
from limbwise.training.mocap.take import RATE_HZ

_BALANCE = 0.6  # A subject's share of the samples grows as its frames to the power of 1 minus this.
_ALWAYS_TRAINED = 7  # the largest subjects
_JOINTS_ONLY_WEIGHT = 0.5  # They teach nothing of the pelvis, the head or the hands.


@dataclass(frozen=True)
class MotionLibrary:
    rows: Array  # [frame, value]: `Pose.rows`, in body heights, with Y up and at `RATE_HZ`
    runs: Array  # [frame, 2]: the first and the last frame of the unbroken run that each lies in
    subjects: Array  # [frame] names
    weights: Array  # [frame]

    @classmethod
    def load(cls, files: list[File], amc_hz: float) -> "MotionLibrary":
        runs = [
            (subject, pose.rows, 1 if any(take.rotations for take in takes) else _JOINTS_ONLY_WEIGHT)
            for subject, takes in read_takes(files, amc_hz).items()
            for pose in retarget(takes)
        ]
        if not runs:
            raise LimbwiseError("invalid_training_data", "The motion files hold no whole pose that a body can take.")
        subjects, rows, weights = zip(*runs, strict=True)
        counts = np.array([len(each) for each in rows])
        ends = np.column_stack([counts.cumsum() - counts, counts.cumsum() - 1])
        return cls(np.concatenate(rows), *(np.repeat(each, counts, 0) for each in (ends, subjects, weights)))

    @property
    def held_out(self) -> Array:
        """[frame]: those of every fifth subject, by how much of them there is, which training leaves for validation."""
        _, subject, frames = np.unique(self.subjects, return_inverse=True, return_counts=True)
        if len(frames) <= _ALWAYS_TRAINED:
            raise LimbwiseError("invalid_training_data", f"Of {len(frames)} subjects, none is left for validation.")
        return np.isin(subject, np.argsort(-frames, kind="stable")[_ALWAYS_TRAINED::5])

    def only(self, chosen: Array) -> "MotionLibrary":
        """With no chance of drawing any frame but the `chosen` [frame]."""
        return MotionLibrary(self.rows, self.runs, self.subjects, self.weights * chosen)

    def windows(self, time_s: Array, random: np.random.Generator) -> Array:
        """[window, frame, value] at times [window, frame] from a random frame. At a run's ends, time turns back."""
        starts = np.searchsorted(self._cumulative_chances, random.random(len(time_s)))
        first, last = self.runs[starts].T[..., None]
        place, span = starts[:, None] - first + time_s * RATE_HZ, np.maximum(last - first, 1e-9)
        # The window is first moved into the run, so that walking backward stays as rare as it is.
        place -= np.maximum(place[:, -1:] - span, 0).clip(0, np.maximum(place[:, :1], 0))
        place = first + span - np.abs(place % (2 * span) - span)
        before = np.minimum(place.astype(int), last)
        share = (place - before)[..., None]
        return (1 - share) * self.rows[before] + share * self.rows[np.minimum(before + 1, last)]

    @cached_property
    def _cumulative_chances(self) -> Array:
        _, subject, frames = np.unique(self.subjects, return_inverse=True, return_counts=True)
        chances = np.cumsum(self.weights * frames[subject] ** -_BALANCE)
        return chances / chances[-1]
