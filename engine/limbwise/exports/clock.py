"""One fixed rate, for the formats that have no other."""

from dataclasses import dataclass

import numpy as np

from limbwise.arrays import Array
from limbwise.resampling import interpolate, usual_step_s

_ROUNDING_S = 0.0011  # Matroska stamps whole milliseconds, and QuickTime 600ths of a second.
_MOST_SAMPLES_A_ROW = 8  # Two frames close together and one an hour later must not make millions.


@dataclass(frozen=True)
class Clock:
    rate_hz: float
    time_s: Array  # [sample]
    _rows_s: Array  # [row]

    @classmethod
    def of(cls, rows_s: Array, whole_ticks: bool = False) -> "Clock":
        """Samples from the first row on, or with `whole_ticks` at whole multiples of their step.

        Evenly timed rows are the samples themselves. Others are resampled at their usual rate.
        """
        span_s, steps = rows_s[-1] - rows_s[0], np.arange(len(rows_s))
        mean_hz = steps[-1] / span_s if span_s else 30.0
        for rate_hz in (max(round(mean_hz), 1), max(round(mean_hz * 1.001), 1) / 1.001, mean_hz):
            even_s = rows_s[0] + steps / rate_hz
            if np.abs(even_s - rows_s).max() < min(_ROUNDING_S, 0.1 / rate_hz):
                rows_s = even_s
                break
        else:
            rate_hz = min(1 / usual_step_s(rows_s), _MOST_SAMPLES_A_ROW * mean_hz)
            rate_hz = round(rate_hz) if rate_hz > 10 else rate_hz
        start_s, slack = rows_s[0], min(_ROUNDING_S * rate_hz, 0.1)
        if whole_ticks:
            start_s = np.ceil(start_s * rate_hz - slack) / rate_hz
            if abs(start_s - rows_s[0]) * rate_hz <= slack:
                rows_s = rows_s - rows_s[0] + start_s
        count = max(1, int((rows_s[-1] - start_s) * rate_hz + slack) + 1)
        return cls(float(rate_hz), start_s + np.arange(count) / rate_hz, rows_s)

    def sample(self, values: Array) -> Array:
        """[sample, ...] of [row, ...]. A gap stays a gap."""
        return interpolate(self.time_s, self._rows_s, values)
