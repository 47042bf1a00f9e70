"""The demo: a bundled walk, sent through the API as any client would. With no weights, the samplers' example."""

import json
from pathlib import Path
from typing import Any

from limbwise_service.cli.display import printable, progress_bar, summary
from limbwise_service.client import Client, ServiceError

DEMO = Path(__file__).parents[1] / "demo"
EXAMPLE = Path(__file__).parents[1] / "example"
EXAMPLE_MEDIA = EXAMPLE / "cam1.mp4"
EXAMPLE_FIELDS: dict[str, Any] = {
    "background": EXAMPLE / "cam1_background.jpg",
    "initial_pose": EXAMPLE / "initial_pose.json",
    "reference": EXAMPLE / "truth.json",
}
_SAMPLERS = {"method": "amdmc", "detector": False, "stride": 4}


def run_demo(url: str, key: str | None) -> None:
    print("Running the demo, a walk. The first job fetches the detector's weights and compiles kernels.", flush=True)
    with Client(url, key) as client:
        job_id = client.submit(DEMO / "walk.mp4", options=DEMO / "options.json", reference=DEMO / "truth.json").id
        try:
            _show(client, job_id)
        except ServiceError as error:
            if error.code != "weights_unavailable":
                raise
            client.delete(job_id)
            print(printable(error.detail))
            print("So the demo falls back to the samplers, on another clip. They are far less accurate.", flush=True)
            options = json.loads((EXAMPLE / "options.json").read_bytes()) | _SAMPLERS
            job_id = client.submit(EXAMPLE_MEDIA, options=options, **EXAMPLE_FIELDS).id
            _show(client, job_id)
    print(f"See it move: {url}/#/jobs/{job_id}")


def _show(client: Client, job_id: str) -> None:
    with progress_bar() as show:
        result = client.wait(job_id, lambda job: job.progress.report_to(show))
    print(summary(result))
