"""CPU time of every export, and of reading frames: `python benchmarks/exports.py VIDEO`.

Data exports get the video's result, repeated to ten minutes at 30 fps. The others get the video itself.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from limbwise import Result, estimate, exports
from limbwise.measures import measure
from limbwise.media import open_media
from limbwise.media.picture import Picture

LONG_ROWS = 18_000


def cpu_s(work: Callable[[], object]) -> float:
    """The better of two runs, so that imports do not count."""
    seconds = []
    for _ in range(2):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def lengthened(result: Result) -> Result:
    rows = np.pad(np.arange(len(result.time_s)), (0, LONG_ROWS), "reflect")[:LONG_ROWS]
    long = replace(
        result,
        time_s=np.arange(LONG_ROWS) / 30,
        xyz_m=result.xyz_m[rows],
        radius90_m=result.radius90_m[rows],
        angles_deg={name: track[rows] for name, track in result.angles_deg.items()},
        angles90_deg={name: track[rows] for name, track in result.angles90_deg.items()},
        rotations={name: track[rows] for name, track in result.rotations.items()},
        contact={name: track[rows] for name, track in result.contact.items()},
        views=[
            replace(view, xy_px=view.xy_px[rows], visible=view.visible[rows], camera_path=None) for view in result.views
        ],
    )
    return replace(long, measures=measure(long))


def time_exports(video: Path, folder: Path) -> None:
    result = estimate(video)
    long = lengthened(result)
    for name in ("result.json", *(name for name, export in exports.EXPORTS.items() if not export.needs_footage)):
        seconds = cpu_s(partial(long.save, folder / name))
        print(f"{name}: {seconds:.2f} s, {(folder / name).stat().st_size / 1e6:.1f} MB")
    for name, body in (("footage.mp4", False), ("overlay.mp4", False), ("overlay.mp4", True)):
        seconds = cpu_s(partial(result.save, folder / name, media=video, body=body))
        print(f"{name}{', with the body' * body}: {1e3 * seconds / len(result.time_s):.1f} ms a frame")


def time_reading(video: Path) -> None:
    cv2.setNumThreads(0)
    source = open_media(video)
    (width, height), count = source.size, len(source.time_s)
    step_px = 0.65 * height / 256  # a crop such as the network takes of a person
    shown_from_crop = np.array([[step_px, 0, width / 2 - 128 * step_px], [0, step_px, 0.2 * height], [0, 0, 1]])

    def plainly() -> None:
        with av.open(video) as container:
            container.streams.video[0].thread_count = 1
            converter = av.video.reformatter.VideoReformatter()
            for frame in container.decode(video=0):
                pixels = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
                Picture.covering(pixels, source.size).crop(shown_from_crop, (256, 256))

    def crops(stride: int) -> None:
        for _, picture in source.read(range(0, count, stride)):
            picture.crop(shown_from_crop, (256, 256))

    plain_s = cpu_s(plainly)
    print(f"Opening: {1e3 * cpu_s(partial(open_media, video)):.0f} ms")
    print(f"Every frame to RGB with PyAV, then the crop: {1e3 * plain_s / count:.2f} ms a frame")
    for stride in (1, 4, 30):
        print(f"A crop of one frame in {stride}: {cpu_s(partial(crops, stride)) / plain_s:.2f} of that")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_exports(Path(sys.argv[1]), Path(scratch))
    time_reading(Path(sys.argv[1]))
