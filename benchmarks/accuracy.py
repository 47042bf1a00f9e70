"""The default method against the truth, over the limb joints.

    python benchmarks/accuracy.py [--views N] [--peer MEDIAPIPE_PYTHON] FOLDER...

A clip is a folder with cam1.mp4, options.json and a truth.json of every frame. Several views need cameras.toml too.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np

from limbwise import Result, estimate
from limbwise.arrays import Array
from limbwise.body.skeleton import HIPS, JOINTS, LIMB_JOINTS, SHOULDERS, markers
from limbwise.geometry.procrustes import best_rotation
from limbwise.inputs.reference import Reference, read_reference
from limbwise.limits import Limits
from limbwise.metrics.reference import compare
from speed import PEER

Scores = dict[str, float]


def rooted_errors_m(got_m: Array, true_m: Array, roots: list[int], joints: list[int]) -> tuple[Array, Array]:
    """[frame, joint] from the roots' middle, after one rotation for the clip; and that rotation."""
    got_m, true_m = (each[:, joints] - each[:, roots].mean(1, keepdims=True) for each in (got_m, true_m))
    turn = best_rotation(got_m.reshape(-1, 3), true_m.reshape(-1, 3))
    return np.linalg.norm(got_m @ turn - true_m, axis=-1), turn


def knees_deg(xyz_m: Array) -> Array:
    thighs, shins = np.diff([xyz_m[:, markers(name)] for name in ("hip", "knee", "ankle")], axis=0)
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(thighs, shins), axis=-1), np.vecdot(thighs, shins)))


def scores_of(result: Result, reference: Reference) -> Scores:
    rows = np.isfinite(result.xyz_m[:, LIMB_JOINTS] + reference.xyz_m[:, LIMB_JOINTS]).all((1, 2))
    got_m, true_m, radii_m = result.xyz_m[rows], reference.xyz_m[rows], result.radius90_m[rows][:, LIMB_JOINTS]
    errors_m, turn = rooted_errors_m(got_m, true_m, HIPS, LIMB_JOINTS)
    drift_m = got_m[:, HIPS].mean(1) @ turn - true_m[:, HIPS].mean(1)
    names = ("e2d_pct", "aligned_mm", "rooted_mm", "world_mm")
    return {name: result.metrics["reference"][name] or np.nan for name in names} | {
        "path_mm": 1e3 * np.linalg.norm(drift_m - drift_m.mean(0), axis=1).mean(),
        "arms_mm": 1e3 * rooted_errors_m(got_m, true_m, SHOULDERS, markers("shoulder", "elbow", "wrist"))[0].mean(),
        "knee_deg": np.abs(knees_deg(got_m) - knees_deg(true_m)).mean(),
        "knee_range_deg": np.abs(np.ptp(knees_deg(got_m), axis=0) - np.ptp(knees_deg(true_m), axis=0)).max(),
        "within_radius_pct": 100 * (errors_m <= radii_m).mean(),
        "radius_mm": 1e3 * radii_m.mean(),
    }


def peers_aligned_mm(peer: Path, video: Path, reference: Reference) -> float:
    """Over the frames in which it finds someone."""
    xyz_m = np.full((len(reference.time_s), len(JOINTS), 3), np.nan)
    for row, joints_m in enumerate(json.loads(subprocess.run([peer, PEER, video], capture_output=True).stdout)):
        xyz_m[row, LIMB_JOINTS] = joints_m or np.nan
    return compare(reference.time_s, xyz_m, xyz_m[..., :2], reference.height_px, reference)["aligned_mm"]


def measure(clip: Path, views: int, peer: Path | None) -> Scores:
    media, truth = sorted(clip.glob("cam[0-9].*"))[:views], clip / "truth.json"
    calibration, reference = clip / "cameras.toml" if len(media) > 1 else None, read_reference(truth, Limits())
    options = json.loads((clip / "options.json").read_text())
    scores = scores_of(estimate(media, calibration=calibration, reference=truth, **options), reference)
    return scores | ({"mediapipe_aligned_mm": peers_aligned_mm(peer, media[0], reference)} if peer else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--views", type=int, default=1)
    parser.add_argument("--peer", type=Path)
    given, rows = parser.parse_args(), dict[str, Scores]()
    for folder in given.folders:
        clips = [truth.parent for truth in sorted(folder.rglob("truth.json"))]
        own = {f"{clip.parent.name}/{clip.name}": measure(clip, given.views, given.peer) for clip in clips}
        names = list(next(iter(own.values())))
        rows |= own | {f"{folder.name}, mean": {name: np.mean([each[name] for each in own.values()]) for name in names}}
    print("| Clip |", " | ".join(names), "|")
    for clip, scores in rows.items():
        print(f"| {clip} |", " | ".join(f"{value:.1f}" for value in scores.values()), "|")


if __name__ == "__main__":
    main()
