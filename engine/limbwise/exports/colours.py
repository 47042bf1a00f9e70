"""Left, right and middle, as the page shows them."""

_SIDES = {"left": (0x2F, 0x9B, 0xFF), "right": (0xFF, 0x8A, 0x3D)}
_MIDDLE = (0xF2, 0xF2, 0xF2)


def colour_of(name: str) -> tuple[int, int, int]:
    """RGB for a joint or a part."""
    return _SIDES.get(name.split("_")[0], _MIDDLE)
