"""What several benchmarks need: a server of their own, a browser tab, a long video."""

import contextlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import av
from playwright.sync_api import Page, sync_playwright


@contextlib.contextmanager
def served() -> Iterator[tuple[str, Path]]:
    """Its address and its data folder."""
    with tempfile.TemporaryDirectory() as folder:
        serve = [sys.executable, "-m", "limbwise_service", "serve", "--port", "0", "--workers", "1"]
        with subprocess.Popen([*serve, "--data-dir", folder], stdout=subprocess.PIPE, text=True) as server:
            try:
                url = next(found[0] for line in server.stdout if (found := re.search(r"http://[\d.]+:\d+", line)))
                yield url, Path(folder)
            finally:
                server.terminate()


@contextlib.contextmanager
def laptop_tab(scale: float = 1) -> Iterator[Page]:
    """It asks for reduced motion, so a result opens paused."""
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader"]  # WebGL with no GPU
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        screen = {"width": 1440, "height": 900}
        tab = browser.new_page(viewport=screen, device_scale_factor=scale, reduced_motion="reduce")
        tab.set_default_timeout(300_000)
        yield tab


def loop_video(short: Path, long: Path, loops: int) -> None:
    """Without encoding it again, so the short one must have no B-frames."""
    with av.open(short) as source, av.open(long, "w", "mp4", options={"movflags": "+faststart"}) as target:
        stream, length = target.add_stream_from_template(source.streams[0]), source.streams[0].duration
        for loop in range(loops):
            source.seek(0)
            for packet in source.demux():
                if packet.size:
                    packet.pts = packet.dts = packet.pts + loop * length
                    packet.stream = stream
                    target.mux(packet)


def there_and_back(video: Path, folder: Path, loops: int) -> Path:
    """A long video at 30 fps in which nobody jumps, from the first ten seconds of a short one. Needs ffmpeg."""
    graph, turn = "trim=end=10,fps=30,split[a][b];[b]reverse[c];[a][c]concat", folder / "turn.mp4"
    flags = ["-an", "-filter_complex", graph, "-preset", "veryfast", "-bf", "0"]
    subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", video, *flags, turn], check=True)
    loop_video(turn, folder / "long.mp4", loops)
    return folder / "long.mp4"
