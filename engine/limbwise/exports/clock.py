"""The times that exports are written at: one fixed rate for the formats that have no other, or a view's own."""

from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.resampling import usual_step_s
from limbwise.result import Result, View
from limbwise.shots import interpolate_in_shots, shot_starts_s

_ROUNDING_S = 0.0011  # Matroska stamps whole milliseconds, and QuickTime 600ths of a second.
# Two frames close together and one an hour later must not make millions of samples.
_MOST_SAMPLES_A_ROW, _SAMPLES_ALWAYS_ALLOWED = 8, 250_000
_PAUSE_S, _PAUSE_STEPS = 1, 4  # A step longer than both is a pause in the recording, and nothing is known of it.


@dataclass(frozen=True)
class Clock:
    rate_hz: float
    time_s: Array  # [sample]
    _rows_s: Array  # [row]
    _shot_starts_s: Array

    @classmethod
    def of(cls, result: Result, whole_ticks: bool = False) -> "Clock":
        """Samples from the first row on, or with `whole_ticks` at whole multiples of their step.

        Evenly timed rows are the samples themselves. Others are resampled at their usual rate.
        """
        rows_s = result.time_s
        span_s, steps = rows_s[-1] - rows_s[0], np.arange(len(rows_s))
        mean_hz = steps[-1] / span_s if span_s else 30.0
        for rate_hz in (max(round(mean_hz), 1), max(round(mean_hz * 1.001), 1) / 1.001, mean_hz):
            even_s = rows_s[0] + steps / rate_hz
            if np.abs(even_s - rows_s).max() < min(_ROUNDING_S, 0.1 / rate_hz):
                rows_s = even_s
                break
        else:
            rate_hz = 1 / usual_step_s(rows_s)
            rate_hz = round(rate_hz) if rate_hz > 10 else rate_hz
            if span_s * rate_hz > max(_MOST_SAMPLES_A_ROW * len(rows_s), _SAMPLES_ALWAYS_ALLOWED):
                detail = (
                    f"This format has one rate, and at {rate_hz:.4g} Hz the pauses in the recording would take "
                    f"{span_s * rate_hz:,.0f} rows. Use CSV, or run each part alone with start_s and end_s."
                )
                raise LimbwiseError("invalid_export", detail)
        start_s, slack = rows_s[0], min(_ROUNDING_S * rate_hz, 0.1)
        if whole_ticks:
            start_s = np.ceil(start_s * rate_hz - slack) / rate_hz
            if abs(start_s - rows_s[0]) * rate_hz <= slack:
                rows_s = rows_s - rows_s[0] + start_s
        count = max(1, int((rows_s[-1] - start_s) * rate_hz + slack) + 1)
        starts_s = rows_s[np.searchsorted(result.time_s, shot_starts_s(result))]
        return cls(float(rate_hz), start_s + np.arange(count) / rate_hz, rows_s, starts_s)

    def sample(self, values: Array) -> Array:
        """[sample, ...] of [row, ...]. A gap stays a gap, a pause becomes one, and a cut stays a leap."""
        pauses = np.flatnonzero(np.diff(self._rows_s) > max(_PAUSE_S, _PAUSE_STEPS / self.rate_hz))
        samples = interpolate_in_shots(self.time_s, self._rows_s, values, self._shot_starts_s)
        for start_s, end_s in zip(self._rows_s[pauses], self._rows_s[pauses + 1], strict=True):
            first, end = np.searchsorted(self.time_s, [start_s + 0.5 / self.rate_hz, end_s - 0.5 / self.rate_hz])
            samples[first:end] = np.nan
        return samples


def drifted_time_s(result: Result, view: View) -> Array:
    """[row]: the time in the view's own video, but for its constant `time_offset_s`."""
    return result.time_s if view.time_drift_s is None else result.time_s + view.time_drift_s
