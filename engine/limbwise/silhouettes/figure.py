"""One frame's observations for the Bayesian networks."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS
from limbwise.detection.noise_model import HIDDEN_BELOW
from limbwise.geometry.camera import Camera
from limbwise.media.picture import Picture, transform
from limbwise.priors.networks import JOINT_COUNT
from limbwise.silhouettes.background import Background
from limbwise.silhouettes.features import Shape2d, describe
from limbwise.silhouettes.skin import SkinModel
from limbwise.silhouettes.window import Window
from limbwise.tracking.person import TrackedPose

_MIN_AREA_PX, _FLESH_HEIGHTS = 40, 0.085
_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))


@dataclass(frozen=True)
class Figure:
    window: Window
    silhouette: Array  # [row, column] bool
    shape: Shape2d
    values: dict[str, Array]  # by the names of the networks' blocks

    def normalised(self, window_px: Array) -> Array:
        return (window_px - self.shape.centre_px) / self.shape.length_px


def feature_values(shape: Shape2d, place: Array) -> dict[str, Array]:
    """`place` is the silhouette's centre and length as shares of the frame."""
    return {
        "contour": shape.contour,
        "centre": np.append(shape.width, place),
        "skin": shape.skin,
        "corners": shape.corners,
    }


class FigureFinder:
    """Follows one silhouette through a clip: the network's, or else the region that differs from the background."""

    def __init__(self, camera: Camera, background: Background | None, near_px: Array | None = None) -> None:
        self._camera, self._background, self.near_px = camera, background, near_px
        self._skin = SkinModel()

    def find(self, picture: Picture, tracked: TrackedPose | None = None) -> Figure | None:
        camera = self._camera
        if tracked:
            corners_px = np.array(
                [np.nanmin(tracked.xy_px[: len(JOINTS)], 0), np.nanmax(tracked.xy_px[: len(JOINTS)], 0)]
            )
            corners_px += _FLESH_HEIGHTS * tracked.height_px * np.array([[-1], [1]])
        else:
            frame = Window.of_frame(picture, camera, self._background)
            near_px = None if self.near_px is None else transform(frame.camera.homography_from(camera), self.near_px)
            if (region := _region(frame.person_odds(None) > 0, near_px)) is None:
                return None
            left, top, width, height = cv2.boundingRect(region.view(np.uint8))
            corners_px = transform(
                camera.homography_from(frame.camera), np.array([[left, top], [left + width, top + height]])
            )
        self.near_px = corners_px.mean(0)
        corners_m = camera.unproject(corners_px, 1.0)
        window = Window.cut(
            picture,
            camera,
            corners_m,
            np.ptp(corners_m, axis=0).max(),
            self._background,
            tracked.mask if tracked else None,
        )
        if (silhouette := _region(window.person_odds(None) > 0, window.camera.centre_px)) is None:
            return None
        shape = describe(silhouette, self._skin.find(window.pixels, silhouette))
        centre_px = transform(camera.homography_from(window.camera), shape.centre_px)
        place = np.append(centre_px - camera.centre_px, shape.length_px * camera.focal_px / window.camera.focal_px)
        figure = Figure(window, silhouette, shape, feature_values(shape, place / max(camera.size)))
        if not tracked:
            return figure
        points = figure.normalised(transform(window.camera.homography_from(camera), tracked.xy_px))
        points[tracked.confidence < HIDDEN_BELOW] = np.nan
        return replace(
            figure, values=figure.values | {"keypoints": points[:JOINT_COUNT], "depths": tracked.depths[:JOINT_COUNT]}
        )


def _region(mask: Array, near_px: Array | None) -> Array | None:
    """The largest region, with a preference for those near a point. Small gaps do not part a body."""
    solid = cv2.morphologyEx(cv2.medianBlur(mask.view(np.uint8), 3), cv2.MORPH_CLOSE, _KERNEL)
    count, labels, stats, centres = cv2.connectedComponentsWithStats(cv2.dilate(solid, _KERNEL))
    areas = stats[1:, cv2.CC_STAT_AREA].astype(float)
    if count < 2 or areas.max() < _MIN_AREA_PX or areas.max() > 0.6 * mask.size:
        return None
    if near_px is not None:
        areas /= 1 + (np.linalg.norm(centres[1:] - near_px, axis=1) / 15) ** 2
    return (labels == areas.argmax() + 1) & (solid > 0)
