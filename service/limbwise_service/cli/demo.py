"""The bundled example, sent through the API as any client would."""

import json
from pathlib import Path
from typing import Any

from limbwise_service.cli.display import progress_bar, summary
from limbwise_service.client import Client

EXAMPLE = Path(__file__).parents[1] / "example"
EXAMPLE_MEDIA = EXAMPLE / "cam1.mp4"
EXAMPLE_FIELDS: dict[str, Any] = {
    "background": EXAMPLE / "cam1_background.jpg",
    "initial_pose": EXAMPLE / "initial_pose.json",
    "reference": EXAMPLE / "truth.json",
}


def example_options() -> dict[str, object]:
    """Without the detector, so that nothing is downloaded."""
    return json.loads((EXAMPLE / "options.json").read_bytes()) | {"method": "amdmc", "detector": False, "stride": 4}


def run_demo(url: str, key: str | None) -> None:
    print("Running the example. The first job after an install also compiles the scorer.", flush=True)
    with Client(url, key) as client, progress_bar() as show:
        job = client.submit(EXAMPLE_MEDIA, options=example_options(), **EXAMPLE_FIELDS)
        result = client.wait(job.id, lambda job: job.progress.report_to(show))
    print(summary(result))
    print(f"See it move: {url}/#/jobs/{job.id}")
