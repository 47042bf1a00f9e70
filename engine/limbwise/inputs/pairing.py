"""Which of a file's cameras filmed each of the media."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence

from limbwise.errors import Code, LimbwiseError

_LONGEST_NAME = 200
_CAMERA_ID = re.compile(r"(?:cam(?:era)?|(?<![a-z])port)[\s_.-]*(\d+|[a-z](?![a-z]))")


def pair_cameras(view_names: Sequence[str], camera_names: Sequence[str], field: str, code: Code) -> list[int]:
    """For each view, its camera's place in `camera_names`: by name, and else in order."""

    def matched(spelling: Callable[[str], Hashable]) -> list[int | None]:
        cameras = [spelling(_folded(name)) for name in camera_names]
        views = [spelling(_folded(name)) for name in view_names]
        return [cameras.index(view) if cameras.count(view) == views.count(view) == 1 else None for view in views]

    # A loose spelling counts only if it pairs every view: `cam1` and `cam2` against `cam_0` and `cam_1` is chance.
    for spelling in (_words, _camera_id):
        if None not in (places := matched(spelling)):
            break
    else:
        places = matched(str)
    if None in places and len(camera_names) != len(view_names):
        detail = (
            f"{field} has {len(camera_names)} cameras ({', '.join(name[:80] for name in camera_names[:16])}) for "
            f"{len(view_names)} media, and {view_names[places.index(None)]} has the name of none. "
            "Name each file after its camera."
        )
        raise LimbwiseError(code, detail)
    rest = (place for place in range(len(camera_names)) if place not in places)
    return [next(rest) if place is None else place for place in places]


def _folded(name: str) -> str:
    """macOS stores accents apart from their letters, and puts narrow spaces into the names of recordings."""
    return unicodedata.normalize("NFKC", name[:_LONGEST_NAME]).casefold()


def _words(name: str) -> tuple[int | str, ...]:
    """`cam_01`, `Cam 1` and `cam1` are alike."""
    return tuple(int(word) if word.isdecimal() else word for word in re.findall(r"\d+|[^\W\d_]+", name))


def _camera_id(name: str) -> tuple[int | str, ...]:
    """Pose2Sim's `int_cam01_img` is camera 1, and Anipose's `trial1-camA` is camera A."""
    found = _CAMERA_ID.findall(name)
    return _words(found[-1] if found else name)
