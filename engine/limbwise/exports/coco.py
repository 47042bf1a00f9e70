"""A COCO keypoint data set: an image for each row of each view, and an annotation for each person in it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from limbwise.exports.clock import drifted_time_s
from limbwise.exports.keypoints import MISSING, file_names, keypoints
from limbwise.exports.posed_body import PosedBody, with_bodies
from limbwise.inputs.keypoint_sets import COCO_17
from limbwise.result import Result, View
from limbwise.version import __version__

_SKELETON = [
    [16, 14], [14, 12], [17, 15], [15, 13], [12, 13], [6, 12], [7, 13], [6, 7], [6, 8], [7, 9],
    [8, 10], [9, 11], [2, 3], [1, 2], [1, 3], [2, 4], [3, 5], [4, 6], [5, 7],
]  # fmt: skip
_FLESH = 0.07  # the body reaches past its joints by this share of their extent
_FILL = 0.53  # COCO's `area` is the silhouette's, which fills about this share of the box


def write(result: Result, path: Path) -> None:
    people = [(each, PosedBody.of(each)) for each in with_bodies(result)]
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (name, view) in enumerate(zip(file_names(result), result.views, strict=True)):
        first_id, (width, height) = len(images) + 1, view.size
        for each, body in people:
            annotations += ({"track_id": each.person} | one for one in _annotations(body, each.views[number], first_id))
        images += [
            {"id": first_id + row, "file_name": f"{name}_{row:06}.jpg", "width": width, "height": height}
            | {"view": view.name, "time_s": time_s, "time_offset_s": view.time_offset_s or 0.0}
            for row, time_s in enumerate(drifted_time_s(result, view).round(6).tolist())
        ]
    annotations = [{"id": number} | one for number, one in enumerate(annotations, 1)]
    person = {"id": 1, "name": "person", "supercategory": "person", "keypoints": COCO_17, "skeleton": _SKELETON}
    about = {"info": {"description": f"Limbwise {__version__}"}, "licenses": [], "categories": [person]}
    path.write_bytes(orjson.dumps(about | {"images": images, "annotations": annotations}))


def _annotations(body: PosedBody, view: View, first_id: int) -> Iterator[dict[str, Any]]:
    xy_px, states = keypoints(body, view, COCO_17)
    low_px, high_px = np.fmin.reduce(view.xy_px, 1), np.fmax.reduce(view.xy_px, 1)
    flesh_px = _FLESH * (high_px - low_px).max(1, keepdims=True)
    low_px, high_px = (corner.clip(0, view.size) for corner in (low_px - flesh_px, high_px + flesh_px))
    boxes, counts = np.hstack([low_px, high_px - low_px]).round(2).tolist(), (states != MISSING).sum(1)
    for row in np.flatnonzero(counts).tolist():
        flat = np.column_stack([xy_px[row], states[row]]).ravel().tolist()
        flat[2::3] = states[row].tolist()  # whole numbers, which some readers insist on
        yield {
            "image_id": first_id + row,
            "category_id": 1,
            "keypoints": flat,
            "num_keypoints": int(counts[row]),
            "bbox": boxes[row],
            "area": round(_FILL * boxes[row][2] * boxes[row][3], 2),
            "iscrowd": 0,
        }
