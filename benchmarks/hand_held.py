"""What a shake and a zoom cost: each clip as it was filmed, and as a hand-held camera would have filmed it.

python benchmarks/hand_held.py FOLDER...

A clip is a folder with cam1.mp4, options.json and truth.json.
"""

import json
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from limbwise import Result, estimate
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import rotation_by
from limbwise.media import open_media
from limbwise.training.recorder import recorder

SCORES = ("aligned_mm", "rooted_mm")
SWAY_DEG, TREMOR_DEG, ZOOMS = 0.8, 0.15, (1.06, 1.3)


def write_shaken(video: Path, camera: Camera, output: Path) -> None:
    source, random = open_media(video), np.random.default_rng(0)
    count, rate = len(source.time_s), round(1 / np.median(np.diff(source.time_s)))
    sway, tremor = (gaussian_filter1d(random.normal(size=(count, 3)), width_s * rate, 0) for width_s in (0.4, 0.03))
    turns = rotation_by(np.radians(SWAY_DEG * sway / sway.std() + TREMOR_DEG * tremor / tremor.std()))
    zooms = np.interp(np.cos(np.linspace(np.pi, 0, count)), (-1, 1), ZOOMS)
    with recorder(output, source.size, rate) as record:
        for frame, picture in source.read(range(count)):
            shaken = Camera(source.size, zooms[frame] * camera.focal_px, turns[frame])
            pixels = picture.crop(camera.homography_from(shaken), source.size, cv2.BORDER_REPLICATE)
            record(pixels)


def run(video: Path, clip: Path) -> Result:
    return estimate(video, reference=clip / "truth.json", **json.loads((clip / "options.json").read_text()))


def main(folders: list[Path]) -> None:
    print("| Clip, still / hand-held |", " | ".join(SCORES), "|")
    for clip in (truth.parent for folder in folders for truth in sorted(folder.rglob("truth.json"))):
        still = run(clip / "cam1.mp4", clip)
        with tempfile.TemporaryDirectory() as scratch:
            video = Path(scratch) / "cam1.mp4"
            write_shaken(clip / "cam1.mp4", Camera.from_fields(still.views[0].camera).at_origin(), video)
            both = [each.metrics["reference"] for each in (still, run(video, clip))]
        print(
            f"| {clip.name} |",
            " | ".join("{:.1f} / {:.1f}".format(*(each[name] for each in both)) for name in SCORES),
            "|",
        )


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]])
