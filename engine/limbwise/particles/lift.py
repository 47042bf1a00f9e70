"""A connected body whose joints project onto given points, by least squares over its joint angles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body.assembly import assemble, relative_turns
from limbwise.body.parts import (
    JOINT_PARTS,
    KINDS,
    PART_KINDS,
    PART_ORIGINS,
    TORSO,
    Shape,
)
from limbwise.body.skeleton import PELVIS
from limbwise.geometry.camera import Camera
from limbwise.particles.joint_preferences import CONES, STANCE, STANCE_SIGMAS

_LENGTH_SIGMA = 0.05
_HEADINGS = 8
_STEP, _CONVERGED = 1e-5, 2e-3


class ImagePoints(NamedTuple):
    """Where one camera shows the joints."""

    camera: Camera
    points_px: Array  # [joint, 2]
    sigma: Array | float = 0.012


@dataclass(frozen=True)
class Lift:
    """Sigmas are in body heights, and NaN marks what is unknown. Depths are those in the first of the views."""

    views: Sequence[ImagePoints]
    pose_prior: Callable[[Array], Array]  # residuals for [body, 7, part] that lie near each other
    depths_m: Array | None = None  # [joint] behind the pelvis; in the pelvis's own place, its distance
    depth_sigma: Array | float = 0.04

    def from_scratch(self, height_m: float) -> tuple[Array, Shape]:
        """The best body [7, part] from starts that face every way, with the proportions that suit it."""
        shape = Shape(height_m)
        headings = np.arange(_HEADINGS) * 2 * np.pi / _HEADINGS
        fits = [self._solve(self._stance(heading, shape), shape, 20, _LENGTH_SIGMA) for heading in headings]
        unknowns = min(fits, key=lambda fit: fit[0])[1]
        return _pose(unknowns[None], shape)[0][0].astype(np.float32), Shape(
            height_m, unknowns[-len(KINDS) :].clip(0.8, 1.2)
        )

    def near(self, body: Array, shape: Shape) -> Array:
        """The nearest good body of this shape."""
        start = np.concatenate([body[:3, TORSO], relative_turns(body).as_rotvec().ravel(), np.ones(len(KINDS))])
        return _pose(self._solve(start, shape, 4, 1e-3)[1][None], shape)[0][0].astype(np.float32)

    def _solve(self, unknowns: Array, shape: Shape, steps: int, length_sigma: float) -> tuple[float, Array]:
        """Levenberg-Marquardt. All differences for the Jacobian are one batch."""
        px_per_height = [one.camera.focal_px * shape.height_m / one.camera.depths_m(unknowns[:3]) for one in self.views]
        steps_by_unknown = _STEP * np.eye(len(unknowns) + 1, len(unknowns), -1)

        def residuals(rows: Array) -> Array:
            return self._residuals(np.atleast_2d(rows), shape, px_per_height, length_sigma).squeeze()

        def jacobian(point: Array) -> Array:
            rows = residuals(point + steps_by_unknown)
            return (rows[1:] - rows[0]).T / _STEP

        fit = least_squares(
            residuals, unknowns, jacobian, method="lm", ftol=_CONVERGED, x_scale=1.0, max_nfev=2 * steps
        )
        return float(fit.cost), fit.x

    def _residuals(self, unknowns: Array, shape: Shape, px_per_height: list[Array], length_sigma: float) -> Array:
        bodies, turns, joints_m = _pose(unknowns, shape)
        errors = np.hstack([
            np.nan_to_num(camera.project(joints_m) - points_px) / (scale * np.reshape(sigma, (-1, 1)))
            for (camera, points_px, sigma), scale in zip(self.views, px_per_height, strict=True)
        ])  # fmt: skip
        terms = [
            errors / (1 + (errors**2).sum(-1, keepdims=True) / 25) ** 0.25,
            (unknowns[:, 3 : -len(KINDS)].reshape(len(unknowns), -1, 3) - STANCE)[:, 1:] / (3 * STANCE_SIGMAS[1:]),
            (unknowns[:, -len(KINDS) :] - 1) / length_sigma,
            2 * CONES.residuals(turns.as_matrix()),
            self.pose_prior(bodies),
        ]
        if self.depths_m is not None:
            depths_m = depths_behind_pelvis_m(self.views[0].camera, joints_m)
            terms.append(np.nan_to_num(depths_m - self.depths_m) / (self.depth_sigma * shape.height_m))
        return np.concatenate([term.reshape(len(unknowns), -1) for term in terms], axis=1)

    def _stance(self, heading: float, shape: Shape) -> Array:
        """The easy stance facing one way, rolled, scaled and moved onto the points."""
        camera, points_px, _ = self.views[0]
        known = np.isfinite(points_px).all(1)
        turns = STANCE.copy()
        facing = Rotation.from_euler("yx", [heading, np.pi])
        turns[TORSO] = facing.as_rotvec()
        model = shape.joints_m(assemble(np.zeros(3), Rotation.from_rotvec(turns), shape.sockets_m))[known, :2] @ [1, 1j]
        seen = points_px[known] @ [1, 1j]
        model_offsets, seen_offsets = model - model.mean(), seen - seen.mean()
        roll = float(np.angle(np.vdot(model_offsets, seen_offsets)))
        px_per_m = np.linalg.norm(seen_offsets) / np.linalg.norm(model_offsets)
        pelvis = seen.mean() - px_per_m * np.exp(1j * roll) * model.mean()
        turns[TORSO] = (Rotation.from_matrix(camera.rotation.T) * Rotation.from_euler("z", roll) * facing).as_rotvec()
        root_m = camera.unproject(np.array([pelvis.real, pelvis.imag]), camera.focal_px / px_per_m)
        return np.concatenate([root_m, turns.ravel(), np.ones(len(KINDS))])


def depths_behind_pelvis_m(camera: Camera, joints_m: Array) -> Array:
    """[..., joint] as `Lift` takes them: the pelvis's own entry is its distance."""
    depths_m = camera.depths_m(joints_m)
    depths_m[..., 1:] -= depths_m[..., [PELVIS]]
    return depths_m


def _pose(unknowns: Array, shape: Shape) -> tuple[Array, Rotation, Array]:
    """Bodies, turns and joints for rows of pelvis (3), turns (3 a part) and length factors (1 a kind)."""
    turns = Rotation.from_rotvec(unknowns[:, 3 : -len(KINDS)].reshape(len(unknowns), -1, 3))
    offsets_m = shape.offsets_m * unknowns[:, -len(KINDS) :][:, PART_KINDS[JOINT_PARTS], None]
    bodies = assemble(unknowns[:, :3], turns, offsets_m[:, PART_ORIGINS])
    carriers = np.swapaxes(bodies, 1, 2)[:, JOINT_PARTS]
    return bodies, turns, carriers[..., :3] + Rotation.from_quat(carriers[..., 3:]).apply(offsets_m)
