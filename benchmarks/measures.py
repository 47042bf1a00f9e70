"""The figures of docs/measures.md: `python benchmarks/measures.py PART PATH`.

clips FOLDER      clips whose `truth.json` has `measures`, or a fact about the repetitions
events FOLDER     `walks.npz` with ten markers a walk, and `events.csv` from force plates and labels
sets FILE         UI-PRMD's repetitions as skin markers in an .npz, joined into sets
absent FOLDER     `motion.npz` and `clips.csv`: what is found in takes that are described as something else
errors FOLDER     the clips that `python -m limbwise.training.measure_errors` renders
time VIDEO        the share of a job on that video, repeated to ten minutes
"""

import csv
import json
import re
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from limbwise import Result, estimate
from limbwise.body import skeleton as sk
from limbwise.geometry.rotations import rotation_by
from limbwise.measures import measure
from limbwise.measures.estimates import SIDES
from limbwise.measures.steps import Legs, find_bouts
from limbwise.resampling import interpolate
from limbwise.training.known_motion import captured_result
from limbwise.training.measure_errors import errors_in, pooled, weights_for
from limbwise.training.mocap.skin_markers import marker_take

RATE_HZ, SAME_EVENT_S, FOLDS = 30, 0.1, 4


def gait_errors(got: dict, want: dict) -> dict[str, float]:
    """What is absent counts as 0."""
    rates = {"speed_pct": "speed_m_s", "cadence_pct": "cadence_steps_min"}
    errors = {name: 100 * abs((got.get(key) or 0) / want[key] - 1) for name, key in rates.items() if key in want}
    steps = [
        abs((got.get("step_length_m", {}).get(side) or 0) - m) for side, m in want.get("step_length_m", {}).items() if m
    ]
    return errors | ({"step_mm": 1e3 * np.mean(steps)} if steps else {})


def clips(folder: Path) -> None:
    for path in sorted(folder.rglob("truth.json")):
        truth, options = (json.loads(path.with_name(name).read_text()) for name in ("truth.json", "options.json"))
        want = truth.get("measures", {})
        want |= {fact["measure"]: fact["low"] for fact in truth.get("facts", []) if fact["measure"] == "repetitions"}
        if not want:
            continue
        got = estimate(next(path.parent.glob("cam1.*")), **options).measures
        scores = gait_errors(got["gait"] or {}, want)
        if "jump_height_m" in want:
            scores["jump_mm"] = 1e3 * abs(
                max((jump["height_m"] for jump in got["jumps"]), default=0) - want["jump_height_m"]
            )
        scores["miscounted"] = (
            abs(len(got["jumps"]) - ("jump_height_m" in want))
            + abs(len(got["repetitions"]) - want.get("repetitions", 0))
            + (bool(got["gait"]) != ("speed_m_s" in want))
        )
        print(path.parent.relative_to(folder), *(f"{name} {value:.1f}" for name, value in scores.items()))


def marker_events(markers_m: np.ndarray, rate_hz: float) -> list[tuple[str, str, float]]:
    """Of left and right ASIS, knee, ankle, heel and toe, with Z up."""
    known = np.isfinite(markers_m).all((1, 2))
    known_s = np.flatnonzero(known) / rate_hz
    time_s = np.arange(known_s[0], known_s[-1] + 1e-9, 1 / RATE_HZ)
    xyz_m = interpolate(time_s, known_s, markers_m[known][..., [1, 2, 0]])
    height_m = (xyz_m[:, :2, 1].mean() - xyz_m[:, 6:, 1].min()) / 0.55
    return [
        (SIDES[side], kind, time_s[0] + place / RATE_HZ)
        for bout in find_bouts(Legs(xyz_m[:, :2], xyz_m[:, 6:8], xyz_m[:, 8:], RATE_HZ, height_m))
        for kind, places in (("off", bout.offs), ("strike", bout.strikes))
        for side, place in zip(bout.sides, places, strict=True)
        if np.isfinite(place)
    ]


def events(folder: Path) -> None:
    walks, rows = np.load(folder / "walks.npz"), list(csv.DictReader((folder / "events.csv").read_text().splitlines()))
    errors_ms = defaultdict(list)
    for walk in dict.fromkeys(row["walk"] for row in rows):
        got, own = marker_events(walks[walk], walks[f"{walk}_hz"]), [row for row in rows if row["walk"] == walk]
        apart_s = np.array(
            [
                [
                    at_s - float(row["t_s"]) if (side, kind) == (row["side"], row["event"]) else np.inf
                    for side, kind, at_s in got
                ]
                for row in own
            ]
        )
        for row, error_s in zip(own, np.abs(apart_s).min(1), strict=True):
            for group in ("all", row["event"], walk) if row["source"] == "plate" else ():
                errors_ms[group].append(1e3 * error_s)
        labelled_s = [float(row["t_s"]) for row in own if row["source"] == "label"]
        unmatched = (
            event for event, error_s in zip(got, np.abs(apart_s).min(0), strict=True) if error_s > SAME_EVENT_S
        )
        extra = [
            f"{side} {kind} {at_s:.2f}"
            for side, kind, at_s in unmatched
            if labelled_s and min(labelled_s) < at_s < max(labelled_s)
        ]
        print(f"{walk}: missed {(np.abs(apart_s).min(1) > SAME_EVENT_S).sum()} of {len(own)}; with no label: {extra}")
    print(*(f"{group}: {np.mean(each):.1f} ms over {len(each)}" for group, each in errors_ms.items()), sep="\n")


def joined(repetitions: list[np.ndarray], random: np.random.Generator | None = None) -> np.ndarray:
    """Each on the same spot, blended into the next in 0.2 s. With `random`, half have a pause of up to 4 s instead."""
    parts = []
    for joints_m in repetitions:
        x_m, _, z_m = joints_m[0, sk.LEFT_HIP] - joints_m[0, sk.RIGHT_HIP]
        joints_m = joints_m @ rotation_by([0, np.arctan2(z_m, x_m), 0]).T
        joints_m = joints_m - joints_m[0, sk.ANKLES].mean(0) * (1, 0, 1)
        if parts:
            frames = 8 + (random.integers(4 * RATE_HZ) * random.integers(2) if random else 0)
            parts.append(np.linspace(parts[-1][-1], joints_m[0], frames)[1:-1])
        parts.append(joints_m)
    return np.concatenate(parts)


def rehab_sets(path: Path) -> Iterator[tuple[str, str, int, np.ndarray]]:
    """Each set's kind, name, count and joints. Repetitions that lack a marker are left out."""
    archive, random, groups = np.load(path), np.random.default_rng(1), defaultdict(dict)
    for name in (name for name in archive if name != "names"):
        take = marker_take([*archive["names"]], archive[name].astype(float), "mm", RATE_HZ).standardised(np.eye(3)[2])
        if np.isfinite(take.joints).all():
            groups[name[:7]][name] = take.joints
    correct = {
        group: [each for name, each in own.items() if name.endswith("_correct")] for group, own in groups.items()
    }
    for group, own in groups.items():
        shuffled = [[*own.values()][place] for place in random.permutation(len(own))]
        in_turn = [each[:, sk.MIRRORED] * (-1, 1, 1) if place % 2 else each for place, each in enumerate(own.values())]
        kinds = {
            "correct": (correct[group], None),
            "with bad form and pauses": (shuffled, random),
            "and sides in turn": (in_turn, random),
        }
        yield from (
            (kind, group, len(parts), joined(parts, pauses))
            for kind, (parts, pauses) in kinds.items()
            if len(parts) > 1
        )
    for subject in sorted({group[4:] for group in groups}) * 4:
        chosen = random.choice(
            [group for group, own in correct.items() if group.endswith(subject) and len(own) > 1], 3, False
        )
        parts = [each for group in chosen for each in correct[group]]
        yield "three exercises in a row", " ".join(chosen), len(parts), joined(parts, random)


def captured(joints_m: np.ndarray) -> dict:
    return measure(captured_result(np.arange(len(joints_m)) / RATE_HZ, joints_m))


def sets(path: Path) -> None:
    exact = defaultdict(list)
    for kind, name, count, joints_m in rehab_sets(path):
        got = captured(joints_m)
        if not (right := len(got["repetitions"]) == count and not got["gait"] and not got["jumps"]):
            print(f"{name}, {kind}: {len(got['repetitions'])} for {count}")
        for group in (kind, "all"):
            exact[group].append(right)
    print(*(f"{kind}: {sum(each)} of {len(each)}, {np.mean(each):.1%}" for kind, each in exact.items()), sep="\n")


def absent(folder: Path) -> None:
    groups = {
        "dance": "dance",
        "jump": "^(forward |high )?jump$",
        "walk or run": "^(slow |brisk |normal )?(walk|run)(/|,| turn|$)(?!.*leap)",
    }
    archive, counts = np.load(folder / "motion.npz"), defaultdict(Counter)
    for row in csv.DictReader((folder / "clips.csv").read_text().splitlines()):
        if group := next((name for name, words in groups.items() if re.search(words, row["description"], re.I)), None):
            got = captured(archive[row["clip"]] / 1e3)
            counts[group].update(["takes", *(name for name in ("gait", "repetitions", "jumps") if got[name])])
    print(*(f"{group}: {dict(each)}" for group, each in counts.items()), sep="\n")


def errors(folder: Path) -> None:
    """Each clip is judged with weights that were learned without it."""
    by_clip, held = errors_in(folder), defaultdict(list)
    for fold in range(FOLDS):
        judged = [*by_clip][fold::FOLDS]
        weights = weights_for(pooled([each for name, each in by_clip.items() if name not in judged]))
        for name, rows in pooled([by_clip[name] for name in judged]).items():
            held[name] += zip(rows[:, 0], np.hypot(rows[:, 1], weights[name] * rows[:, 2]), strict=True)
    held["all of gait"] = [
        row for name, rows in held.items() for row in rows if name not in ("range", "height_m", "flight_time_s")
    ]
    for name, rows in held.items():
        error, bound = np.transpose(rows)
        print(
            f"{name}: median error {np.median(error):.3g}, median error90 {np.median(bound):.3g},",
            f"held {np.mean(error <= bound):.0%} of {len(rows)}",
        )
    found, scores = defaultdict(Counter), defaultdict(list)
    for clip in sorted(folder.iterdir()):
        result, truth = (Result.from_json((clip / name).read_bytes()) for name in ("result.json", "truth.json"))
        got, kind = measure(result), clip.name[:-2]
        found[kind][
            ", ".join(card["title"] + " on a treadmill" * ("treadmill" in card["detail"]) for card in got["cards"][:-1])
        ] += 1
        if got["gait"] and (want := measure(truth)["gait"]):
            path_m = result.xyz_m[-1, sk.PELVIS] - result.xyz_m[0, sk.PELVIS]
            way = (" across" if abs(path_m[0]) > abs(path_m[2]) else " in depth") * (kind == "walk")
            scores[kind + way].append([*gait_errors(got["gait"], want).values()])
    print(*(f"{kind}: {dict(each)}" for kind, each in found.items()), sep="\n")
    for kind, rows in scores.items():
        print(f"{kind}, {len(rows)} clips: median speed_pct, cadence_pct and step_mm", np.median(rows, 0).round(1))


def job_share(video: Path) -> None:
    from speed import make_input

    with tempfile.TemporaryDirectory() as folder:
        media, start_s = make_input("ten-minutes", video, video, Path(folder)), time.process_time()
        result = estimate(media)
    job_s, start_s = time.process_time() - start_s, time.process_time()
    measure(result)
    own_s = time.process_time() - start_s
    print(
        f"{own_s:.2f} of {job_s:.0f} CPU seconds, {own_s / job_s:.2%},",
        f"for {len(result.measures['repetitions'])} repetitions",
    )


if __name__ == "__main__":
    parts = {"clips": clips, "events": events, "sets": sets, "absent": absent, "errors": errors, "time": job_share}
    if len(sys.argv) != 3 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    with threadpool_limits(1):
        parts[sys.argv[1]](Path(sys.argv[2]))
