"""Detections to one 2D track for each person: association, re-identification, and left and right."""
