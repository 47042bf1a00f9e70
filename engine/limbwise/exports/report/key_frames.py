"""A few moments that show what was measured, as pictures of the person with their skeleton."""

from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from limbwise.arrays import Array
from limbwise.exports.footage import Footage
from limbwise.resampling import nearest
from limbwise.result import Result

COUNT, ASPECT = 4, 0.92  # width over height
_SIDE_PX, _PICTURE_PX = 1600, 420
_AROUND = 1.3  # the picture over the joints' extent
_BLANK = (0xDD, 0xE2, 0xE8)

Moment = tuple[float, str]


def pictures(result: Result, measures: dict[str, Any], footage: Footage) -> list[tuple[Image.Image, str]]:
    """Pictures and their captions, in order of time."""
    view = result.views[footage.view]
    rows = np.flatnonzero(np.isfinite(view.xy_px[:, 0, 0]))
    if not len(rows):
        return []
    moments = _moments(measures) or [
        (float(result.time_s[row]), "") for row in np.quantile(rows, (0, 1 / 3, 2 / 3, 1)).astype(int)
    ]
    chosen = {int(rows[nearest(np.array(time_s), result.time_s[rows])]): caption for time_s, caption in sorted(moments)}
    size, found = footage.size(_SIDE_PX), []
    for row, caption in chosen.items():
        [pixels] = replace(footage, result=replace(result, others=()), first_row=row, skeleton=True).pictures(
            size, 1, _BLANK
        )
        picture = _about(pixels, view.xy_px[row] * size[0] / view.size[0])
        found.append((picture, f"{result.time_s[row]:.2f} s  {caption}".strip()))
    return found


def _moments(measures: dict[str, Any]) -> list[Moment]:
    """Each activity's most telling moments first, in turns."""
    lists: list[list[Moment]] = []
    if gait := measures["gait"]:
        first = max(0, len(gait["events"]) // 2 - COUNT // 2)
        events = sorted(gait["events"][first : first + COUNT], key=lambda event: event["kind"] == "foot_off")
        lists.append([(each["time_s"], f"{each['side'].title()} {each['kind'].replace('_', ' ')}") for each in events])
    for number in range(len(measures["sets"])):
        own = [each for each in measures["repetitions"] if each["set"] == number]
        peaks = [(own[place]["peak_s"], f"Repetition {place + 1}") for place in (0, len(own) - 1, len(own) // 2)]
        lists.append([peaks[0], (own[0]["start_s"], "Start"), *dict.fromkeys(peaks[1:])])
    if measures["jumps"]:
        best = max(measures["jumps"], key=lambda jump: jump["height_m"])
        moments = {"peak_s": "Top", "dip_s": "Dip", "takeoff_s": "Takeoff", "landing_s": "Landing"}
        lists.append([(best[name], caption) for name, caption in moments.items()])
    return [each[turn] for turn in range(COUNT) for each in lists if turn < len(each)][:COUNT]


def _about(pixels: Array, xy_px: Array) -> Image.Image:
    size = np.array(pixels.shape[1::-1])
    low, high = (extreme(xy_px, axis=0).clip(0, size) for extreme in (np.nanmin, np.nanmax))
    extent = max(_AROUND * ((high - low) / (ASPECT, 1)).max(), 32) * np.array([ASPECT, 1])
    # It is moved into the frame, or centred on a frame that is too small.
    corner = np.where(extent < size, ((low + high - extent) / 2).clip(0, (size - extent).clip(0)), (size - extent) / 2)
    canvas = Image.new("RGB", tuple(extent.round().astype(int).tolist()), _BLANK)
    canvas.paste(Image.fromarray(pixels), tuple((-corner).round().astype(int).tolist()))
    return canvas.resize((round(ASPECT * _PICTURE_PX), _PICTURE_PX), Image.Resampling.LANCZOS)
