"""Each angle against marker-based inverse kinematics: `python benchmarks/angles.py CLIPS_FOLDER`.

A clip's `truth.json` holds `coordinates_deg` under OpenSim's names. Cells are bias / mean absolute error / the share
of frames within `angles90_deg`, with left and right pooled.
"""

import json
import sys
from pathlib import Path

import numpy as np

from limbwise import estimate

# Our angle, its coordinate, and the sign between them.
TRUNK = (
    ("pelvis_tilt", "pelvis_tilt", -1), ("pelvis_obliquity", "pelvis_list", 1),
    ("lumbar_flexion", "lumbar_extension", -1), ("lumbar_bending", "lumbar_bending", 1),
    ("lumbar_rotation", "lumbar_rotation", 1),
)  # fmt: skip
LEG = {name: name for name in ("hip_flexion", "hip_adduction", "hip_rotation")}
LEG |= {"knee_flexion": "knee_angle", "ankle_dorsiflexion": "ankle_angle"}


def measure(clip: Path) -> dict[str, str]:
    true = json.loads((clip / "truth.json").read_text())["coordinates_deg"]
    result = estimate(next(clip.glob("cam1.*")), **json.loads((clip / "options.json").read_text()))
    groups = {row[0]: [row] for row in TRUNK} | {
        angle: [(f"{side}_{angle}", f"{coordinate}_{side[0]}", 1) for side in ("left", "right")]
        for angle, coordinate in LEG.items()
    }
    cells = {}
    for name, rows in groups.items():
        errors = np.ravel(
            [result.angles_deg[ours] - sign * np.array(true[theirs], float) for ours, theirs, sign in rows]
        )
        within = (np.abs(errors) <= np.ravel([result.angles90_deg[ours] for ours, *_ in rows]))[np.isfinite(errors)]
        cells[name] = f"{np.nanmean(errors):+.1f} / {np.nanmean(np.abs(errors)):.1f} / {100 * within.mean():.0f}%"
    return cells


if __name__ == "__main__":
    clips = {truth.parent.name: measure(truth.parent) for truth in sorted(Path(sys.argv[1]).rglob("truth.json"))}
    print("| Angle |", " | ".join(clips), "|")
    for angle in next(iter(clips.values())):
        print(f"| `{angle}` |", " | ".join(cells[angle] for cells in clips.values()), "|")
