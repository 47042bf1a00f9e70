"""What the egl scorer keeps and runs on the device. All of it belongs to `gl.scoring_thread`."""
