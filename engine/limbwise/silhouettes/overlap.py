"""How well joints explain a silhouette, for methods that fit no fleshed body themselves."""

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera import Camera
from limbwise.body.frames import body_through
from limbwise.body.parts import Shape
from limbwise.body.skeleton import ANKLES, LEFT_KNEE, RIGHT_KNEE, TOES
from limbwise.particles.cost_maps import agreement, outline_of
from limbwise.missing import known_mean
from limbwise.silhouettes.outlines import silhouette_of


def fleshed(joints_m: Array) -> Array:
    """Bodies [..., 7, part] for joints [..., joint, 3]. Without toes, the feet hang in line with the shins."""
    joints_m, hanging_m = joints_m.copy(), 2 * joints_m[..., ANKLES, :] - joints_m[..., [LEFT_KNEE, RIGHT_KNEE], :]
    joints_m[..., TOES, :] = np.where(np.isnan(joints_m[..., TOES, :]), hanging_m, joints_m[..., TOES, :])
    return body_through(joints_m)


def fit_to_silhouette(
    body: Array, shape: Shape, silhouette: Array, window: Camera, camera: Camera, misses_px: Array
) -> tuple[float, float, float]:
    """The values of `FIT_METRICS`, given the keypoints' misses [joint, 2]. The edges are the silhouette's own."""
    overlap, edge_px = agreement(silhouette, outline_of(silhouette), silhouette_of(body, shape, window))
    return overlap, edge_px * camera.focal_px / window.focal_px, float(known_mean(np.linalg.norm(misses_px, axis=1)))
