"""Learns the weights of the measures' error estimates, on rendered clips.

`python -m limbwise.training.measure_errors CLIPS_FOLDER MOTION_FOLDER...` renders the clips if they are not there,
which needs the `lifelike` extra. A weight is the least with which its number's estimate holds often enough.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from limbwise.arrays import Array
from limbwise.measures import measure
from limbwise.measures.estimates import WEIGHTS_PATH, weight_name, weights
from limbwise.pipeline import estimate
from limbwise.result import Result

_HOLDS = 0.93  # on these clips, which are few, so that it holds nine times in ten on others
_LARGE = 1000  # a weight whose share of an estimate no rounding hides
Errors = dict[str, Array]
"""By weight: [number, (its error, its estimate with a weight of 0, what a weight of 1 adds in quadrature)]."""


def clip_errors(result: Result, truth: Result) -> Errors:
    """Ranges count only in walks and runs, since a jump's clip leaves most joints still."""
    learned, by_weight = dict(weights()), []
    try:
        for weight in (0, _LARGE):
            weights().update(dict.fromkeys(learned, weight))
            by_weight.append(dict(_numbers(measure(result) or {})))
    finally:
        weights().update(learned)
    true = measure(truth) or {}
    found = defaultdict(list)
    want = {key: value["value"] for key, value in _numbers(true)}
    # The mesh's soles time a jump better than its joints do.
    want |= {("jumps", name, None): value for each in (truth.measures or {})["jumps"] for name, value in each.items()}
    for key, bare in by_weight[0].items():
        kind, name, _ = key
        if key in want and weight_name(name) in learned and (kind != "range" or true["gait"]):
            added = np.sqrt(by_weight[1][key]["error90"] ** 2 - bare["error90"] ** 2) / _LARGE
            found[weight_name(name)].append((abs(bare["value"] - want[key]), bare["error90"], added))
    return {name: np.array(rows) for name, rows in found.items()}


def _numbers(measures: dict[str, Any]) -> Iterator[tuple[tuple[str, str, str | None], dict[str, Any]]]:
    for card in measures["cards"]:
        for row in card["rows"]:
            known = (each for each in row["values"] if each["value"] is not None)
            yield from (((card["kind"], row["name"], each["side"]), each) for each in known)


def pooled(clips: list[Errors]) -> Errors:
    names = dict.fromkeys(name for clip in clips for name in clip)
    return {name: np.vstack([clip[name] for clip in clips if name in clip]) for name in names}


def weights_for(errors: Errors) -> dict[str, float]:
    """None is under the fit's typical error, however much of that the rest of the estimate would cover."""
    found = {}
    for name, rows in errors.items():
        error, bare, added = rows[rows[:, 2] > 0].T
        needed = np.sqrt((error**2 - bare**2).clip(0)) / added
        weight = np.quantile(needed, _HOLDS)
        found[name] = float(f"{max(weight, np.median(error / added)):.3g}")
    return found


def errors_in(folder: Path) -> dict[str, Errors]:
    """By clip. Each one's result is kept beside it; delete `result.json` once the fit has changed."""
    found = {}
    for clip in sorted(folder.iterdir()):
        if not (clip / "result.json").exists():
            estimate(clip / "cam1.mp4", **json.loads((clip / "options.json").read_text())).save(clip / "result.json")
        result, truth = (Result.from_json((clip / name).read_bytes()) for name in ("result.json", "truth.json"))
        found[clip.name] = clip_errors(result, truth)
    return found


def learn_measure_errors(folder: Path) -> None:
    WEIGHTS_PATH.write_text(json.dumps(weights_for(pooled([*errors_in(folder).values()])), indent=1) + "\n")
    weights.cache_clear()


if __name__ == "__main__":
    from limbwise.training.measured_clips import render_measured_clips
    from limbwise.training.mocap.files import motion_files
    from limbwise.training.mocap.library import MotionLibrary

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--amc-hz", type=float, default=30)
    arguments = parser.parse_args()
    if not arguments.clips.exists():
        files = [file for folder in arguments.folders for file in motion_files(folder)]
        render_measured_clips(arguments.clips, MotionLibrary.load(files, arguments.amc_hz))
    learn_measure_errors(arguments.clips)
