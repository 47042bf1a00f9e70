"""Keypoints from a picture: the detector's protocol, BlazePose, and the noise of each kind of keypoint."""
