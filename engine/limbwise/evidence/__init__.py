"""Frames to keypoints, silhouettes, colours and edges."""
