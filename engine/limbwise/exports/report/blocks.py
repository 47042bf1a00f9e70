"""The parts of the report."""

from typing import Any

import numpy as np
from PIL.Image import Image
from reportlab.lib.utils import simpleSplit

from limbwise.exports.report import key_frames, lettering
from limbwise.exports.report.sheet import GREY, INK, PAPER, RULE, WIDTH, Block, Sheet
from limbwise.measures.estimates import FLAGS, SIDES
from limbwise.result import Result

Card = dict[str, Any]

_COLOURS = {"left": "#1a6fc9", "right": "#d2601a", None: GREY}  # the overlays', darkened for paper
_MARKS = dict(zip(FLAGS, "*†‡§", strict=True))
_ROW, _HEAD = 12.5, 24
_CURVES = ("hip_flexion", "knee_flexion", "ankle_dorsiflexion", "pelvis_obliquity")
_RANGES = (
    "hip_flexion", "hip_adduction", "hip_rotation", "knee_flexion", "knee_valgus", "ankle_dorsiflexion",
    "shoulder_flexion", "shoulder_elevation", "elbow_flexion", "trunk_flexion", "trunk_lateral_bending",
    "trunk_rotation",
)  # fmt: skip
_WARNINGS = {
    "person_not_found": "The person was not found in part of the video.",
    "bridged": "The person was hidden for a moment, and the motion there is filled in.",
    "out_of_view": "Part of the body was out of the picture or covered for some of the time.",
    "uncertain": "The pose is very uncertain in part of the video.",
    "scene_cut": "The video has cuts, and no step, jump or repetition is followed across one.",
}


def heading(result: Result, activities: list[Card]) -> Block:
    codes, cameras = {notice.code for notice in result.warnings}, len(result.views)
    facts = [
        f"{result.time_s[-1] - result.time_s[0]:.1f} s of video",
        f"{cameras} camera{'s' * (cameras > 1)}",
        f"height {result.height_m:.2f} m{' (assumed)' * ('height_assumed' in codes)}",
        *([f"person {result.person}"] if len(result.people) > 1 else []),
    ]
    found = ", ".join(dict.fromkeys(card["title"].lower() for card in activities))

    def draw(sheet: Sheet) -> None:
        sheet.text(0, 16, "Movement report", 19, bold=True)
        sheet.text(WIDTH, 16, " · ".join(facts), 9, GREY, anchor=1)
        sheet.name(0, 35, result.views[0].name, 11, WIDTH)
        sheet.text(
            0, 50, f"Found: {found}." if found else "No walking, running, repetitions or jumps were found.", 9, GREY
        )

    return Block(50, draw)


def pictures(frames: list[tuple[Image, str]]) -> Block:
    gap = 8
    width = (WIDTH - gap * (key_frames.COUNT - 1)) / key_frames.COUNT
    height = width / key_frames.ASPECT

    def draw(sheet: Sheet) -> None:
        for number, (image, caption) in enumerate(frames):
            sheet.image(image, number * (width + gap), 0, width, height)
            sheet.text(number * (width + gap), height + 11, caption, 8, GREY)

    return Block((height + 12) * bool(frames), draw)


def _title(sheet: Sheet, title: str, detail: str) -> None:
    sheet.text(0, 12, title, 12, bold=True)
    sheet.text(lettering.width(title, 12, bold=True) + 8, 12, detail, 8.5, GREY)
    sheet.line([(0, 17), (WIDTH, 17)], INK, 0.7)


def _written(value: dict[str, Any], digits: int) -> tuple[str, str]:
    """The number; and its error and marks. An error is never rounded down to none."""
    if value["value"] is None:
        return "not seen", ""
    error = "" if value["error90"] is None else f"± {max(value['error90'], 10**-digits):.{digits}f}"
    return f"{value['value']:z.{digits}f}".replace("-", "\u2212"), error + "".join(
        _MARKS[flag] for flag in value["flags"]
    )


def _cell(sheet: Sheet, x: float, y: float, value: dict[str, Any], digits: int) -> None:
    number, error = _written(value, digits)
    sheet.text(x, y, number, 9, INK if value["side"] is None else _COLOURS[value["side"]], anchor=1, bold=bool(error))
    sheet.text(x + 3, y, error, 7.5, GREY)


def _label(row: Card) -> str:
    return f"{row['label']} ({row['unit']})" if row["unit"] else row["label"]


def numbers(card: Card) -> Block:
    """Those of the whole body in one column, and left against right in the other."""
    single, sided = ([row for row in card["rows"] if len(row["values"]) == count] for count in (1, 2))
    half, columns = 226, dict(zip(SIDES, (WIDTH - 112, WIDTH - 42), strict=True))

    def draw(sheet: Sheet) -> None:
        _title(sheet, card["title"], f"{card['detail']}, {card['start_s']:.1f} to {card['end_s']:.1f} s")
        for number, row in enumerate(single):
            y = _HEAD + 7 + number * _ROW
            sheet.text(0, y, _label(row), 8.5)
            _cell(sheet, half - 52, y, row["values"][0], row["digits"])
        for side in SIDES if sided else ():
            sheet.text(columns[side], _HEAD + 7, side.title(), 8.5, _COLOURS[side], anchor=1, bold=True)
        for number, row in enumerate(sided, 1):
            y = _HEAD + 7 + number * _ROW
            sheet.text(half + 14, y, _label(row), 8.5)
            for value in row["values"]:
                _cell(sheet, columns[value["side"]], y, value, row["digits"])

    return Block(_HEAD + max(len(single), len(sided) + bool(sided)) * _ROW - 2, draw)


def curves(gait: Card) -> list[Block]:
    names = [name for name in _CURVES if any(f"{side}_{name}" in gait["cycles_deg"] for side in SIDES)]
    step, top, bottom = WIDTH / len(_CURVES), 40, 116

    def plot(sheet: Sheet, name: str, left: float, right: float) -> None:
        cycles = {
            side: gait["cycles_deg"][f"{side}_{name}"] for side in SIDES if f"{side}_{name}" in gait["cycles_deg"]
        }
        bands = {side: np.add(each["mean"], np.outer((-1, 1), each["sd"] or 0)) for side, each in cycles.items()}
        low, high = min(each.min() for each in bands.values()), max(each.max() for each in bands.values())
        tick = next(size for size in (5, 10, 20, 40, 90, 360, 36_000) if high - low < 4 * size)
        ticks = np.arange(np.floor(low / tick), np.floor(high / tick) + 2) * tick
        xs = np.linspace(left, right, len(next(iter(bands.values()))[0]))

        def ys(values: Any) -> Any:
            return np.interp(values, ticks[[0, -1]], (bottom, top))

        sheet.text(left, top - 8, f"{name.replace('_', ' ').capitalize()} (°)", 8.5)
        for value in ticks:
            sheet.line([(left, ys(value)), (right, ys(value))], RULE if value else GREY, 0.4)
            sheet.text(left - 3, ys(value) + 2.3, f"{value:z.0f}".replace("-", "\u2212"), 6.5, GREY, anchor=1)
        for share in (0, 0.5, 1):
            sheet.text(left + share * (right - left), bottom + 9, f"{share:.0%}", 6.5, GREY, anchor=share)
        for side, (lower, upper) in bands.items():
            sheet.area(zip([*xs, *xs[::-1]], ys([*lower, *upper[::-1]]), strict=True), _COLOURS[side], 0.15)
            sheet.line(zip(xs, ys(cycles[side]["mean"]), strict=True), _COLOURS[side], 1.2, dashed=side == "right")
            if (stance_pct := gait["stance_pct"][side]) is not None:
                x = np.interp(stance_pct, (0, 100), (left, right))
                sheet.line([(x, top), (x, bottom)], _COLOURS[side], 0.4, dashed=side == "right")

    def draw(sheet: Sheet) -> None:
        _title(
            sheet,
            "Over one stride",
            "From a foot's strike to its next. Left solid, right dashed; upright lines mark lift-off",
        )
        for number, name in enumerate(names):
            plot(sheet, name, number * step + 17, (number + 1) * step - 6)

    return [Block(bottom + 10, draw)] if names else []


def ranges(card: Card) -> list[Block]:
    """Each side's lowest and highest angle, as numbers and as a bar."""
    by_name = {row["name"].removesuffix("_range_deg"): row for row in card["rows"]}
    rows = [by_name[name] for name in _RANGES if name in by_name]
    ends = [value[end] for row in rows for value in row["values"] for end in ("low", "high") if value[end] is not None]
    left, right, columns = WIDTH - 150, WIDTH, {"left": 180, None: 240, "right": 300}

    def draw(sheet: Sheet) -> None:
        scale = 30 * np.array([np.floor(min(*ends, 0) / 30), np.floor(max(ends) / 30) + 1])
        _title(sheet, card["title"], "Lowest to highest over the whole video, in degrees, and the range between")
        for side in SIDES:
            sheet.text(columns[side], _HEAD + 7, side.title(), 8.5, _COLOURS[side], anchor=1, bold=True)
        for value in np.arange(scale[0], scale[1] + 1, 30 * np.ceil(np.ptp(scale) / 210)):
            x = np.interp(value, scale, (left, right))
            sheet.line([(x, _HEAD + 10), (x, _HEAD + 11 + len(rows) * _ROW)], RULE, 0.4)
            sheet.text(x, _HEAD + 7, f"{value:z.0f}".replace("-", "\u2212"), 6.5, GREY, anchor=0.5)
        for number, row in enumerate(rows, 1):
            y = _HEAD + 7 + number * _ROW
            sheet.text(0, y, row["label"], 8.5)
            for value in row["values"]:
                _cell(sheet, columns[value["side"]], y, value, 0)
                if value["value"] is not None:
                    span = f"{value['low']:z.0f} to {value['high']:z.0f}".replace("-", "\u2212")
                    sheet.text(columns[value["side"]] - 22, y, span, 8, GREY, anchor=1)
                    start, end = np.interp((value["low"], value["high"]), scale, (left, right))
                    top = y - {"left": 7, None: 5, "right": 2.8}[value["side"]]
                    sheet.box(start, top, max(end, start + 1), top + 3.6, _COLOURS[value["side"]])

    return [Block(_HEAD + (len(rows) + 1) * _ROW, draw)] if rows else []


def limits(result: Result, measures: dict[str, Any], left_out: int) -> Block:
    codes = {notice.code for notice in result.warnings}
    rows = (row for card in measures["cards"] for row in card["rows"])
    bounded = any(value["error90"] is not None for row in rows for value in row["values"])
    paragraphs = [
        "These numbers are estimated from video by a computer. They describe this one recording. They are not a "
        "diagnosis, and they do not say what is normal for you: go through them with your clinician or coach.",
        "The true value should lie within the ± about nine times in ten. A difference between left and right, or "
        "between two visits, that is smaller than the ± may be nothing but measuring error."
        if bounded
        else "The method that was chosen does not say how far off its numbers may be.",
        " ".join(
            ["One camera judges motion toward and away from it least well."] * (len(result.views) == 1)
            + ["Loose clothes add error. A range shows what was done here, not what is possible."]
            + [text for code, text in _WARNINGS.items() if code in codes]
            + [f"For want of room, {left_out} more of the activities are only in the spreadsheet, measures.csv."]
            * bool(left_out)
        ),
        *(f"{_MARKS[flag]} {text}" for flag, text in measures["flags"].items()),
    ]
    lines = [simpleSplit(each, lettering.font(), 8, WIDTH - 20) for each in paragraphs]
    height = 30 + sum(10.5 * len(each) + 3 for each in lines)

    def draw(sheet: Sheet) -> None:
        sheet.box(0, 0, WIDTH, height, PAPER)
        sheet.text(10, 17, "How far to trust this", 10, bold=True)
        y = 31.0
        for paragraph in lines:
            for line in paragraph:
                sheet.text(10, y, line, 8)
                y += 10.5
            y += 3

    return Block(height, draw)
