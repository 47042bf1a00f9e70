"""Gap filling and corrections: `python benchmarks/corrections.py gaps|corrections|somersault CLIP...`.

`gaps` blanks the network's keypoints in each clip's briskest second. `corrections` places the true limb joints on the
worst frame of the worst half second. `somersault` takes that one clip. Errors are of the limb joints, in % of height.
"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from limbwise import Result, estimate
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS, NECK, PELVIS
from limbwise.methods import carrying, corrections, subject
from limbwise.tracking.keyframes import Keyframe

LIMBS = [JOINTS[joint] for joint in LIMB_JOINTS]
MARGIN_S = 0.1  # of keypoints that stay at either end of a clip
# Model-labelled: the head, and then right and left shoulder, elbow, wrist, hip, knee and ankle.
SOMERSAULT = {
    170: [708, 196, 692, 172, 695, 174, 655, 200, 658, 202, 605, 230, 608, 232,
          632, 140, 635, 142, 612, 198, 615, 200, 568, 214, 571, 216],
    176: [626, 229, 658, 218, 661, 220, 665, 185, 668, 187, 670, 145, 673, 147,
          712, 188, 715, 190, 650, 172, 653, 174, 683, 135, 686, 137],
    182: [675, 216, 683, 252, 680, 245, 705, 275, 702, 228, 700, 250, 712, 200,
          712, 305, 708, 308, 780, 281, 775, 300, 825, 315, 808, 330],
}  # fmt: skip


class Clip:
    def __init__(self, folder: Path) -> None:
        self.name, self._video = folder.name, next(folder.glob("cam1.m*"))
        self._options = json.loads((folder / "options.json").read_text())
        self.truth, self.cpu_s = json.loads((folder / "truth.json").read_text()), 0.0

    def run(self, poses: list[dict] | None = None) -> Result:
        started_s = time.process_time()
        result = estimate(self._video, initial_pose=poses, **self._options)
        self.cpu_s = time.process_time() - started_s
        return result

    @property
    def true_px(self) -> np.ndarray:
        return np.array(self.truth["views"][0]["xy_px"], float)[:, [self.truth["joints"].index(each) for each in LIMBS]]

    def errors(self, result: Result) -> np.ndarray:
        """[frame]. As in `e2d_pct`, a joint counts 100 at most."""
        distances_px = np.linalg.norm(result.views[0].xy_px[:, LIMB_JOINTS] - self.true_px, axis=-1)
        heights_px = np.array(self.truth["views"][0]["height_px"], float)[:, None]
        return 100 * np.minimum(distances_px / heights_px, 1).mean(1)

    def count(self, seconds: float) -> int:
        return round(seconds / np.diff(self.truth["time_s"]).mean())


def highest(values: np.ndarray, length: int, margin: int = 0) -> slice:
    sums = np.convolve(np.nan_to_num(values), np.ones(length), "valid")
    first = margin + int(sums[margin : len(sums) - margin].argmax())
    return slice(first, first + length)


def gaps(clip: Clip) -> dict[str, float]:
    speeds = np.linalg.norm(np.diff(clip.true_px, axis=0), axis=-1).mean(1)
    gap, person_of = highest(speeds, clip.count(1), clip.count(MARGIN_S)), subject.person_of

    def blanked(view: int, recording: object, keyframes: list[Keyframe], *rest: object) -> object:
        kept = [Keyframe.unseen(each.frame) if gap.start <= each.frame < gap.stop else each for each in keyframes]
        return person_of(
            view, recording, kept if np.isfinite([each.height_px for each in kept]).any() else keyframes, *rest
        )

    with patch.object(subject, "person_of", blanked):
        with patch.object(corrections, "_gaps", lambda *_: []):
            bridged, plain_s = np.nanmean(clip.errors(clip.run())[gap]), clip.cpu_s
        return {"bridged": bridged, "followed": np.nanmean(clip.errors(clip.run())[gap]), "cpu_s": clip.cpu_s - plain_s}


def corrected(clip: Clip) -> dict[str, float]:
    before, plain_s = clip.errors(clip.run()), clip.cpu_s
    half, whole = (highest(before, clip.count(seconds)) for seconds in (0.5, 1))
    frame = half.start + int(np.nanargmax(before[half]))
    poses = [{"frame": frame, "exact": True, "xy_px": dict(zip(LIMBS, clip.true_px[frame].tolist(), strict=True))}]
    with patch.object(carrying, "SETTINGS", replace(carrying.SETTINGS, outline_least_shift=np.inf)):
        unaided = clip.errors(clip.run(poses))
    after = clip.errors(clip.run(poses))
    cells = {
        "clip": before, "0.5 s": before[half], "without AMDMC": unaided[half], "corrected": after[half],
        "1 s": before[whole], "1 s corrected": after[whole],
    }  # fmt: skip
    return {name: np.nanmean(errors) for name, errors in cells.items()} | {"cpu_s": clip.cpu_s - plain_s}


def somersault(clip: Clip) -> dict[str, float]:
    """How far the pelvis gets above the neck: 90 degrees is upside down."""
    names = ["head", *(f"{side}_{name[5:]}" for name in LIMBS[::2] for side in ("right", "left"))]
    poses = [
        {"frame": frame, "exact": True, "xy_px": dict(zip(names, np.reshape(points, (-1, 2)).tolist(), strict=True))}
        for frame, points in SOMERSAULT.items()
    ]
    cells = {}
    for name, result in (("no correction", clip.run()), ("three", clip.run(poses))):
        trunks_m = (result.xyz_m[:, PELVIS] - result.xyz_m[:, NECK])[160:186]
        cells[name] = np.degrees(np.arcsin(np.nanmax(trunks_m @ result.up / np.linalg.norm(trunks_m, axis=1))))
    return cells


def main(measure: Callable[[Clip], dict[str, float]], folders: list[Path]) -> None:
    rows = []
    for clip in map(Clip, folders):
        rows.append(measure(clip))
        print(f"{clip.name}:", ", ".join(f"{name} {value:.1f}" for name, value in rows[-1].items()), flush=True)
    print("Mean:", ", ".join(f"{name} {np.mean([row[name] for row in rows]):.1f}" for name in rows[0]))


if __name__ == "__main__":
    main({"gaps": gaps, "corrections": corrected, "somersault": somersault}[sys.argv[1]], [*map(Path, sys.argv[2:])])
