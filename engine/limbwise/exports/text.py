"""Tables of numbers as text."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import orjson

from limbwise.arrays import Array

_CHUNK_ROWS = 4096


def write_table(
    path: Path,
    header: Iterable[str],
    rows: Array,
    separator: str,
    missing: str = "",
    finish: Callable[[int, bytes], bytes] | None = None,
) -> None:
    """The header's lines, then [row, column] numbers. `finish` may change each line, given its number from 1."""
    with path.open("wb") as file:
        file.write("".join(f"{line}\n" for line in header).encode())
        for first in range(0, len(rows), _CHUNK_ROWS):
            # JSON's numbers suit every reader here, and orjson prints them far faster than `savetxt`.
            chunk = np.ascontiguousarray(rows[first : first + _CHUNK_ROWS]) + 0.0  # no -0.0
            text = orjson.dumps(chunk, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].replace(b"],[", b"\n")
            lines = text.replace(b",", separator.encode()).replace(b"null", missing.encode()).split(b"\n")
            for number, line in enumerate(lines, first + 1):
                file.write((finish(number, line) if finish else line) + b"\n")
