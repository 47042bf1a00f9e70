"""OpenPose's BODY_25 output: a folder for each view and a file for each row, named as Pose2Sim expects."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import orjson

from limbwise.arrays import Array
from limbwise.exports.clock import drifted_time_s
from limbwise.exports.keypoints import HIDDEN, MISSING, VISIBLE, file_names, keypoints
from limbwise.exports.posed_body import PosedBody, with_bodies
from limbwise.inputs.keypoint_sets import KEYPOINT_SETS
from limbwise.result import Result, View

_CONFIDENCES = {MISSING: 0, HIDDEN: 0.5, VISIBLE: 1}
_UNMEASURED = dict.fromkeys(
    [f"{part}_keypoints_{space}" for space in ("2d", "3d") for part in ("pose", "face", "hand_left", "hand_right")], ()
)


def write(result: Result, path: Path) -> None:
    everyone = [(each, PosedBody.of(each)) for each in with_bodies(result)]
    with ZipFile(path, "w") as archive:
        for number, (name, view) in enumerate(zip(file_names(result), result.views, strict=True)):
            points = {each.person: _points(body, each.views[number]) for each, body in everyone}
            for row, time_s in enumerate(drifted_time_s(result, view).round(6)):
                people = [
                    {"person_id": [person], **_UNMEASURED, "pose_keypoints_2d": rows[row]}
                    for person, rows in points.items()
                    if rows[row].any()
                ]
                # A row is not a played frame, so its time says where it belongs when it is sent back as `keypoints`.
                times = {"time_s": time_s, "time_offset_s": view.time_offset_s or 0.0}
                content = orjson.dumps({"version": 1.3, "people": people} | times, option=orjson.OPT_SERIALIZE_NUMPY)
                archive.writestr(ZipInfo(f"{name}_json/{name}_{row:012}_keypoints.json"), content, ZIP_DEFLATED, 1)


def _points(body: PosedBody, view: View) -> Array:
    """[row, number]: each point's x, y and confidence in turn."""
    xy_px, states = keypoints(body, view, KEYPOINT_SETS["BODY_25"])
    return np.dstack([xy_px, np.take(list(_CONFIDENCES.values()), states)]).reshape(len(states), -1)
