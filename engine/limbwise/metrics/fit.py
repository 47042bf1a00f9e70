"""How well joints explain a silhouette, for methods that fit no fleshed body themselves."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.body.frames import body_through
from limbwise.body.parts import Shape
from limbwise.body.skeleton import ANKLES, LEFT_KNEE, RIGHT_KNEE, TOES
from limbwise.evidence.cost_maps import agreement, outline_of
from limbwise.metrics.summary import known_mean
from limbwise.scoring.outlines import silhouette_of


def fit_to_silhouette(
    joints_m: Array, height_m: float, silhouette: Array, window: Camera, camera: Camera, keypoints_px: Array | float
) -> tuple[float, float, float]:
    """The values of `FIT_METRICS`, with average flesh on the joints. The edges are the silhouette's own."""
    reprojection_px = float(known_mean(np.linalg.norm(camera.project(joints_m) - keypoints_px, axis=1)))
    joints_m = joints_m.copy()
    if np.isnan(joints_m[TOES]).any():  # Without toes, the feet hang in line with the shins.
        joints_m[TOES] = 2 * joints_m[ANKLES] - joints_m[[LEFT_KNEE, RIGHT_KNEE]]
    covered = silhouette_of(body_through(joints_m), Shape(height_m), window)
    overlap, edge_px = agreement(silhouette, outline_of(silhouette), covered)
    return overlap, edge_px * camera.focal_px / window.focal_px, reprojection_px
