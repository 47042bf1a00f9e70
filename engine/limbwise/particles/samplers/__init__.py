"""Annealed samplers. They know scores, not images."""
