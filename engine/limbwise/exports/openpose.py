"""OpenPose's BODY_25 output: a folder for each view and a file for each row, named as Pose2Sim expects."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import orjson

from limbwise.exports.clock import drifted_time_s
from limbwise.exports.keypoints import HIDDEN, MISSING, VISIBLE, file_names, keypoints
from limbwise.exports.posed_body import PosedBody
from limbwise.inputs.keypoint_sets import KEYPOINT_SETS
from limbwise.result import Result

_CONFIDENCES = {MISSING: 0, HIDDEN: 0.5, VISIBLE: 1}
_UNMEASURED = dict.fromkeys(
    [f"{part}_keypoints_{space}" for space in ("2d", "3d") for part in ("pose", "face", "hand_left", "hand_right")], ()
)


def write(result: Result, path: Path) -> None:
    body = PosedBody.of(result)
    with ZipFile(path, "w") as archive:
        for name, view in zip(file_names(result), result.views, strict=True):
            xy_px, states = keypoints(body, view, KEYPOINT_SETS["BODY_25"])
            time_s = drifted_time_s(result, view).round(6)
            points = np.dstack([xy_px, np.take(list(_CONFIDENCES.values()), states)]).reshape(len(states), -1)
            for row, flat in enumerate(points):
                people = [{"person_id": [-1], **_UNMEASURED, "pose_keypoints_2d": flat}] if flat.any() else []
                # A row is not a played frame, so its time says where it belongs when it is sent back as `keypoints`.
                times = {"time_s": time_s[row], "time_offset_s": view.time_offset_s or 0.0}
                content = orjson.dumps({"version": 1.3, "people": people} | times, option=orjson.OPT_SERIALIZE_NUMPY)
                archive.writestr(ZipInfo(f"{name}_json/{name}_{row:012}_keypoints.json"), content, ZIP_DEFLATED, 1)
