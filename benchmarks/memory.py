"""The peak memory of a new process, for inputs near the limits: `python benchmarks/memory.py`."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson
from PIL import Image

from example import EXAMPLE
from limbwise.limits import Limits
from limbwise.media import open_media
from speed import lines_of

VIDEO, PHOTO_SIZE, PEOPLE = EXAMPLE / "cam1.mp4", (16_288, 12_216), 450_000
CALL = "import json, sys; from limbwise.{} as call; call(**json.loads(sys.argv[1]))"
CHECK, JOB = CALL.format("inputs.request import prepare"), CALL.format("pipeline import estimate")


def inputs(folder: Path) -> Iterator[tuple[str, dict[str, Path]]]:
    yield "The bundled example", {"media": VIDEO}

    truth, rows = json.loads((EXAMPLE / "truth.json").read_text()), np.arange(Limits().max_frames)
    xyz_m, xy_px = (np.take(each, rows, 0, mode="wrap") for each in (truth["xyz_m"], truth["views"][0]["xy_px"]))
    reference = {"joints": truth["joints"], "time_s": rows / 30, "xyz_m": xyz_m, "views": [{"xy_px": xy_px}]}
    (path := folder / "reference.json").write_bytes(orjson.dumps(reference, option=orjson.OPT_SERIALIZE_NUMPY))
    yield f"A reference of {len(rows):,} frames", {"media": VIDEO, "reference": path}

    photo = Image.fromarray(next(open_media(VIDEO).read([0]))[1].whole()).resize(PHOTO_SIZE, Image.Resampling.NEAREST)
    for name, mode in (("photo.jpg", "RGB"), ("photo.png", "RGBA"), ("photo.tiff", "RGB")):
        photo.convert(mode).save(folder / name, compress_level=1)
        yield name, {"media": folder / name}

    points = np.random.default_rng(0).uniform(0, (320, 240, 1), (PEOPLE, 26, 3)).round(3).reshape(PEOPLE, -1)
    entries = [{"image_id": number % 120, "keypoints": each} for number, each in enumerate(points)]
    (path := folder / "keypoints.json").write_bytes(orjson.dumps(entries, option=orjson.OPT_SERIALIZE_NUMPY))
    yield f"COCO results with {PEOPLE:,} people", {"media": VIDEO, "keypoints": path}


def main(folder: Path) -> None:
    print("| Input | File, MB | Checking it, GB | The whole job, GB |")
    for name, fields in inputs(folder):
        calls = [CHECK] if "keypoints" in fields else [CHECK, JOB]  # Those points are noise.
        peaks_gb = [lines_of(sys.executable, "-c", each, json.dumps(fields, default=str))[2] / 1024 for each in calls]
        size_mb = max(path.stat().st_size for path in fields.values()) / 1e6
        print(f"| {name} | {size_mb:.0f} |", " | ".join(f"{each:.2f}" for each in peaks_gb), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
