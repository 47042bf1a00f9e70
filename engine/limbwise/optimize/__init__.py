"""Nonlinear least squares over a whole clip: named variables, costs, a banded solver and uncertainty."""
