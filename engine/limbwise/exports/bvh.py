"""The armature as BVH: metres, Y up, degrees in Z-X-Y order."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.exports.armature import Armature, Joint
from limbwise.exports.clock import Clock
from limbwise.exports.euler import exact_zxy_deg
from limbwise.exports.text import write_table
from limbwise.result import Result

_TURNS = "Zrotation Xrotation Yrotation"


def write(result: Result, path: Path) -> None:
    armature, clock = Armature.of(result), Clock.of(result)
    root_m, quaternions = armature.at(clock.time_s)
    angles_deg = exact_zxy_deg(Rotation.from_quat(quaternions).as_matrix()).reshape(len(root_m), -1)
    motion = ["MOTION", f"Frames: {len(root_m)}", f"Frame Time: {1 / clock.rate_hz:.9f}"]
    rows = np.column_stack([root_m.round(5), angles_deg.round(3)])
    write_table(path, ["HIERARCHY", *_block(armature.joints, 0), *motion], rows, " ")


def _block(joints: list[Joint], index: int) -> Iterator[str]:
    joint, root = joints[index], index == 0
    inside = [_offset(joint.offset_m)]
    inside.append(f"CHANNELS 6 Xposition Yposition Zposition {_TURNS}" if root else f"CHANNELS 3 {_TURNS}")
    for child in range(len(joints)):
        inside += _block(joints, child) if joints[child].parent == index else ()
    if joint.tip_m is not None:
        inside += ["End Site", "{", f"\t{_offset(joint.tip_m)}", "}"]
    yield from (f"{'ROOT' if root else 'JOINT'} {joint.name}", "{", *(f"\t{line}" for line in inside), "}")


def _offset(offset_m: Array) -> str:
    return "OFFSET " + " ".join(f"{length_m:z.5f}" for length_m in offset_m)
