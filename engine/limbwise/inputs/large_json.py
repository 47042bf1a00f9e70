"""JSON of hundreds of megabytes. msgspec skips the keys that a type leaves out, and leaves `Raw` values unparsed."""

import json
from typing import Any

import msgspec
import numpy as np

# Python's own `json` writes these, though JSON has no such numbers.
_NOT_FINITE = (b"NaN", b"-Infinity", b"Infinity")
_BLOCK_BYTES = 1 << 20


def standard_json(content: bytes) -> bytes:
    """In UTF-8, with null for the numbers that are not finite."""
    if (encoding := json.detect_encoding(content)) != "utf-8":
        content = content.decode(encoding).encode()
    for word in _NOT_FINITE:
        for end in (b",", b"]", b"}", b"\n", b"\r", b" ") if word in content else ():
            content = content.replace(word + end, b"null" + end)
    return content


def decode(content: bytes | msgspec.Raw, kind: Any) -> Any:
    """A value of the type `kind`. Raises `ValueError` with the cause."""
    try:
        return msgspec.json.decode(content, type=kind, strict=False)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except msgspec.ValidationError as error:
        raise ValueError(str(error).replace("`", "").replace(" - at $.", " at ").replace(" - at $", " at ")) from None
    except msgspec.DecodeError as error:
        raise ValueError(f"it is not valid JSON ({error})") from None


def split_list(raw: msgspec.Raw, most_items: int) -> list[msgspec.Raw] | None:
    """The unparsed items of a list of numbers or lists. None if there are more, which are counted but not made."""
    codes, depth, commas = np.frombuffer(raw, np.uint8), 0, 0
    for start in range(0, len(codes), _BLOCK_BYTES):
        block = codes[start : start + _BLOCK_BYTES]
        depths = depth + np.cumsum((block == ord("[")).view(np.int8) - (block == ord("]")), dtype=np.int32)
        depth, commas = depths[-1], commas + int(np.count_nonzero((block == ord(",")) & (depths == 1)))
        if commas >= most_items:
            return None
    return decode(raw, list[msgspec.Raw])
