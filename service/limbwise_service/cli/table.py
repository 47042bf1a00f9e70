"""One table of the measures of a folder's jobs. It is made from their saved results, so earlier runs count too."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from limbwise import Result
from limbwise.exports import export_for
from limbwise_service.cli.display import printable, tell
from limbwise_service.cli.output import Task, is_folder

_EXPORT = "measures.csv"
_HEADER_START = b"file,person,activity,"


@dataclass(frozen=True)
class Table:
    path: Path

    def _may_replace(self) -> bool:
        """An earlier table may go, and another file of that name may not."""
        if not self.path.exists():
            return True
        with self.path.open("rb") as file:
            return _HEADER_START in file.read(2 * len(_HEADER_START))  # It may follow a byte order mark.

    def write(self, tasks: list[Task], overwrite: bool) -> None:
        from limbwise.exports.measures_csv import write_many

        saved = {task.media[0]: task.result_path for task in tasks if task.result_path.exists()}
        if not any(len(result.time_s) > 1 for _, result in _read(saved)):  # Photos have no measures.
            return
        if overwrite or self._may_replace():
            write_many(_read(saved, tell_faults=True), self.path)
            print(f"Wrote {printable(self.path)}.")
        else:
            tell(f"No table was written, since {self.path} exists. Replace it with --overwrite.")


def split_table(outputs: list[Path]) -> tuple[Table | None, list[Path]]:
    """A folder run's table, and the outputs of each job. The table lies beside the results, unless it is named."""
    named = [path for path in outputs if not is_folder(path) and export_for(path) == _EXPORT]
    rest = [path for path in outputs if path not in named[:1]]
    folders = [path for path in rest if is_folder(path)]
    if named:
        return Table(named[0]), rest if folders else [*rest, named[0].parent]
    return (Table((folders or [Path()])[0] / _EXPORT) if folders or not rest else None), rest


def _read(saved: dict[Path, Path], tell_faults: bool = False) -> Iterator[tuple[str, Result]]:
    for media, path in saved.items():
        try:
            result = Result.from_json(path.read_bytes())
        except (ValueError, KeyError, TypeError):
            if tell_faults:
                tell(f"{path} is no result, so the table leaves out {media.name}.")
        else:
            # Another folder's file of the same name may have left it. A result of format 1 cannot tell.
            if result.run.get("media_bytes", [size := media.stat().st_size]) == [size]:
                yield media.name, result
            elif tell_faults:
                tell(f"{path} is the result of another file, so the table leaves out {media.name}.")
