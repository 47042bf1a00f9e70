"""From poses in the camera's frame to motion in the world."""
