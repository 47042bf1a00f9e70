"""The pose that joint centres imply, in closed form."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import model
from limbwise.body import skeleton as sk
from limbwise.body.frames import part_axes, trunk_axes
from limbwise.body.parts import PARTS
from limbwise.body.pose import Pose
from limbwise.geometry.rotations import axes, rotation_by, swing, unit

_LUMBAR, _MID_SHOULDER = model.REST_MARKERS[sk.markers("lumbar", "mid_shoulder")]
# No joint centre shows the pelvis's tilt. Against the line from hips to shoulders it leans forward by the first figure,
# and back by the second times the thighs' flexion from that line: a regression on the pelvis markers of UI-PRMD.
_PELVIS_LEAN_RAD, _PELVIS_PER_FLEXION = 0.075, 0.19


def pose_through(xyz_m: Array, pelvis_up: Array | None = None) -> Pose:
    """The pose whose segments point as the bones between [frame, joint, 3] do; NaN where a frame has no body.

    Knees and elbows are hinges, which fixes the limbs' twist. The head follows the neck, the hands the forearms, and
    a foot with no toe its shin. `pelvis_up` [frame, 3] is the pelvis's own axis, where markers give it.
    """
    parts = part_axes(xyz_m)
    rotations = np.empty((len(xyz_m), len(model.SEGMENTS), 3, 3))
    for part, name in list(enumerate(PARTS))[2:]:
        rotations[:, model.SEGMENTS.index(name)] = parts[:, part]
    hands, forearms, feet, shins = (model.segments(name) for name in ("hand", "forearm", "foot", "shin"))
    rotations[:, hands] = rotations[:, forearms]
    rotations[:, feet] = np.where(np.isnan(rotations[:, feet]), rotations[:, shins], rotations[:, feet])

    root_m, mid_shoulder_m = xyz_m[:, sk.HIPS].mean(1), xyz_m[:, sk.SHOULDERS].mean(1)
    left = unit(xyz_m[:, sk.LEFT_HIP] - xyz_m[:, sk.RIGHT_HIP])
    up = _usual_pelvis_up(xyz_m) if pelvis_up is None else pelvis_up
    pelvis = axes(up - left * (up * left).sum(1, keepdims=True), left)
    spine_m = np.linalg.norm(mid_shoulder_m - root_m, axis=1, keepdims=True) / np.linalg.norm(_MID_SHOULDER)
    shoulder_line = xyz_m[:, sk.LEFT_SHOULDER] - xyz_m[:, sk.RIGHT_SHOULDER]
    trunk = axes(mid_shoulder_m - root_m - spine_m * (pelvis @ _LUMBAR), shoulder_line)
    neck = swing(trunk @ model.OFFSETS[sk.HEAD], xyz_m[:, sk.HEAD] - xyz_m[:, sk.NECK]) @ trunk
    rotations[:, model.segments("pelvis", "trunk", "neck", "head")] = np.stack([pelvis, trunk, neck, neck], 1)
    rotations[:, model.segments("clavicle")] = (swing(trunk[..., 0], shoulder_line) @ trunk)[:, None]
    return Pose.from_rotations(root_m, rotations)


def _usual_pelvis_up(xyz_m: Array) -> Array:
    trunk = trunk_axes(xyz_m, sk.HIPS)
    thighs = unit(xyz_m[:, sk.markers("knee")] - xyz_m[:, sk.HIPS]) @ trunk
    flexion_rad = np.arccos(-thighs[..., 1].clip(-1, 1)) * unit(thighs[..., [0, 2]])[..., 1]
    lean_rad = _PELVIS_LEAN_RAD - _PELVIS_PER_FLEXION * flexion_rad.mean(1)
    return (trunk @ rotation_by(np.outer(lean_rad, (1, 0, 0))))[..., 1]
