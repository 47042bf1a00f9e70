"""The one way from inputs to a result, for Python, the command line and the workers alike."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from limbwise.progress import Progress, Stages
from limbwise.saving import Result

if TYPE_CHECKING:
    from limbwise.inputs.calibration import Calibration
    from limbwise.inputs.documents import Document
    from limbwise.inputs.initial_pose import Poses
    from limbwise.inputs.request import Files, Request

# Imports wait for the first call: `--help` and the API process must not pay for decoders and compilers.


def estimate(
    media: "Files",
    *,
    names: Sequence[str] | None = None,
    initial_pose: "Poses | None" = None,
    calibration: "Calibration | None" = None,
    background: "Files | None" = None,
    keypoints: "Files | None" = None,
    reference: "Document | None" = None,
    model: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Capture the motion in a photo or video, or in one from each camera.

    `initial_pose` and `reference` are dictionaries or paths, and the former may be a list of poses.
    `options` are those of `Options`. `calibration` and
    `keypoints` are one file for all cameras, or one for each. Views are named after their files, or by `names`. Raises
    `LimbwiseError` for input that a user can mend.
    """
    from limbwise.inputs.request import prepare

    request = prepare(
        media, names=names, options=options, initial_pose=initial_pose, calibration=calibration, background=background,
        keypoints=keypoints, reference=reference, model=model,
    )  # fmt: skip
    return run(request, progress)


def run(request: "Request", progress: Progress | None = None) -> Result:
    """Run a prepared job, with no threads but its own."""
    stages = Stages(progress)
    import cv2
    from threadpoolctl import threadpool_limits

    from limbwise.measures import measure
    from limbwise.methods import recipe
    from limbwise.report import report

    method = recipe(request.options.method)  # before the limit, which reaches only the libraries that are loaded
    cv2.setNumThreads(0)
    with threadpool_limits(1):  # On arrays this small, more threads only spin.
        result = report(request, method(request, stages), stages)
        subject, *others = (Result(**vars(replace(each, measures=measure(each)))) for each in result.everyone)
    stages.report("reporting", len(request.frames), len(request.frames))
    for each in (subject, *others):
        each.run["seconds"]["reporting"] = round(stages.seconds["reporting"], 4)
    return replace(subject, others=tuple(others))
