"""The result as `limbwise.Result`, which can also write itself. Exports read results, so this lies above both."""

from os import PathLike
from pathlib import Path

from limbwise import exports, result


class Result(result.Result):
    """Unknown values are NaN here and null in JSON."""

    def save(
        self,
        path: str | PathLike[str],
        *,
        media: str | PathLike[str] | None = None,
        view: int = 0,
        body: bool = False,
        frame: int = 0,
        person: int | None = None,
    ) -> None:
        """Write the format that the file's name asks for: see `exports.export_for`. Overlays need the `media`.

        `frame` is the position in `time_s` that a picture shows. `person` leaves out everyone else.
        """
        if name := exports.export_for(path):
            exports.write(name, self, path, view=view, media=media, body=body, frame=frame, person=person)
        else:
            Path(path).write_bytes((self if person is None else self.of_person(person)).to_json())
