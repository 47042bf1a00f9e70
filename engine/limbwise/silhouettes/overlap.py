"""How well a body explains a silhouette."""

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.frames import body_through
from limbwise.body.parts import Shape
from limbwise.body.skeleton import ANKLES, LEFT_KNEE, RIGHT_KNEE, TOES
from limbwise.geometry.camera import Camera
from limbwise.missing import known_mean
from limbwise.silhouettes.drawing import drawn_body


def distance_to_px(marked: Array) -> Array:
    return np.minimum(cv2.distanceTransform((~marked).view(np.uint8), cv2.DIST_L2, 3), 1e4)


def outline_of(mask: Array) -> Array:
    return mask & (cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)


def touched_regions(mask: Array, marked: Array) -> Array:
    """The connected parts of `mask` that hold a `marked` pixel."""
    regions: Array = cv2.connectedComponents(mask.view(np.uint8))[1]
    return (np.bincount(regions[marked], minlength=regions.max() + 1) > 0)[regions] & mask


def agreement(silhouette: Array, edges: Array, covered: Array) -> tuple[float, float]:
    """A body's silhouette against the evidence: intersection over union, and its outline's mean distance to an edge.

    Other people in the window are not the body's to cover, so only regions that it touches count.
    """
    seen = touched_regions(silhouette, covered)
    outline = outline_of(covered)
    if not outline.any() or not edges.any():
        return 0.0, np.nan
    return float((seen & covered).sum() / (seen | covered).sum()), float(distance_to_px(edges)[outline].mean())


def fleshed(joints_m: Array) -> Array:
    """Bodies [..., 7, part] for joints [..., joint, 3]. Without toes, the feet hang in line with the shins."""
    joints_m, hanging_m = joints_m.copy(), 2 * joints_m[..., ANKLES, :] - joints_m[..., [LEFT_KNEE, RIGHT_KNEE], :]
    joints_m[..., TOES, :] = np.where(np.isnan(joints_m[..., TOES, :]), hanging_m, joints_m[..., TOES, :])
    return body_through(joints_m)


def fit_to_silhouette(
    body: Array, shape: Shape, silhouette: Array | None, window: Camera, camera: Camera, errors_px: Array
) -> tuple[float, float, float]:
    """The values of `FIT_METRICS`, given the keypoints' errors [joint, 2]. The edges are the silhouette's own."""
    overlap = edge_px = np.nan
    if silhouette is not None:
        overlap, edge_px = agreement(silhouette, outline_of(silhouette), drawn_body(body, shape, window))
    return overlap, edge_px * camera.focal_px / window.focal_px, float(known_mean(np.linalg.norm(errors_px, axis=1)))
