"""A colour PNG a strip at a time. Pillow alone decodes it whole, into 4 bytes a pixel."""

import struct
import zlib
from collections.abc import Iterator
from typing import IO

import numpy as np
from PIL import Image, ImageFile

_READ_BYTES = 1 << 20


def has_strips(image: ImageFile.ImageFile) -> bool:
    return (
        image.format == "PNG"
        and not image.info.get("interlace")
        and image.mode in ("LA", "RGB", "RGBA")
        and [tile.args for tile in image.tile] in ([image.mode], [f"{image.mode};16B"])
    )


class PngStrips:
    """Inflates only the rows that are asked for, and has Pillow undo their filters."""

    def __init__(self, image: ImageFile.ImageFile) -> None:
        assert image.fp is not None
        self._image, self._stored_mode = image, image.tile[0].args
        self._sample_bytes = 1 if self._stored_mode == image.mode else 2
        self._blocks, self._inflater = _compressed(image.fp, image.tile[0].offset), zlib.decompressobj()
        # A filter refers to the row above, which for the first row is zeros.
        self._rows, self._end = np.zeros((1, image.width, len(image.mode)), np.uint8), 0

    def crop(self, box: tuple[int, int, int, int]) -> Image.Image:
        """Whole rows. Each box must begin within the last, and end no higher."""
        _, top, _, end = box
        # Bytes are filtered apart from each other, so the low ones of 16 bits, which Pillow drops, do not matter.
        above = b"\0" + self._rows[-1].repeat(self._sample_bytes).tobytes()
        stream = zlib.compress(above + self._inflated((end - self._end) * len(above)), 0)
        size = self._image.width, 1 + end - self._end
        decoded = np.asarray(Image.frombytes(self._image.mode, size, stream, "zip", self._stored_mode))
        self._rows, self._end = np.concatenate([self._rows, decoded[1:]])[top - end :], end
        strip = Image.fromarray(self._rows)
        strip.info = self._image.info  # It may name a transparent colour.
        return strip

    def _inflated(self, count: int) -> bytes:
        content = bytearray()
        while len(content) < count:
            block = self._inflater.unconsumed_tail or next(self._blocks, b"")
            try:
                more = self._inflater.decompress(block, count - len(content))
            except zlib.error as error:
                raise OSError(f"its pixels are damaged ({error})") from None
            if not more and (not block or self._inflater.eof):
                raise OSError("image file is truncated")
            content += more
        return bytes(content)


def _compressed(file: IO[bytes], offset: int) -> Iterator[bytes]:
    """The content of the IDAT chunks, of which the first begins at `offset`. A chunk is length, type, content, CRC."""
    file.seek(offset - 8)
    while len(header := file.read(8)) == 8 and header[4:] == b"IDAT":
        (left,) = struct.unpack(">I", header[:4])
        while block := file.read(min(left, _READ_BYTES)):
            left -= len(block)
            yield block
        file.read(4)
