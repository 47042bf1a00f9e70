"""The focal length and the direction of up, from the vanishing points of a Manhattan world."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import OptimizeResult, least_squares
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.geometry.rotations import unit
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
_STARTS, _MOST_EVALUATIONS, _WIDE_SCALE, _NARROW_SCALE = 4, 50, 5, 2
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
    grey = cv2.cvtColor(picture.whole(size), cv2.COLOR_RGB2GRAY)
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

    def angles_off(guesses: Array) -> Array:
        """[guess, axis, line] in sigmas, for rows of heading, pitch, roll and log focal."""
        scene = np.swapaxes(Rotation.from_euler("yxz", guesses[:, :3]).as_matrix(), 1, 2)
        toward = np.exp(guesses[:, 3, None, None, None]) * scene[:, :, None, :2] - middles * scene[:, :, None, 2:]
        return (
            (toward[..., 0] * along[:, 1] - toward[..., 1] * along[:, 0])
            / (np.linalg.norm(toward, axis=-1) + 1e-9)
            / noise_rad
        )

    def residuals(guess: Array, robust_scale: float) -> Array:
        """Each line against the axis that suits it best, under Geman-McClure's loss; then the focal prior."""
        each = angles_off(guess[None])[0]
        nearest = np.take_along_axis(each, np.abs(each).argmin(0)[None], 0)[0]
        return np.append(nearest / np.hypot(1, nearest / robust_scale), (guess[3] - log_focal) / prior_sigma)

    def descended(guess: Array, robust_scale: float) -> OptimizeResult:
        return least_squares(
            residuals, guess, method="lm", x_scale=1.0, ftol=1e-3, max_nfev=_MOST_EVALUATIONS, args=(robust_scale,)
        )

    grid = (
        np.radians(np.arange(0, 90, 6)),
        np.radians(np.arange(-24, 25, 6)),
        np.radians([-4, 0, 4]),
        log_focal + expected.focal_sigma * np.array([-1.3, 0.4, 2.8]),
    )
    guesses = np.stack(np.meshgrid(*grid), -1).reshape(-1, 4)
    rough = np.minimum(np.abs(angles_off(guesses)).min(1) * noise_rad, 0.06).sum(1)
    fits = [descended(descended(guess, _WIDE_SCALE).x, _NARROW_SCALE) for guess in guesses[np.argsort(rough)[:_STARTS]]]
    fit = min(fits, key=lambda each: each.cost)
    best, curvature = fit.x, fit.jac.T @ fit.jac
    aligned = np.abs(angles_off(best[None])[0]) < 2
    if aligned[1].sum() < _MIN_UPRIGHTS or aligned.any(0).mean() < _MIN_ALIGNED_SHARE or np.abs(best[1:3]).max() > 0.7:
        return None
    covariance = _OVERCONFIDENCE**2 * np.linalg.inv(curvature + 1e-3 * np.eye(4)) + np.diag(_FLOORS**2)
    # To first order, roll tips up toward x and pitch tips it toward -z.
    reading = np.array([[0, 0, 0, 1], [0, 0, 1, 0], [0, -1, 0, 0]])
    whitener = np.linalg.inv(np.linalg.cholesky(reading @ covariance @ reading.T))
    up = Rotation.from_euler("yxz", best[:3]).apply((0, -1, 0))
    return Perspective(float(np.exp(best[3])) * max(picture.size), up, whitener)
