"""The files that a command is to read and write, settled before the work, which may take hours."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from limbwise.exports import EXPORTS, export_for

# Only a folder's files are chosen by suffix, since it also holds notes and results. A named file is read by content.
_PHOTOS = {".jpg", ".jpeg", ".png", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff", ".bmp"}
_VIDEOS = {
    ".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".asf", ".3gp",
    ".flv", ".gif", ".ogv",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Task:
    """One job."""

    media: list[Path]
    outputs: dict[Path, str | None]  # the export that each holds, or None for the result

    @property
    def result_path(self) -> Path:
        return next(path for path, export in self.outputs.items() if export is None)


@dataclass(frozen=True)
class Drawing:
    """What the exports are to show."""

    view: int
    body: bool
    frame: int
    person: int | None

    def check(self, task: Task) -> None:
        """Each flag applies to one of the outputs."""
        wanted = [EXPORTS[name] for name in task.outputs.values() if name]
        drawn = any(name.startswith("overlay.") for name in task.outputs.values() if name)
        if (self.body and not drawn) or (self.view and not any(export.needs_footage for export in wanted)):
            raise typer.BadParameter("--view and --body apply to overlays. Add one, as in -o overlay.mp4.")
        if self.frame and not any(export.is_picture for export in wanted):
            raise typer.BadParameter("--frame applies to pictures. Add one, as in -o overlay.jpg.")

    def arguments(self, name: str) -> dict[str, Any]:
        """Those that apply to one export."""
        body, frame = self.body and name.startswith("overlay."), self.frame if EXPORTS[name].is_picture else 0
        return {"view": self.view, "body": body, "frame": frame}


def check_output(output: Path, suffix: str) -> None:
    if output.suffix.lower() != suffix:
        raise _bad_output(f"its name must end in {suffix}.")
    _check_writable(output)


def is_folder(output: Path) -> bool:
    return output.is_dir() or not output.suffix


def one_task(media: list[Path], outputs: list[Path]) -> Task:
    return Task(media, {path: export_for(path) for path in outputs or [Path("result.json")]})


def folder_tasks(folder: Path, outputs: list[Path], fields: Iterable[Path]) -> list[Task]:
    """A job for each photo and video. For walk.mp4, `out` gives out/walk.json, and `out/a.csv` gives out/walk.a.csv."""
    endings: dict[tuple[Path, str], str | None] = {}
    for path in outputs or [Path()]:
        if is_folder(path):
            path.mkdir(exist_ok=True)
            endings[path, "json"] = None
        else:
            endings[path.parent, path.name] = export_for(path)
    taken = {path.resolve() for path in fields}
    made_before = tuple(f".{ending}" for parent, ending in endings if parent.resolve() == folder.resolve())
    media = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in _PHOTOS | _VIDEOS and not path.name.startswith(".") and not path.is_dir()
        if path.resolve() not in taken and not path.name.endswith(made_before)
    ]
    if not media:
        raise typer.BadParameter(f"{folder} holds no photo or video.", param_hint="FILE")
    stems = Counter(path.stem.casefold() for path in media)  # Some disks do not tell Walk from walk.
    names = {path: path.stem if stems[path.stem.casefold()] == 1 else path.name for path in media}
    return [
        Task([path], {parent / f"{name}.{ending}": export for (parent, ending), export in endings.items()})
        for path, name in names.items()
    ]


def check_outputs(tasks: list[Task], fields: Iterable[Path]) -> None:
    """Each can be written, and is neither an input nor another output."""
    inputs = [*fields, *(path for task in tasks for path in task.media)]
    taken = {_identity(path): "an input" for path in inputs}
    for task in tasks:
        for output in task.outputs:
            _check_writable(output)
            if use := taken.get(_identity(output)):
                raise _bad_output(f"{output} is also {use}. Choose another name.")
            taken[_identity(output)] = f"an output of {task.media[0] if task.media else 'this job'}"


def _identity(path: Path) -> str:
    return str(path.resolve()).casefold()


def _check_writable(output: Path) -> None:
    if output.is_dir() or not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise _bad_output(f"{output} cannot be written. Check its folder.")


def _bad_output(cause: str) -> typer.BadParameter:
    return typer.BadParameter(cause, param_hint="--output")
