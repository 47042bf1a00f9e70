"""MediaPipe 0.10.21 on photos or on a video, for an environment of its own. Prints JSON.

`mediapipe_peer.py PHOTO...` gives each photo's twelve limb joints in pixels, and `mediapipe_peer.py VIDEO` each frame's
in metres. Where it finds nobody, it gives null.
"""

import json
import sys
from collections.abc import Iterator

import cv2
import mediapipe

LIMB_LANDMARKS = (11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28)
Joints = list[list[float]] | None


def joints_px(pose: mediapipe.solutions.pose.Pose, path: str) -> Joints:
    pixels = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
    found = pose.process(pixels).pose_landmarks
    return found and [
        [found.landmark[n].x * pixels.shape[1] - 0.5, found.landmark[n].y * pixels.shape[0] - 0.5]
        for n in LIMB_LANDMARKS
    ]


def joints_m(path: str) -> Iterator[Joints]:
    capture = cv2.VideoCapture(path)
    with mediapipe.solutions.pose.Pose() as pose:
        while (frame := capture.read()[1]) is not None:
            found = pose.process(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)).pose_world_landmarks
            yield found and [[found.landmark[n].x, found.landmark[n].y, found.landmark[n].z] for n in LIMB_LANDMARKS]


if __name__ == "__main__":
    if sys.argv[1].endswith(".mp4"):
        print(json.dumps(list(joints_m(sys.argv[1]))))
    else:
        with mediapipe.solutions.pose.Pose(static_image_mode=True) as still:
            print(json.dumps([joints_px(still, path) for path in sys.argv[1:]]))
