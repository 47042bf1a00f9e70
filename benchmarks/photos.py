"""Small, tilted and cropped people beside MediaPipe: `python benchmarks/photos.py MEDIAPIPE_PYTHON CLIPS_FOLDER...`."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from limbwise import LimbwiseError, estimate
from limbwise.arrays import Array
from limbwise.body.skeleton import LIMB_JOINTS
from limbwise.detection.detector import Crop
from limbwise.inputs.request import prepare
from limbwise.media.picture import transform

PERSON_PX, EACH_CLIP = 150, 8
# The photo's side in pixels, the greatest tilt in degrees, and how far off centre the person may be, in pixels.
KINDS = (("tight", 190, 15, 10), ("tilted", 200, 120, 10), ("cropped", 150, 25, 30), ("far", 560, 20, 130))


def photos(clip: Path, random: np.random.Generator) -> Iterator[tuple[str, Array, Array]]:
    """The kind, the pixels, and the true limb joints."""
    request = prepare(clip / "cam1.mp4", reference=clip / "truth.json")
    truth = request.reference
    labelled = np.flatnonzero(np.isfinite(truth.height_px) & (truth.visible[:, LIMB_JOINTS].sum(1) > 5))
    for number, (frame, picture) in enumerate(
        request.recordings[0].source.read(np.sort(random.choice(labelled, EACH_CLIP, replace=False)))
    ):
        (kind, side_px, tilt_deg, off_px), true_px = KINDS[number % len(KINDS)], truth.xy_px[frame, LIMB_JOINTS]
        scale = truth.height_px[frame] / PERSON_PX
        x_px, y_px = true_px.mean(0) + scale * random.uniform(-off_px, off_px, 2)
        homography = Crop(x_px, y_px, side_px * scale, np.radians(random.uniform(-tilt_deg, tilt_deg))).shown_from_crop(
            side_px
        )
        yield kind, picture.crop(homography, (side_px, side_px)), transform(np.linalg.inv(homography), true_px)


def ours(path: Path) -> Array | None:
    try:
        return estimate(path).views[0].xy_px[0, LIMB_JOINTS]
    except LimbwiseError:
        return None


def main(peer_python: str, folders: list[Path]) -> None:
    random = np.random.default_rng(0)
    cases = [
        case
        for folder in folders
        for truth in sorted(folder.rglob("truth.json"))
        for case in photos(truth.parent, random)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch) / f"{number}.jpg" for number in range(len(cases))]
        for path, (_, pixels, _) in zip(paths, cases, strict=True):
            Image.fromarray(pixels).save(path, quality=85)
        peer = subprocess.run(
            [peer_python, Path(__file__).with_name("mediapipe_peer.py"), *paths], capture_output=True, check=True
        )
        answers = {"MediaPipe": json.loads(peer.stdout), "Limbwise": [ours(path) for path in paths]}
    kinds = np.array([kind for kind, _, _ in cases])
    for name, points in answers.items():
        errors = np.array(
            [
                100 if xy is None else 100 * np.minimum(np.linalg.norm(xy - true_px, axis=1) / PERSON_PX, 1).mean()
                for xy, (_, _, true_px) in zip(points, cases, strict=True)
            ]
        )
        each = ", ".join(f"{kind} {errors[kinds == kind].mean():.1f}" for kind, *_ in KINDS)
        print(
            f"{name}: E2D {errors.mean():.1f}% over {len(errors)} photos ({each}); "
            f"{100 * (errors == 100).mean():.0f}% missed; median {np.median(errors):.1f}"
        )


if __name__ == "__main__":
    main(sys.argv[1], [Path(folder) for folder in sys.argv[2:]])
