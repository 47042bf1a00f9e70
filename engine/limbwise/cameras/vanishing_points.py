"""The focal length and the direction of up, from the vanishing points of a Manhattan world."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.rotations import rotation_by, unit
from limbwise.media.lens import Lens
from limbwise.media.picture import Picture, bounded_size

_SIDE_PX, _MIN_LENGTH_PX, _MOST_LINES = 960, 18, 300
_END_NOISE_PX, _MIN_NOISE_RAD = 0.35, 0.003
_MIN_UPRIGHTS, _MIN_ALIGNED_SHARE = 8, 0.4
_FOCAL_GUESS, _FOCAL_SIGMA = 0.9, 0.25  # in long sides, and of its log
# No room is quite square, and no lens quite straight: radians about each axis, and the log of the focal length.
_FLOORS = np.array([0.012, 0.012, 0.008, 0.05])
_OVERCONFIDENCE = 3
_PRIOR_SHARE = 0.6  # of the focal length's sigma, since the lines seem surer than they are
_STARTS, _STEPS, _WIDE_SCALE, _NARROW_SCALE = 4, 10, 5, 2
_NUDGE, _BATCH = 1e-6, 32  # A batch of guesses stays in the cache.
_TILT_SIGMAS_RAD = np.radians([5, 20])
_USUAL_CONTRAST = 35  # in levels; a dim picture is raised to it


@dataclass(frozen=True)
class Perspective:
    focal_px: float
    up: Array  # [3] in the camera's frame
    whitener: Array  # [3, 3] that makes errors of (log focal, up's x, up's z) standard normal
    measured: bool = True

    @classmethod
    def typical(cls, size: tuple[int, int], lens: Lens | None = None) -> "Perspective":
        """A phone, held nearly level."""
        focal, sigma = lens or (_FOCAL_GUESS, _FOCAL_SIGMA)
        return cls(focal * max(size), np.array([0.0, -1, 0]), np.diag(1 / np.append(sigma, _TILT_SIGMAS_RAD)), False)

    @property
    def focal_sigma(self) -> float:
        """Of the log."""
        return float(np.linalg.norm(np.linalg.inv(self.whitener)[0]))


def perspective_of(picture: Picture, expected: Perspective) -> Perspective | None:
    """None where the lines do not run along three square axes, as outdoors."""
    size = bounded_size(picture.size, _SIDE_PX)
    grey = picture.grey(size)
    if (gain := _USUAL_CONTRAST / (grey.std() + 1)) > 1:
        grey = cv2.addWeighted(grey, gain, grey, 0, 128 - gain * grey.mean())
    found = cv2.createLineSegmentDetector().detect(grey)[0]
    log_focal, prior_sigma = np.log(expected.focal_px / max(picture.size)), _PRIOR_SHARE * expected.focal_sigma
    ends = (np.empty((0, 2, 2)) if found is None else found.reshape(-1, 2, 2)) - (np.array(size) - 1) / 2
    lengths_px = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    kept = np.argsort(-lengths_px)[: min(_MOST_LINES, int((lengths_px > _MIN_LENGTH_PX).sum()))]
    if len(kept) < 2 * _MIN_UPRIGHTS:
        return None
    middles, along = ends[kept].mean(1) / max(size), unit(ends[kept, 1] - ends[kept, 0])
    noise_rad = np.hypot(2 * _END_NOISE_PX / lengths_px[kept], _MIN_NOISE_RAD)
    normals = along[:, ::-1] * (1, -1)
    lines = np.vstack([normals.T, -(middles * normals).sum(1)]) / noise_rad
    from_middles = np.vstack([np.ones(len(kept)), -2 * middles.T, (middles**2).sum(1)])

    def angles_off(guesses: Array) -> Array:
        """[guess, axis, line] in sigmas, for rows of heading, pitch, roll and log focal."""
        scene = _camera_from_scene(guesses).mT
        points = np.dstack([np.exp(guesses[:, 3, None, None]) * scene[..., :2], scene[..., 2]]).reshape(-1, 3)
        # For the vanishing point (v, w) and a line's middle m: (v - w m) x along, over |v - w m|.
        squares = np.column_stack([(points[:, :2] ** 2).sum(1), points[:, 2:] * points]) @ from_middles
        return (points @ lines / np.sqrt(np.abs(squares) + 1e-18)).reshape(len(guesses), 3, -1)

    def residuals(guesses: Array, robust_scale: float) -> Array:
        """[guess, line + 1]: each line against its best axis, under Geman-McClure's loss; then the focal prior."""
        each = angles_off(guesses)
        nearest = np.take_along_axis(each, np.abs(each).argmin(1)[:, None], 1)[:, 0]
        robust = nearest / np.sqrt(1 + (nearest / robust_scale) ** 2)
        return np.column_stack([robust, (guesses[:, 3] - log_focal) / prior_sigma])

    grid = (
        np.radians(np.arange(0, 90, 6)),
        np.radians(np.arange(-24, 25, 6)),
        np.radians([-4, 0, 4]),
        log_focal + expected.focal_sigma * np.array([-1.3, 0.4, 2.8]),
    )
    guesses = np.stack(np.meshgrid(*grid), -1).reshape(-1, 4)
    batches = np.array_split(guesses, len(guesses) // _BATCH)
    rough = np.hstack([np.minimum(np.abs(angles_off(each)).min(1) * noise_rad, 0.06).sum(1) for each in batches])
    guesses = guesses[np.argsort(rough)[:_STARTS]]
    for robust_scale in (_WIDE_SCALE, _NARROW_SCALE):
        guesses, costs, curvatures = _descended(partial(residuals, robust_scale=robust_scale), guesses)
    best, curvature = guesses[costs.argmin()], curvatures[costs.argmin()]
    aligned = np.abs(angles_off(best[None])[0]) < 2
    if aligned[1].sum() < _MIN_UPRIGHTS or aligned.any(0).mean() < _MIN_ALIGNED_SHARE or np.abs(best[1:3]).max() > 0.7:
        return None
    covariance = _OVERCONFIDENCE**2 * np.linalg.inv(curvature + 1e-3 * np.eye(4)) + np.diag(_FLOORS**2)
    # To first order, roll tips up toward x and pitch tips it toward -z.
    reading = np.array([[0, 0, 0, 1], [0, 0, 1, 0], [0, -1, 0, 0]])
    whitener = np.linalg.inv(np.linalg.cholesky(reading @ covariance @ reading.T))
    up = -_camera_from_scene(best[None])[0, :, 1]
    return Perspective(float(np.exp(best[3])) * max(picture.size), up, whitener)


def _camera_from_scene(guesses: Array) -> Array:
    """[guess, 3, 3]: the heading about y, then the pitch about x, then the roll about z."""
    heading, pitch, roll = rotation_by(guesses.T[:3, :, None] * np.eye(3)[[1, 0, 2], None])
    return roll @ pitch @ heading


def _descended(residuals: Callable[[Array], Array], guesses: Array) -> tuple[Array, Array, Array]:
    """Levenberg-Marquardt from all of [guess, 4] at once: where each ends, its sum of squares, and its J'J."""
    nudges, damping = _NUDGE * np.eye(5, 4, -1), np.full((len(guesses), 1, 1), 1e-3)

    def linearised(at: Array) -> tuple[Array, Array]:
        values = residuals((at[:, None] + nudges).reshape(-1, 4)).reshape(len(at), 5, -1)
        return values[:, 0], (values[:, 1:] - values[:, :1]) / _NUDGE

    errors, jacobians = linearised(guesses)
    for _ in range(_STEPS):
        damped = jacobians @ jacobians.mT * (1 + damping * np.eye(4)) + 1e-9 * np.eye(4)
        tried = guesses - np.linalg.solve(damped, jacobians @ errors[..., None])[..., 0].clip(-1, 1)
        new_errors, new_jacobians = linearised(tried)
        better = (new_errors**2).sum(1) < (errors**2).sum(1)
        guesses[better], errors[better], jacobians[better] = tried[better], new_errors[better], new_jacobians[better]
        damping *= np.where(better, 0.1, 30)[:, None, None]
    return guesses, (errors**2).sum(1), jacobians @ jacobians.mT
