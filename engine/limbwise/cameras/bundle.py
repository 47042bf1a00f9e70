"""Bundle adjustment of one camera's poses and the scene's points, by Levenberg-Marquardt with a Schur complement.

A point is a direction and an inverse depth from where the camera first saw it, so that far points and a camera that
only turns are well conditioned. Rays are x/z and y/z at a zoom of 1.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.camera_path import CameraPath
from limbwise.geometry.rotations import cross, rotation_by, tangents, unit

_ROBUST_SCALE = 1.5  # in sigmas
_INVERSE_DEPTH_SIGMA = 0.4  # per metre, about the guess. It alone sets the scale.
_ACCELERATION_M_S2, _ZOOM_PER_S = 3, 0.5
_CONVERGED = 0.004
_ROTATION, _POSITION, _ZOOM, _WIDTH = slice(0, 3), slice(3, 6), 6, 7


class Model(NamedTuple):
    """What may change, beside the camera's rotation."""

    travels: bool
    zooms: bool
    focal_sigma: float = 0  # of the log of a factor on all zooms; 0 holds it


@dataclass(frozen=True, eq=False)
class Bundle:
    time_s: Array  # [frame]
    path: CameraPath
    rays: Array  # [frame, point, 2], NaN where a point is not seen
    sigma: float  # of a ray
    anchors_m: Array  # [point, 3]
    directions: Array  # [point, 3]
    inverse_depths: Array  # [point]
    guesses: Array  # [point] of those

    def only(self, frames: Array | slice, points: Array | slice) -> "Bundle":
        own = (each[points] for each in (self.anchors_m, self.directions, self.inverse_depths, self.guesses))
        return Bundle(self.time_s[frames], self.path.only(frames), self.rays[frames][:, points], self.sigma, *own)

    def errors(self) -> Array:
        """[frame, point] in sigmas."""
        pairs, errors = np.nonzero(np.isfinite(self.rays[..., 0])), np.full(self.rays.shape[:2], np.nan)
        errors[pairs] = np.linalg.norm(_residuals(self, *pairs)[0], axis=1)
        return errors


def misfit(bundle: Bundle) -> float:
    """The mean robust loss of a ray."""
    return float(np.nanmean(np.log1p((bundle.errors() / _ROBUST_SCALE) ** 2)))


def adjusted(bundle: Bundle, model: Model, steps: int, held: int = 1, points_free: bool = True) -> Bundle:
    """The first `held` frames stay as they are, but for the focal length."""
    count, pairs = len(bundle.time_s), np.nonzero(np.isfinite(bundle.rays[..., 0]))
    own = np.repeat([True, model.travels, model.zooms], (3, 3, 1))
    free = np.append((np.arange(count)[:, None] >= held) & own, model.focal_sigma > 0)
    priors, damping = _priors(bundle.time_s, model), 1e-4
    energy = _energy(bundle, pairs, priors)
    for _ in range(steps):
        equations = _normal_equations(bundle, pairs, priors, model)
        while damping < 1e3:
            tried = _moved(bundle, *_solved(equations, free, damping, points_free))
            if (gain := energy - _energy(tried, pairs, priors)) > 0:
                break
            damping *= 30
        else:
            break
        bundle, energy, damping = tried, energy - gain, damping / 10
        if gain < _CONVERGED * energy:
            break
    return bundle


def _residuals(bundle: Bundle, frames: Array, points: Array) -> tuple[Array, Array, Array]:
    """[ray, 2] in sigmas; and [ray, 3] the point in the camera's frame, up to scale, and its anchor from the camera."""
    levers_m = bundle.anchors_m[points] - bundle.path.positions_m[frames]
    toward = bundle.directions[points] + bundle.inverse_depths[points, None] * levers_m
    seen = np.einsum("rij,rj->ri", bundle.path.rotations[frames], toward)
    seen[:, 2] = np.maximum(seen[:, 2], 0.02)
    rays = bundle.path.zooms[frames, None] * seen[:, :2] / seen[:, 2:]
    return (rays - bundle.rays[frames, points]) / bundle.sigma, seen, levers_m


def _priors(time_s: Array, model: Model) -> Array:
    """[residual, frame * width + 1] on `_values`: a smooth path, a steady zoom, and the focal length."""
    count, steps_s = len(time_s), np.maximum(np.diff(time_s), 1e-3)[:, None]
    speeds = np.diff(np.eye(count), axis=0) / steps_s
    accelerations = np.diff(speeds, axis=0) / (steps_s[1:] + steps_s[:-1]) * 2
    rows = np.vstack([
        np.kron(accelerations / _ACCELERATION_M_S2, np.eye(_WIDTH)[_POSITION]),
        np.kron(speeds / _ZOOM_PER_S, np.eye(_WIDTH)[[_ZOOM]]),
    ])  # fmt: skip
    rows = np.pad(rows, ((0, 1), (0, 1)))
    rows[-1, -1] = model.focal_sigma and 1 / model.focal_sigma
    return rows


def _values(path: CameraPath) -> Array:
    logs = np.log(path.zooms)
    return np.append(np.column_stack([0 * path.positions_m, path.positions_m, logs]), logs[0])


def _energy(bundle: Bundle, pairs: tuple[Array, ...], priors: Array) -> float:
    squares = (_residuals(bundle, *pairs)[0] ** 2).sum(1)
    depths = (bundle.inverse_depths - bundle.guesses) / _INVERSE_DEPTH_SIGMA
    rays = _ROBUST_SCALE**2 * np.log1p(squares / _ROBUST_SCALE**2).sum()
    return float(rays + depths @ depths + ((priors @ _values(bundle.path)) ** 2).sum())


def _normal_equations(bundle: Bundle, pairs: tuple[Array, ...], priors: Array, model: Model) -> tuple[Array, ...]:
    """The blocks of the cameras, of each point and between them, and both gradients."""
    (frames, points), (count, total) = pairs, bundle.rays.shape[:2]
    errors, seen, levers_m = _residuals(bundle, frames, points)
    flat, scales = seen[:, :2] / seen[:, 2:], bundle.path.zooms[frames] / bundle.sigma
    by_seen = (
        np.concatenate([np.tile(np.eye(2), (len(seen), 1, 1)), -flat[..., None]], 2)
        * (scales / seen[:, 2])[:, None, None]
    )
    by_world = by_seen @ bundle.path.rotations[frames]
    columns = [
        cross(seen[:, None], by_seen), -by_world * bundle.inverse_depths[points, None, None],
        (flat * scales[:, None])[..., None], by_world @ tangents(bundle.directions)[points],
        by_world @ levers_m[..., None] * model.travels, errors[..., None],
    ]  # fmt: skip
    rows = np.zeros((count, total, 2, _WIDTH + 4))
    rows[pairs] = np.concatenate(columns, 2) / np.sqrt(1 + (errors**2).sum(1) / _ROBUST_SCALE**2)[:, None, None]
    by_frame, by_point = rows.reshape(count, -1, _WIDTH + 4), rows.swapaxes(0, 1).reshape(total, -1, _WIDTH + 4)
    of_frames, of_points = by_frame[..., :_WIDTH].mT @ by_frame, by_point[..., _WIDTH:-1].mT @ by_point[..., _WIDTH:]
    between = np.zeros((total, 3, count, _WIDTH))
    between[points, :, frames] = rows[pairs][..., _WIDTH:-1].mT @ rows[pairs][..., :_WIDTH]
    cameras = np.zeros((count, _WIDTH, count, _WIDTH))
    cameras[np.arange(count), :, np.arange(count)] = of_frames[..., :_WIDTH]
    # The last unknown, the focal length, acts as all zooms together.
    spread = np.column_stack([np.eye(count * _WIDTH), np.tile(np.eye(_WIDTH)[_ZOOM], count)])
    between = np.concatenate([between.reshape(total, 3, -1), between[..., _ZOOM].sum(2, keepdims=True)], 2)
    cameras = spread.T @ cameras.reshape(len(spread), -1) @ spread + priors.T @ priors
    gradient = of_frames[..., -1].ravel() @ spread + priors.T @ (priors @ _values(bundle.path))
    of_points[:, 2, 2] += _INVERSE_DEPTH_SIGMA**-2
    of_points[:, 2, 3] += (bundle.inverse_depths - bundle.guesses) / _INVERSE_DEPTH_SIGMA**2
    return cameras, of_points[..., :3], between, gradient, of_points[..., 3:]


def _solved(equations: tuple[Array, ...], free: Array, damping: float, points_free: bool) -> tuple[Array, Array]:
    cameras, points, between, gradient, point_gradients = equations
    cameras, between = cameras[np.ix_(free, free)], between[..., free]
    inverses = points_free * np.linalg.inv(points * (1 + damping * np.eye(3)) + 1e-6 * np.eye(3))
    weighted = (inverses @ between).reshape(-1, len(cameras))
    schur = cameras + np.diag(damping * cameras.diagonal() + 1e-3) - between.reshape(weighted.shape).T @ weighted
    steps = np.zeros(len(free))
    steps[free] = np.linalg.solve(schur, point_gradients.ravel() @ weighted - gradient[free])
    return steps, -(inverses @ (point_gradients + between @ steps[free, None]))[..., 0]


def _moved(bundle: Bundle, steps: Array, point_steps: Array) -> Bundle:
    own, path = steps[:-1].reshape(-1, _WIDTH), bundle.path
    zooms = path.zooms * np.exp((own[:, _ZOOM] + steps[-1]).clip(-0.5, 0.5))
    return replace(
        bundle,
        path=CameraPath(rotation_by(own[:, _ROTATION]) @ path.rotations, path.positions_m + own[:, _POSITION], zooms),
        directions=unit(bundle.directions + (tangents(bundle.directions) @ point_steps[:, :2, None])[..., 0]),
        inverse_depths=np.maximum(bundle.inverse_depths + point_steps[:, 2], 0),
    )
