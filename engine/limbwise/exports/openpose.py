"""OpenPose's BODY_25 output: a folder for each view and a file for each row, named as Pose2Sim expects."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import orjson

from limbwise.exports.keypoints import HIDDEN, MISSING, VISIBLE, file_names, keypoints
from limbwise.result import Result

_BODY_25 = (
    "nose", "mid_shoulder", "right_shoulder", "right_elbow", "right_wrist", "left_shoulder", "left_elbow", "left_wrist",
    "pelvis", "right_hip", "right_knee", "right_ankle", "left_hip", "left_knee", "left_ankle",
    "right_eye", "left_eye", "right_ear", "left_ear",
    "left_toe", "left_small_toe", "left_heel", "right_toe", "right_small_toe", "right_heel",
)  # fmt: skip
_CONFIDENCES = {MISSING: 0, HIDDEN: 0.5, VISIBLE: 1}
_UNMEASURED = dict.fromkeys(
    [f"{part}_keypoints_{space}" for space in ("2d", "3d") for part in ("pose", "face", "hand_left", "hand_right")], ()
)


def write(result: Result, path: Path) -> None:
    with ZipFile(path, "w") as archive:
        for name, view in zip(file_names(result), result.views, strict=True):
            xy_px, states = keypoints(view, _BODY_25)
            points = np.dstack([xy_px, np.take(list(_CONFIDENCES.values()), states)]).reshape(len(states), -1)
            for row, flat in enumerate(points):
                people = [{"person_id": [-1], **_UNMEASURED, "pose_keypoints_2d": flat}] if flat.any() else []
                # A row is not a played frame, so its time says where it belongs when it is sent back as `keypoints`.
                times = {"time_s": result.time_s[row].round(6), "time_offset_s": view.time_offset_s or 0.0}
                content = orjson.dumps({"version": 1.3, "people": people} | times, option=orjson.OPT_SERIALIZE_NUMPY)
                archive.writestr(ZipInfo(f"{name}_json/{name}_{row:012}_keypoints.json"), content, ZIP_DEFLATED, 1)
