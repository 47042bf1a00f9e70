"""A posed, proportioned body from joints in one picture."""

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.body.camera import Camera
from limbwise.body.joint_ranges import range_residuals
from limbwise.body.parts import JOINT_PARTS, KINDS, PART_KINDS, PART_ORIGINS, PARTS, TORSO, Shape, assemble
from limbwise.body.skeleton import HIPS

# An easy stance, as rotation vectors of the left side's parts, and how far each axis tends to stray from it (rad).
_STANCE = np.array([(0, 0, 0), (0, 0, 0), (-0.2, 0, 0.2), (-0.7, 0, 0), (-0.25, 0, 0.05), (0.4, 0, 0), (0, 0, 0)])
_SPREAD = np.array(
    [(9, 9, 9), (0.3, 0.3, 0.2), (0.6, 0.6, 0.7), (0.9, 0.1, 0.1), (0.5, 0.25, 0.25), (0.6, 0.1, 0.05), (0.2, 0.1, 0.1)]
)
_MIRROR = np.array([(1, -1, -1) if name.startswith("right") else (1, 1, 1) for name in PARTS])
STANCE, SPREAD = _STANCE[PART_KINDS] * _MIRROR, _SPREAD[PART_KINDS]

_LENGTH_SPREAD = 0.05
_POINT_SPREAD_HEIGHTS = 0.012
_DEPTH_SPREAD_HEIGHTS = 0.04
_LEAN_SPREAD = 0.25  # of the torso toward or away from the camera
_HEADINGS = 6
_STEP = 1e-5


def lift(
    points_px: Array, camera: Camera, height_m: float, depths_m: Array | None = None, trust: Array | None = None
) -> tuple[Array, Shape]:
    """The likeliest body [7, part] with joints at `points_px` [joint, 2] (NaN where unknown), and its shape.

    `depths_m` [joint] are hints at each joint's depth behind the hips. `trust` [joint] scales each point's weight.
    The camera's frame is the world.
    """
    known = np.isfinite(points_px).all(1)
    weights = (known if trust is None else known * trust)[:, None]
    average = Shape(height_m)

    def pose(unknowns: Array) -> tuple[Array, Rotation, Array]:
        """For rows of pelvis (3), turns (3 a part) and length factors (1 a kind)."""
        turns = Rotation.from_rotvec(unknowns[:, 3 : -len(KINDS)].reshape(len(unknowns), -1, 3))
        offsets_m = average.offsets_m * unknowns[:, -len(KINDS) :][:, PART_KINDS[JOINT_PARTS], None]
        bodies = assemble(unknowns[:, :3], turns, offsets_m[:, PART_ORIGINS])
        carriers = np.swapaxes(bodies, 1, 2)[:, JOINT_PARTS]
        return bodies, turns, carriers[..., :3] + Rotation.from_quat(carriers[..., 3:]).apply(offsets_m)

    def residuals(unknowns: Array, px_per_height: float) -> Array:
        _, turns, joints_m = pose(unknowns)
        matrices = turns.as_matrix()
        misses = (camera.project(joints_m) - np.nan_to_num(points_px)) / (_POINT_SPREAD_HEIGHTS * px_per_height)
        terms = [
            weights * misses / (1 + (misses**2).sum(-1, keepdims=True) / 25) ** 0.25,
            (unknowns[:, 3 : -len(KINDS)].reshape(len(unknowns), -1, 3) - STANCE)[:, 1:] / SPREAD[1:],
            (unknowns[:, -len(KINDS) :] - 1) / _LENGTH_SPREAD,
            2 * range_residuals(matrices),
            matrices[:, TORSO, 2, 1] / _LEAN_SPREAD,
        ]
        if depths_m is not None:
            behind_m = joints_m[..., 2] - joints_m[:, HIPS, 2].mean(1, keepdims=True)
            terms.append(np.nan_to_num(behind_m - depths_m) / (_DEPTH_SPREAD_HEIGHTS * height_m))
        return np.concatenate([term.reshape(len(unknowns), -1) for term in terms], axis=1)

    def jacobian(unknowns: Array, px_per_height: float) -> Array:
        rows = residuals(unknowns + _STEP * np.eye(len(unknowns) + 1, len(unknowns), -1), px_per_height)
        return (rows[1:] - rows[0]).T / _STEP

    starts = [_start(heading, points_px, camera, average) for heading in np.arange(_HEADINGS) * 2 * np.pi / _HEADINGS]
    px_per_height = camera.focal_px * height_m / np.median([start[2] for start in starts])
    fits = [
        least_squares(
            lambda unknowns, px: residuals(unknowns[None], px)[0],
            start, jacobian, method="lm", ftol=1e-3, max_nfev=25, args=(px_per_height,),
        )
        for start in starts
    ]  # fmt: skip
    best = min(fits, key=lambda fit: fit.cost).x
    return pose(best[None])[0][0].astype(np.float32), Shape(height_m, best[-len(KINDS) :].clip(0.8, 1.2))


def _start(heading: float, points_px: Array, camera: Camera, shape: Shape) -> Array:
    """The easy stance facing one way, rolled, scaled and moved onto the points."""
    known = np.isfinite(points_px).all(1)
    turns = STANCE.copy()
    facing = Rotation.from_euler("yx", [heading, np.pi])
    turns[TORSO] = facing.as_rotvec()
    model = shape.joints_m(assemble(np.zeros(3), Rotation.from_rotvec(turns), shape.sockets_m))[known, :2] @ [1, 1j]
    seen = points_px[known] @ [1, 1j]
    model_spread, seen_spread = model - model.mean(), seen - seen.mean()
    roll = float(np.angle(np.vdot(model_spread, seen_spread)))
    px_per_m = np.linalg.norm(seen_spread) / np.linalg.norm(model_spread)
    pelvis = seen.mean() - px_per_m * np.exp(1j * roll) * model.mean()
    turns[TORSO] = (Rotation.from_euler("z", roll) * facing).as_rotvec()
    root_m = camera.unproject(np.array([pelvis.real, pelvis.imag]), camera.focal_px / px_per_m)
    return np.concatenate([root_m, turns.ravel(), np.ones(len(KINDS))])
