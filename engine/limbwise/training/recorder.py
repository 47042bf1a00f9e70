"""Plain H.264, for rendered and altered clips."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from limbwise.arrays import Array


@contextmanager
def recorder(path: Path, size: tuple[int, int], rate_hz: float, crf: int = 18) -> Iterator[Callable[[Array], None]]:
    """Yields a function that takes each frame's RGB pixels."""
    rate = Fraction(rate_hz).limit_denominator(1001)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate, options={"crf": str(crf), "preset": "veryfast"})
        stream.width, stream.height = size

        def record(pixels: Array) -> None:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(pixels, np.uint8), "rgb24")))

        yield record
        container.mux(stream.encode())
