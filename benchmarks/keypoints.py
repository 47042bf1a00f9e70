"""`auto` on another network's keypoints: `python benchmarks/keypoints.py CLIPS_FOLDER`.

The keypoints are the true limb joints as COCO-17 with no face, with noise of 0.5% of body height along each axis.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from limbwise import estimate
from limbwise.inputs.keypoint_sets import COCO_17

NOISE_HEIGHTS = 0.005


def write_keypoints(path: Path, truth: dict, view: int, random: np.random.Generator) -> Path:
    true_px, height_px = (np.array(truth["views"][view][key], float) for key in ("xy_px", "height_px"))
    points = np.zeros((len(true_px), len(COCO_17), 3))
    points[:, 5:, :2], points[:, 5:, 2] = true_px[:, [truth["joints"].index(name) for name in COCO_17[5:]]], 1
    points[:, 5:, :2] += random.normal(0, NOISE_HEIGHTS * height_px[:, None, None], points[:, 5:, :2].shape)
    entries = [{"image_id": frame, "keypoints": each.ravel().tolist()} for frame, each in enumerate(points)]
    path.write_text(json.dumps(entries))
    return path


def main(folder: Path, scratch: Path) -> None:
    random = np.random.default_rng(0)
    for reference in sorted(folder.rglob("truth.json")):
        clip, truth = reference.parent, json.loads(reference.read_text())
        media, options = sorted(clip.glob("cam?.mp4")), json.loads((clip / "options.json").read_text())
        files = [write_keypoints(scratch / f"{path.stem}.json", truth, view, random) for view, path in enumerate(media)]
        lone = estimate(media[0], keypoints=files[0], reference=truth, **options).metrics["reference"]
        print(f"{clip.name}: one camera, aligned_mm {lone['aligned_mm']:.1f}")
        if len(media) > 1:
            result = estimate(media, keypoints=files, calibration=clip / "cameras.toml", reference=truth, **options)
            print(f"{clip.name}: {len(media)} cameras, world_mm {result.metrics['reference']['world_mm']:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
