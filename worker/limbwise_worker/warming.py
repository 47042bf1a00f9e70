"""Loading the networks, the model and the compiled kernels before the first job needs them."""

from pathlib import Path

from limbwise import estimate
from limbwise.detection.weights import SHA256, WeightSettings


def weights_on_disk() -> bool:
    return all((WeightSettings().model_dir / name).is_file() for name in SHA256)


def warm_up(example: Path) -> None:
    """Run the default method, and AMDMC for its hard frames. Only a user's job may fetch the weights."""
    pose = example.with_name("initial_pose.json")
    estimate(example, initial_pose=pose, method="amdmc", detector=False, renderer="cpu", iterations=2, end_s=0)
    if weights_on_disk():
        estimate(example, renderer="cpu", end_s=0.1)


def egl_device_name() -> str:
    """Loads GL, so call it in a process apart. Raises `LimbwiseError` where this machine cannot render."""
    from limbwise.gl import device_name

    return device_name()
