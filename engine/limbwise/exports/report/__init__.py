"""The measures on one or two pages, for a clinician to hand over: key frames, numbers, and their limits."""

from pathlib import Path
from typing import Any

from limbwise.exports.footage import Footage
from limbwise.exports.report import blocks, key_frames
from limbwise.exports.report.sheet import Block, Sheet
from limbwise.measures import measures_of
from limbwise.result import Result

_MOST_PAGES, _MOST_CARDS = 2, 8


def write(result: Result, path: Path, footage: Footage) -> None:
    measures = measures_of(result)
    *activities, ranges = measures["cards"]
    pictures = blocks.pictures(key_frames.pictures(result, measures, footage))
    # Gait and jumps have a card or two each, so it is the last sets that make room.
    by_need = sorted(activities, key=lambda card: card["kind"] == "repetitions")
    for count in range(min(len(activities), _MOST_CARDS), -1, -1):
        shown = [card for card in activities if card in by_need[:count]]
        parts = [blocks.heading(result, activities), pictures, *_activities(shown, measures["gait"])]
        parts += [*blocks.ranges(ranges), blocks.limits(result, measures, len(activities) - count)]
        if len(Sheet.pages(parts)) <= _MOST_PAGES:
            break
    Sheet(path, result.views[0].name).write(parts)


def _activities(cards: list[dict[str, Any]], gait: dict[str, Any] | None) -> list[Block]:
    parts = []
    for card in cards:
        parts.append(blocks.numbers(card))
        if gait and card["title"] == gait["kind"].title():
            parts += blocks.curves(gait)
    return parts
