"""Loading the networks, the model and the compiled kernels before the first job needs them."""

from pathlib import Path

from limbwise import estimate
from limbwise.evidence.weights import SHA256, WeightSettings


def weights_on_disk() -> bool:
    return all((WeightSettings().model_dir / name).is_file() for name in SHA256)


def warm_up(example: Path) -> None:
    """Run the default method on a few frames. The weights are fetched only once a user's job wants them."""
    detector = weights_on_disk()
    pose = None if detector else example.with_name("initial_pose.json")
    estimate(example, initial_pose=pose, detector=detector, renderer="cpu", end_s=0.1)


def egl_device_name() -> str:
    """Loads GL, so call it in a process apart. Raises `LimbwiseError` where this machine cannot render."""
    from limbwise.scoring.gl import device_name

    return device_name()
