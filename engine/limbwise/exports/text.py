"""Tables of numbers as text."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import orjson

from limbwise.arrays import Array

_CHUNK_ROWS = 4096


def write_table(
    path: Path, header: Iterable[str], rows: Array, separator: str, missing: str = "", numbered: bool = False
) -> None:
    """The header's lines, then [row, column] numbers with the digits that they have, counted from 1 if `numbered`."""
    with path.open("wb") as file:
        file.write("".join(f"{line}\n" for line in header).encode())
        for first in range(0, len(rows), _CHUNK_ROWS):
            # JSON's numbers suit every reader here, and orjson prints them ten times as fast as `savetxt`.
            chunk = np.ascontiguousarray(rows[first : first + _CHUNK_ROWS]) + 0.0  # no -0.0
            lines = orjson.dumps(chunk, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].split(b"],[")
            if numbered:
                lines = [b"%d,%b" % pair for pair in enumerate(lines, first + 1)]
            file.write(b"\n".join([*lines, b""]).replace(b",", separator.encode()).replace(b"null", missing.encode()))
