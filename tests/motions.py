"""Results whose every joint is known by formula, at any time."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise import Result
from limbwise.body import skeleton as sk
from limbwise.body.angles import angles_deg
from limbwise.geometry.camera import Camera
from limbwise.body.parts import PARTS, Shape, assemble
from limbwise.result import View

SHAPE = Shape(1.8)
HEADING_DEG = 35
CAMERA = Camera((320, 240), 330, np.diag([1.0, -1, -1]), np.array([0, 0.9, 4]))


def posed(time_s, **turns_deg):
    """[frame, joint, 3] with Y up. Each part's turn on its parent is given as Z, X and Y angles."""
    zeros = np.zeros_like(time_s)
    angles = [[zeros + angle for angle in turns_deg.get(part, (0, 0, 0))] for part in PARTS]
    turns = Rotation.from_euler("ZXY", np.transpose(angles, (2, 0, 1)), degrees=True)
    root_m = np.column_stack([zeros, zeros + 0.93, 0.3 * time_s])
    return SHAPE.joints_m(assemble(root_m, turns, SHAPE.sockets_m))


def walk(time_s):
    """Unlike on the left and the right, with a knee that bends through 90 degrees."""
    swing = np.sin(2 * np.pi * time_s)
    xyz_m = posed(
        time_s, torso=(0, 5, 0), head=(0, 10 * swing, 0),
        left_thigh=(8, -20 - 30 * swing, 0), left_shin=(0, 70 + 50 * swing, 0), left_foot=(0, 10 * swing, 0),
        right_thigh=(0, 15 * swing, 0), right_shin=(0, 25, 0),
        left_upper_arm=(15, 30 * swing, 0), left_forearm=(0, -40, 0),
        right_upper_arm=(-40, -30 * swing, 0), right_forearm=(0, -80 - 30 * swing, 0),
    )  # fmt: skip
    return xyz_m @ Rotation.from_euler("y", HEADING_DEG, degrees=True).as_matrix().T


def result_of(time_s, xyz_m=None, world_from_upright=None, floor_m=0.0, camera=CAMERA):
    """`xyz_m` is upright, with its floor at 0; the result's own world may be turned from that and raised."""
    xyz_m = walk(time_s) if xyz_m is None else xyz_m
    turn = np.eye(3) if world_from_upright is None else world_from_upright
    xy_px = camera.project(xyz_m)
    visible = np.isfinite(xy_px[..., 0]) & (np.arange(len(sk.JOINTS)) != sk.RIGHT_WRIST)
    return Result(
        time_s=time_s,
        xyz_m=(xyz_m + np.array([0, floor_m, 0])) @ turn.T,
        radius90_m=0.05 + 0 * xyz_m[..., 0],
        angles_deg=angles_deg(xyz_m),
        views=[View("cam1", camera.size, camera.in_world(turn, floor_m * turn[:, 1]).fields(), xy_px, visible)],
        metrics={},
        warnings=[],
        run={"options": {"height_m": SHAPE.height_m, "capture_fps": None}},
        up=tuple(turn[:, 1].tolist()),
        floor_m=floor_m,
    )


@dataclass
class Case:
    """A result that exports must get right, and what they should then hold at any time."""

    time_s: np.ndarray
    world_from_upright: np.ndarray = field(default_factory=lambda: np.eye(3))
    floor_m: float = 0.0
    gaps_s: tuple = ()
    toes: bool = True
    slack_m: float = 5e-5  # more where samples lie between rows

    def upright_m(self, time_s):
        xyz_m = walk(time_s)
        for start_s, end_s in self.gaps_s:
            xyz_m[(start_s < time_s) & (time_s < end_s)] = np.nan
        xyz_m[:, sk.TOES] *= 1 if self.toes else np.nan
        return xyz_m

    def world_m(self, time_s):
        return (self.upright_m(time_s) + np.array([0, self.floor_m, 0])) @ self.world_from_upright.T

    @cached_property
    def result(self):
        return result_of(self.time_s, self.upright_m(self.time_s), self.world_from_upright, self.floor_m)

    def check_clock(self, time_s, rate_hz):
        np.testing.assert_allclose(np.diff(time_s), 1 / rate_hz, atol=1e-5)
        np.testing.assert_allclose(time_s[[0, -1]], self.time_s[[0, -1]], atol=0.99 / rate_hz)


_Z_UP = Rotation.from_euler("x", 90, degrees=True).as_matrix()
CASES = {
    "gaps": Case(np.arange(40) / 30, gaps_s=((-1, 0.05), (0.51, 0.65), (1.25, 9))),
    "variable rate": Case(np.cumsum(np.random.default_rng(0).choice([0.01, 0.02, 0.033], 60)), slack_m=0.006),
    "z up, late, no toes": Case(2 + np.arange(30) / 25, _Z_UP, floor_m=-0.4, toes=False),
    "photo": Case(np.zeros(1)),
}
