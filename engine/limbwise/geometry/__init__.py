"""Cameras, lens distortion, rotations, Procrustes alignment and triangulation."""
