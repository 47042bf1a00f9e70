"""One row of the result as a photo."""

from pathlib import Path

from PIL import Image

from limbwise.exports.footage import Footage
from limbwise.result import Result

_MAX_SIDE_PX = 2048


def write(result: Result, path: Path, footage: Footage) -> None:
    [pixels] = footage.pictures(footage.size(_MAX_SIDE_PX), rows=1)
    Image.fromarray(pixels).save(path, "JPEG", quality=90, subsampling=0)
