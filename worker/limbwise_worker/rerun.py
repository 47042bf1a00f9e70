"""A new job from another's stored inputs. It gets its own files, so that either can be deleted alone."""

import json
import os
from pathlib import Path
from typing import Any

from limbwise import LimbwiseError
from limbwise.inputs.documents import load_any_json, load_json
from limbwise.inputs.initial_pose import InitialPose
from limbwise.inputs.options import BAYESIAN_METHODS
from limbwise_worker.backend import Backend
from limbwise_worker.fields import CHANGEABLE
from limbwise_worker.specs import JobSpec
from limbwise_worker.tables import JobRow


def stored_poses(backend: Backend, job: JobRow) -> list[dict[str, Any]]:
    """The job's `initial_pose`, always as a list, and with the joints under the result's names."""
    if "initial_pose" not in job.spec["inputs"]:
        return []
    poses = _stored_json(backend, job, "initial_pose")
    return [
        InitialPose.model_validate(pose).model_dump(mode="json", exclude_unset=True)
        for pose in (poses if isinstance(poses, list) else [poses])
    ]


def complete_inputs(backend: Backend, job: JobRow, folder: Path) -> JobSpec:
    """Add the job's inputs to a scratch folder that holds the changes to them, each under its field's name."""
    spec, max_bytes = JobSpec(**job.spec), backend.settings.max_json_bytes
    options_file, pose_file = folder / "options", folder / "initial_pose"
    before = _stored_json(backend, job, "options")
    changes = load_json(options_file, "options", "invalid_options", max_bytes) if options_file.exists() else {}
    if changes.get("method") in BAYESIAN_METHODS:  # The job's renderer may be the server's default, which they refuse.
        before.pop("renderer", None)
    options = {name: value for name, value in (before | changes).items() if value is not None}
    options_file.write_text(json.dumps(options))

    kept = [name for name in spec.inputs if not (folder / name).exists()]
    if pose_file.exists() and load_any_json(pose_file, "initial_pose", "invalid_initial_pose", max_bytes) in (None, []):
        pose_file.unlink()
    if options.get("rotate_deg", 0) != before.get("rotate_deg", 0):
        _refuse_pixels("initial_pose" in kept, "initial_pose")
        _refuse_pixels("subject" in options.keys() - changes.keys(), "options.subject")
    backend.scratch.check_room(sum(_size_bytes(backend, job, name) for name in kept))
    backend.storage.fetch(job.id, kept, folder)
    return JobSpec(
        [name for name in dict.fromkeys([*spec.inputs, *CHANGEABLE]) if (folder / name).exists()], spec.views
    )


def _refuse_pixels(kept: bool, field: str) -> None:
    if kept:
        detail = f"rotate_deg changes the picture that the job's {field} lies in. Send that anew, or as null."
        raise LimbwiseError("invalid_options", detail)


def _stored_json(backend: Backend, job: JobRow, name: str) -> Any:
    with backend.storage.open(job.id, name) as file:
        return json.loads(file.read())


def _size_bytes(backend: Backend, job: JobRow, name: str) -> int:
    with backend.storage.open(job.id, name) as file:
        return file.seek(0, os.SEEK_END)
