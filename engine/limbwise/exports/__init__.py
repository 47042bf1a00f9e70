"""A result in other programs' formats. Each writer is imported on first use, so that this table costs nothing."""

import importlib
import re
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from uuid import uuid4

from limbwise.errors import LimbwiseError
from limbwise.progress import Progress
from limbwise.result import Result

__all__ = ["EXPORTS", "Export", "check", "export_for", "write"]


@dataclass(frozen=True)
class Export:
    media_type: str
    writer: str  # `module.function` here, called with the result and a path, and the `Footage` if it needs that
    needs_footage: bool = False  # it shows one view's photo or video, so it takes `view`, `media` and `body`
    works_without_media: bool = False  # it then draws on a blank picture

    @property
    def is_picture(self) -> bool:
        """It shows one frame, so it takes `frame`."""
        return self.media_type.startswith("image/")


EXPORTS = {
    "joints.csv": Export("text/csv", "csv.write_joints"),
    "angles.csv": Export("text/csv", "csv.write_angles"),
    "measures.csv": Export("text/csv", "measures_csv.write"),
    "report.pdf": Export("application/pdf", "report.write", needs_footage=True, works_without_media=True),
    "markers.trc": Export("text/plain", "trc.write"),
    "markers.c3d": Export("application/octet-stream", "c3d.write"),
    "angles.mot": Export("text/plain", "mot.write"),
    "motion.bvh": Export("text/plain", "bvh.write"),
    "motion.glb": Export("model/gltf-binary", "gltf.write"),
    "coco.json": Export("application/json", "coco.write"),
    "openpose.zip": Export("application/zip", "openpose.write"),
    "overlay.mp4": Export("video/mp4", "mp4.write", needs_footage=True),
    "overlay.jpg": Export("image/jpeg", "jpeg.write", needs_footage=True),
    "footage.mp4": Export("video/mp4", "mp4.write", needs_footage=True),
    "footage.jpg": Export("image/jpeg", "jpeg.write", needs_footage=True),
}


def export_for(path: str | PathLike[str]) -> str | None:
    """The export that a file of this name should hold, or None for the result itself.

    The suffix decides. Where two formats share one, the second is chosen by a word in the name, as in
    `walk_angles.csv`, `walk.coco.json` or `footage.mp4`.
    """
    path = Path(path)
    suffix = path.suffix.lower().replace(".jpeg", ".jpg")
    names = [name for name in EXPORTS if Path(name).suffix == suffix]
    if not names:
        suffixes = ", ".join(sorted({Path(name).suffix for name in EXPORTS}))
        raise LimbwiseError("invalid_export", f"The output's name must end in one of {suffixes}.")
    for word in reversed(re.findall("[a-z]+", path.stem.lower())):
        if word + suffix in names:
            return word + suffix
    return None if suffix == ".json" else names[0]


def check(
    name: str, views: int, frames: int | None = None, *, view: int = 0, body: bool = False, frame: int = 0
) -> None:
    """Refuse what no result with this many views and frames could give. `frames` is None while it is not known."""
    if name not in EXPORTS:
        raise LimbwiseError("invalid_export", f"There is no such export. Use one of: {', '.join(EXPORTS)}.")
    if not 0 <= view < views:
        raise LimbwiseError("invalid_export", f"view must be from 0 to {views - 1}, the job's last camera.")
    if body and not name.startswith("overlay."):
        raise LimbwiseError("invalid_export", "body applies only to overlay.mp4 and overlay.jpg.")
    if frame and not EXPORTS[name].is_picture:
        raise LimbwiseError("invalid_export", "frame applies only to overlay.jpg and footage.jpg.")
    if frames is not None and not 0 <= frame < frames:
        raise LimbwiseError("invalid_export", f"frame must be from 0 to {frames - 1}, the last position in time_s.")


def write(
    name: str,
    result: Result,
    path: str | PathLike[str],
    *,
    view: int = 0,
    media: str | PathLike[str] | None = None,
    body: bool = False,
    frame: int = 0,
    person: int | None = None,
    progress: Progress | None = None,
) -> None:
    """Write one of `EXPORTS`, whole or not at all. `media` is the photo or video of the view that it shows.

    `frame` is the position in `time_s` that a picture shows. Without `person`, a format that can hold everyone does,
    and the others hold the subject.
    """
    check(name, len(result.views), len(result.time_s), view=view, body=body, frame=frame)
    if person is not None:
        result = result.of_person(person)
    module, function = EXPORTS[name].writer.split(".")
    writer = getattr(importlib.import_module(f"{__name__}.{module}"), function)
    draft = Path(path).with_name(f".{uuid4().hex}.{name}")
    try:
        if not EXPORTS[name].needs_footage:
            writer(result, draft)
        elif media is None and not EXPORTS[name].works_without_media:
            raise LimbwiseError("invalid_export", f"{name} shows the photo or video, so give its path as media.")
        else:
            from limbwise.exports.footage import Footage

            footage = Footage(
                result, view, Path(media) if media else None, name.startswith("overlay."), body, progress, frame
            )
            writer(result, draft, footage)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
