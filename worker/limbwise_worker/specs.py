"""What a row asks a worker to do. Rows keep these as JSON, so a field that is added later needs a default."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import orjson

from limbwise import Result, exports, pipeline
from limbwise.exports.clock import drifted_time_s
from limbwise.inputs.request import Request, prepare
from limbwise.limits import Limits
from limbwise.media import open_media
from limbwise.media.playback import NO_FRAME, clock_of, frames_at
from limbwise.progress import Progress
from limbwise_worker.fields import arguments, stored_name


def digest(*words: object) -> str:
    return hashlib.sha256(repr(words).encode()).hexdigest()


@dataclass(frozen=True)
class JobSpec:
    inputs: list[str]  # the stored files
    views: list[str]
    method: str = ""
    photo: bool = False

    def request(self, folder: Path, limits: Limits) -> Request:
        return prepare(names=self.views, limits=limits, **arguments(folder, self.inputs))

    def run(self, folder: Path, output: Path, limits: Limits, progress: Progress | None = None) -> None:
        output.write_bytes(pipeline.run(self.request(folder, limits), progress).to_json())


@dataclass(frozen=True)
class ExportSpec:
    name: str
    view: int
    body: bool
    result: str  # the stored file
    frame: int = 0
    person: int | None = None

    @property
    def needs_footage(self) -> bool:
        return exports.EXPORTS[self.name].needs_footage

    @property
    def inputs(self) -> list[str]:
        return [self.result, stored_name("media", self.view)] if self.needs_footage else [self.result]

    @property
    def id(self) -> str:
        """The same for everyone who asks for this export, so that it is made once.

        Stored files are named by it, so a field that is added later counts only where it differs from its default.
        """
        later = [self.frame] * bool(self.frame) + [("person", self.person)] * (self.person is not None)
        return digest(self.name, self.view, self.body, self.result, *later)[:32]

    def run(self, folder: Path, output: Path, _limits: Limits, progress: Progress | None = None) -> None:
        result = _read(folder / self.result)
        if self.person is not None:
            result = result.of_person(self.person)
        media = folder / stored_name("media", self.view) if self.needs_footage else None
        exports.write(
            self.name, result, output, view=self.view, media=media, body=self.body, frame=self.frame, progress=progress
        )


@dataclass(frozen=True)
class PersonSpec:
    """One person's result alone."""

    result: str
    person: int

    @property
    def inputs(self) -> list[str]:
        return [self.result]

    @property
    def id(self) -> str:
        return digest(self)[:32]

    def run(self, folder: Path, output: Path, _limits: Limits) -> None:
        output.write_bytes(_read(folder / self.result).of_person(self.person).to_json())


@dataclass(frozen=True)
class FramesSpec:
    """The played frame of one view that each row of the result shows."""

    result: str
    view: int

    @property
    def inputs(self) -> list[str]:
        return [self.result, stored_name("media", self.view)]

    @property
    def id(self) -> str:
        return digest(self)[:32]

    def run(self, folder: Path, output: Path, limits: Limits) -> None:
        result, source = _read(folder / self.result), open_media(folder / stored_name("media", self.view), limits)
        view = result.views[self.view]
        time_s = drifted_time_s(result, view) + (view.time_offset_s or 0)
        frames = frames_at(clock_of(source, result.run["options"]["capture_fps"]), time_s).tolist()
        output.write_bytes(orjson.dumps([None if frame == NO_FRAME else frame for frame in frames]))


def _read(path: Path) -> Result:
    return Result.from_json(path.read_bytes())
