"""What a row asks a worker to do. Rows keep these as JSON, so a field that is added later needs a default."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from limbwise import Result, exports, pipeline
from limbwise.inputs.request import Request, prepare
from limbwise.limits import Limits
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
        return digest(self.name, self.view, self.body, self.result, *([self.frame] if self.frame else []))[:32]

    def run(self, folder: Path, output: Path, _limits: Limits, progress: Progress | None = None) -> None:
        result = Result.from_json((folder / self.result).read_bytes())
        media = folder / stored_name("media", self.view) if self.needs_footage else None
        exports.write(
            self.name, result, output, view=self.view, media=media, body=self.body, frame=self.frame, progress=progress
        )
