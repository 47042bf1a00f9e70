"""Skeleton, part shapes, joint limits and cameras."""
