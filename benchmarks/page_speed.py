"""The page on a clip, and on that clip looped to 18,000 frames: `python benchmarks/page_speed.py CLIP`.

The long result and footage take the place of the job's own in the data folder, so the real server delivers them.
"""

import json
import sys
import time
from typing import Any

import numpy as np
from playwright.sync_api import Page

from fixtures import laptop_tab, loop_video, served
from limbwise_service.client import Client

LONG_FRAMES = 18_000

# Jumps about the clip. Gives for each jump the milliseconds in the page's handlers, until the 3D view has been drawn,
# and until the footage shows that frame. Then it plays, and counts the frames that the 3D view draws.
SCRUB = """async () => {
  const scrubber = document.querySelector("[type=range]");
  const stages = [".scene", ".footage"].map((panel) => document.querySelector(`${panel} .stage`));
  const shows = async (stage) => {
    while (stage.dataset.row !== scrubber.value) await new Promise(requestAnimationFrame);
    return performance.now();
  };
  const jumps = [];
  for (let jump = 1; jump <= 60; jump++) {
    const start = performance.now();
    scrubber.value = Math.round(((jump * 0.618) % 1) * scrubber.max);
    scrubber.dispatchEvent(new Event("input"));
    jumps.push([performance.now(), ...(await Promise.all(stages.map(shows)))].map((end) => end - start));
  }
  let drawn = 0;
  new MutationObserver(() => drawn++).observe(stages[0], { attributes: true });
  document.querySelector("[aria-label=Play]").click();
  await new Promise((resolve) => setTimeout(resolve, 4000));
  return [jumps, drawn / 4];
}"""


def looped(value: Any, frames: int, loops: int) -> Any:
    """A result in which every list with an entry for each frame is repeated."""
    if isinstance(value, dict):
        return {key: looped(item, frames, loops) for key, item in value.items()}
    if isinstance(value, list):
        return value * loops if len(value) == frames else [looped(item, frames, loops) for item in value]
    return value


def measure(tab: Page, address: str) -> dict[str, float]:
    tab.goto("about:blank")
    start_s = time.perf_counter()
    tab.goto(address)
    tab.wait_for_selector(".scene [data-row]")
    figures = {"Opens (s)": time.perf_counter() - start_s}
    tab.wait_for_function("() => document.querySelector('video')?.readyState >= 2")
    figures["Footage is there (s)"] = time.perf_counter() - start_s
    jumps_ms, fps = tab.evaluate(SCRUB)
    names = ("A jump: plots (ms)", "A jump: 3D view (ms)", "A jump: footage (ms)")
    return figures | dict(zip(names, np.median(jumps_ms, axis=0), strict=True)) | {"Playing (frames/s)": fps}


def main(clip: str) -> None:
    with served() as (url, folder), Client(url) as client, laptop_tab() as tab:
        job_id = client.submit(clip).id
        result, footage = client.wait(job_id), folder / "short.mp4"
        client.export(job_id, "footage.mp4", footage)
        address = f"{url}/#/jobs/{job_id}"
        measure(tab, address)  # warms the browser's caches
        short = measure(tab, address)

        stored = {path.read_bytes(): path for path in (folder / "jobs").rglob("*") if path.is_file()}
        document = tab.request.get(f"{url}/v1/jobs/{job_id}/result").body()
        frames, long_footage = len(result.time_s), stored[footage.read_bytes()]
        loops = -(-LONG_FRAMES // frames)
        time_s = np.arange(frames * loops) * np.ptp(result.time_s) / (frames - 1)
        long_result = looped(json.loads(document), frames, loops) | {"time_s": time_s.tolist()}
        stored[document].write_text(json.dumps(long_result, separators=(",", ":")))
        loop_video(footage, long_footage, loops)
        long = measure(tab, address)
        print(
            f"Result {stored[document].stat().st_size / 1e6:.0f} MB, footage {long_footage.stat().st_size / 1e6:.0f} MB"
        )
    print(f"| | {frames} frames | {frames * loops:,} frames |\n|---|---|---|")
    for name in short:
        print(f"| {name} | {short[name]:.1f} | {long[name]:.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
