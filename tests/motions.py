"""Results whose every joint and rotation is known by formula, at any time."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise import Result
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.angles import angles_deg
from limbwise.body.pose import Pose
from limbwise.geometry.camera import Camera
from limbwise.result import View

HEIGHT_M = 1.8
SIZES_M = HEIGHT_M * np.array([1.03, 0.95, 0.97, 1.04, 0.96, 1.1, 0.92, 1.02, 0.98, 1.05])  # nobody is average
HEADING_DEG = 35
CAMERA = Camera((320, 240), 330, np.diag([1.0, -1, -1]), np.array([0, 0.9, 4]))
_Y = np.array([0.0, 1, 0])


def posed(time_s, **turns_deg):
    """A pose with Y up. Each segment's turn on its parent is given as Z, X and Y angles."""
    assert set(turns_deg) <= set(model.SEGMENTS)
    zeros = np.zeros_like(time_s)
    angles = [[zeros + angle for angle in turns_deg.get(segment, (0, 0, 0))] for segment in model.SEGMENTS]
    rotations = Rotation.from_euler("ZXY", np.transpose(angles, (2, 0, 1)), degrees=True).as_matrix()
    for segment, parent in list(enumerate(model.PARENTS))[1:]:
        rotations[:, segment] = rotations[:, parent] @ rotations[:, segment]
    return Pose.from_rotations(np.column_stack([zeros, zeros + 0.93, 0.3 * time_s]), rotations)


def walking(time_s):
    """Unlike on the left and the right, with a knee that bends through 90 degrees."""
    swing = np.sin(2 * np.pi * time_s)
    pose = posed(
        time_s, pelvis=(0, 5, 0), trunk=(0, 8, 6 * swing), neck=(0, 10 * swing, 0), head=(0, 5, 30 * swing),
        left_thigh=(8, -20 - 30 * swing, 0), left_shin=(0, 70 + 50 * swing, 0), left_foot=(0, 10 * swing, 0),
        right_thigh=(0, 15 * swing, 0), right_shin=(0, 25, 0),
        left_upper_arm=(15, 30 * swing, 0), left_forearm=(0, -40, 0), left_hand=(0, 0, -40 * swing),
        right_upper_arm=(-40, -30 * swing, 0), right_forearm=(0, -80 - 30 * swing, 0), right_hand=(20, 0, 0),
    )  # fmt: skip
    return pose.in_world(Rotation.from_euler("y", HEADING_DEG, degrees=True).as_matrix(), np.zeros(3))


def joints_m(pose):
    return pose.markers_m(SIZES_M)[:, : len(sk.RESULT_JOINTS)]


def walk(time_s):
    """[frame, joint, 3] of the 17 joints that every method gives."""
    return joints_m(walking(time_s))[:, : len(sk.JOINTS)]


def lost(pose, frames):
    """The pose with nobody in these frames."""
    arrays = [each.copy() for each in (pose.root_m, pose.pelvis, pose.angles_rad)]
    for each in arrays:
        each[frames] = np.nan
    return Pose(*arrays)


def result_of(time_s, pose=None, world_from_upright=None, floor_m=0.0, camera=CAMERA):
    """`pose` is upright, with its floor at 0; the result's own world may be turned from that and raised."""
    pose, turn = pose or walking(time_s), np.eye(3) if world_from_upright is None else world_from_upright
    xyz_m = joints_m(pose)
    xy_px, found = camera.project(xyz_m), np.isfinite(pose.root_m[:, 0])
    visible = found[:, None] & (np.arange(len(sk.RESULT_JOINTS)) != sk.RIGHT_WRIST)
    quaternions = np.full((len(time_s), len(model.SEGMENTS), 4), np.nan)
    quaternions[found] = Rotation.from_matrix(turn @ pose.rotations[found] @ model.T_POSE.mT).as_quat()
    angles = angles_deg(pose, xyz_m, _Y, time_s)
    return Result(
        time_s=time_s,
        xyz_m=(xyz_m + floor_m * _Y) @ turn.T,
        radius90_m=0.05 + 0 * xyz_m[..., 0],
        angles_deg=angles,
        views=[View("cam1", camera.size, camera.in_world(turn, floor_m * turn[:, 1]).fields(), xy_px, visible)],
        metrics={},
        warnings=[],
        run={"options": {"height_m": HEIGHT_M, "capture_fps": None}},
        up=tuple(turn[:, 1].tolist()),
        floor_m=floor_m,
        rotations=dict(zip(model.SEGMENTS, quaternions.swapaxes(0, 1), strict=True)),
        angles90_deg={name: 3 + number + 0 * track for number, (name, track) in enumerate(angles.items())},
    )


def as_format_1(result):
    """17 joints and no rotations."""
    count = len(sk.JOINTS)
    views = [replace(view, xy_px=view.xy_px[:, :count], visible=view.visible[:, :count]) for view in result.views]
    joints = {"joints": sk.JOINTS, "xyz_m": result.xyz_m[:, :count], "radius90_m": result.radius90_m[:, :count]}
    return replace(result, **joints, views=views, rotations={}, angles90_deg={}, format=1)


@dataclass
class Case:
    """A result that exports must get right, and what they should then hold at any time."""

    time_s: np.ndarray
    world_from_upright: np.ndarray = field(default_factory=lambda: np.eye(3))
    floor_m: float = 0.0
    gaps_s: tuple = ()
    joint_count: int = len(sk.RESULT_JOINTS)  # Some methods leave the last ones null.
    slack_m: float = 5e-5  # more where samples lie between rows

    def pose(self, time_s):
        pose = walking(time_s)
        for start_s, end_s in self.gaps_s:
            pose = lost(pose, (start_s < time_s) & (time_s < end_s))
        return pose

    def upright_m(self, time_s):
        xyz_m = joints_m(self.pose(time_s))
        xyz_m[:, self.joint_count :] = np.nan
        return xyz_m

    def world_m(self, time_s):
        return (self.upright_m(time_s) + self.floor_m * _Y) @ self.world_from_upright.T

    @cached_property
    def result(self):
        result = result_of(self.time_s, self.pose(self.time_s), self.world_from_upright, self.floor_m)
        [view] = result.views
        for values in (result.xyz_m, result.radius90_m, view.xy_px):
            values[:, self.joint_count :] = np.nan
        view.visible[:, self.joint_count :] = False
        return result

    def check_clock(self, time_s, rate_hz):
        np.testing.assert_allclose(np.diff(time_s), 1 / rate_hz, atol=1e-5)
        np.testing.assert_allclose(time_s[[0, -1]], self.time_s[[0, -1]], atol=0.99 / rate_hz)


_Z_UP = Rotation.from_euler("x", 90, degrees=True).as_matrix()
CASES = {
    "gaps": Case(np.arange(40) / 30, gaps_s=((-1, 0.05), (0.51, 0.65), (1.25, 9))),
    "variable rate": Case(np.cumsum(np.random.default_rng(0).choice([0.01, 0.02, 0.033], 60)), slack_m=0.006),
    "z up, late, no toes": Case(2 + np.arange(30) / 25, _Z_UP, floor_m=-0.4, joint_count=sk.LEFT_TOE),
    "photo": Case(np.zeros(1)),
}
