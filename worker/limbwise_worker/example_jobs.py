"""Tiny jobs on the bundled example. They load what the first job will need, and show that jobs can run here."""

import tempfile
from pathlib import Path

from limbwise import estimate
from limbwise.detection.weights import SHA256, WeightSettings


def weights_on_disk() -> bool:
    return all((WeightSettings().model_dir / name).is_file() for name in SHA256)


def warm_up(example: Path) -> None:
    """What can be shared across a fork. Only a user's job may fetch the weights."""
    run_renderer(example, "cpu")
    if weights_on_disk():
        run_detector(example)


def run_renderer(example: Path, renderer: str) -> None:
    """AMDMC on one frame. With egl it also draws the body, as an overlay does, and so loads GL."""
    pose = example.with_name("initial_pose.json")
    result = estimate(
        example, initial_pose=pose, method="amdmc", detector=False, renderer=renderer, iterations=2, end_s=0
    )
    if renderer == "egl":
        with tempfile.TemporaryDirectory() as folder:
            result.save(Path(folder, "overlay.jpg"), media=example, body=True)


def run_detector(example: Path) -> None:
    """The default method on a few frames."""
    estimate(example, renderer="cpu", end_s=0.1)


def egl_device_name() -> str:
    """Loads GL, so call it in a subprocess. Raises `LimbwiseError` where this machine cannot render."""
    from limbwise.gl import device_name

    return device_name()
