"""A view's joints in the layouts of 2D pose tools."""

import re

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS, SHOULDERS
from limbwise.result import Result, View

MISSING, HIDDEN, VISIBLE = range(3)  # as COCO numbers them


def keypoints(view: View, names: tuple[str, ...]) -> tuple[Array, Array]:
    """Pixels [frame, point, 2] and states [frame, point]. Points that are not measured or not in the picture are 0."""
    xy_px, states = np.zeros((len(view.xy_px), len(names), 2)), np.zeros((len(view.xy_px), len(names)), int)
    for point, name in enumerate(names):
        if joints := SHOULDERS if name == "mid_shoulder" else [JOINTS.index(name)] if name in JOINTS else None:
            at_px = view.xy_px[:, joints].mean(1).round(2)
            inside = ((at_px >= -0.5) & (at_px <= np.subtract(view.size, 0.5))).all(1)
            xy_px[inside, point] = at_px[inside]
            states[inside, point] = np.where(view.visible[inside][:, joints].any(1), VISIBLE, HIDDEN)
    return xy_px, states


def file_names(result: Result) -> list[str]:
    """The views' names, made distinct and safe to unpack on any system."""
    names = [re.sub(r"[^\w-]", "_", view.name[:50]) for view in result.views]
    distinct = all(names) and len({name.casefold() for name in names}) == len(names)
    return names if distinct else [f"cam{number}" for number in range(1, len(names) + 1)]
