"""Focal length and gravity, synchronisation, extrinsics, and the checks on a calibration."""
