"""One frame's observations for the Bayesian networks."""

from dataclasses import dataclass

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.body.model import REST_MARKERS
from limbwise.body.skeleton import JOINTS, LIMB_JOINTS
from limbwise.geometry.camera import Camera
from limbwise.media.picture import Picture, transform
from limbwise.missing import known_mean
from limbwise.priors.networks import JOINT_COUNT
from limbwise.silhouettes.background import Background
from limbwise.silhouettes.features import Shape2d, describe
from limbwise.silhouettes.framing import PERSON_PX
from limbwise.silhouettes.overlap import distance_to_px
from limbwise.silhouettes.skin import SkinModel
from limbwise.silhouettes.window import Window
from limbwise.tracking.person import TrackedPose

_MIN_AREA_PX, _FLESH_HEIGHTS = 40, 0.085
_MOST_OFF_SILHOUETTE = 0.04  # of a keypoint, in body heights
_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))


@dataclass(frozen=True)
class Figure:
    """The networks measure from `centre_px` in units of `length_px`, both in the window."""

    window: Window
    silhouette: Array | None  # [row, column] bool; None where there are only keypoints
    centre_px: Array
    length_px: float
    values: dict[str, Array]  # by the names of the networks' blocks

    def normalised(self, window_px: Array) -> Array:
        return (window_px - self.centre_px) / self.length_px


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
        """With `tracked` there is always one."""
        camera, corners_px = self._camera, _box_around_px(tracked) if tracked else self._foreground_box_px(picture)
        if corners_px is None:
            return None
        self.near_px, corners_m = corners_px.mean(0), camera.unproject(corners_px, 1.0)
        side_m, mask = np.ptp(corners_m, axis=0).max(), tracked.mask if tracked else None
        window = Window.cut(picture, camera, corners_m, side_m, self._background, mask)
        silhouette = _region(window.person_odds(None) > 0, window.camera.centre_px)
        if not tracked:
            return None if silhouette is None else self._described(window, silhouette)
        points_px = transform(window.camera.homography_from(camera), tracked.xy_px[: len(JOINTS)])
        points_px[~tracked.observed[: len(JOINTS)]] = np.nan
        # The networks know only whole silhouettes: none that the border cuts, or that loses a limb to the background.
        inside = camera.contains(_whole_body_px(tracked)[LIMB_JOINTS]).all()
        if silhouette is not None and inside and (mask or _covers(silhouette, points_px[LIMB_JOINTS])):
            figure = self._described(window, silhouette)
        else:
            figure = Figure(window, None, window.camera.centre_px, PERSON_PX, {})
        figure.values.update(keypoints=figure.normalised(points_px[:JOINT_COUNT]), depths=tracked.depths[:JOINT_COUNT])
        return figure

    def _foreground_box_px(self, picture: Picture) -> Array | None:
        camera, frame = self._camera, Window.of_frame(picture, self._camera, self._background)
        near_px = None if self.near_px is None else transform(frame.camera.homography_from(camera), self.near_px)
        if (region := _region(frame.person_odds(None) > 0, near_px)) is None:
            return None
        left, top, width, height = cv2.boundingRect(region.view(np.uint8))
        return transform(camera.homography_from(frame.camera), np.array([[left, top], [left + width, top + height]]))

    def _described(self, window: Window, silhouette: Array) -> Figure:
        camera, shape = self._camera, describe(silhouette, self._skin.find(window.pixels, silhouette))
        centre_px = transform(camera.homography_from(window.camera), shape.centre_px)
        place = np.append(centre_px - camera.centre_px, shape.length_px * camera.focal_px / window.camera.focal_px)
        values = feature_values(shape, place / max(camera.size))
        return Figure(window, silhouette, shape.centre_px, shape.length_px, values)


def _whole_body_px(tracked: TrackedPose) -> Array:
    """[joint, 2], with a limb joint that has no keypoint about where someone who stands would have it."""
    joints_px, standing_px = (
        tracked.xy_px[: len(JOINTS)].copy(),
        REST_MARKERS[LIMB_JOINTS, 1:2] * (0, -tracked.height_px),
    )
    limbs_px = joints_px[LIMB_JOINTS]
    joints_px[LIMB_JOINTS] = np.where(np.isnan(limbs_px), standing_px + known_mean(limbs_px - standing_px, 0), limbs_px)
    return joints_px


def _box_around_px(tracked: TrackedPose) -> Array:
    """[corner, 2]."""
    joints_px, margin_px = _whole_body_px(tracked), _FLESH_HEIGHTS * tracked.height_px
    return np.array([np.nanmin(joints_px, 0) - margin_px, np.nanmax(joints_px, 0) + margin_px])


def _covers(silhouette: Array, points_px: Array) -> bool:
    columns, rows = points_px[np.isfinite(points_px[:, 0])].round().astype(int).clip(0, len(silhouette) - 1).T
    return bool((distance_to_px(silhouette)[rows, columns] < _MOST_OFF_SILHOUETTE * PERSON_PX).all())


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
