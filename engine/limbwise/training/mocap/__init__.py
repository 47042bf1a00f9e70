"""Motion capture to learn from: its file formats, and its retargeting to the kinematic model."""
