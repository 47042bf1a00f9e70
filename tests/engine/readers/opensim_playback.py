"""Plays MOT files in Rajagopal's model, scaled to each result's bones: `opensim_playback.py MODEL.osim FOLDER`.

For each NAME.mot and NAME.trc in the folder, NAME.played.json gets the distances in metres [sample] between the model's
joints and the TRC's, and the coordinates as OpenSim understood them, in radians.
"""

import json
import sys
from pathlib import Path

import numpy as np
import opensim

BODIES = {"hip": "femur", "knee": "tibia", "ankle": "talus", "toe": "toes"}
BODIES |= {"shoulder": "humerus", "elbow": "ulna", "wrist": "hand"}  # Each joint is the origin of this body.
JOINTS = {f"{side}_{joint}": f"{body}_{side[0]}" for joint, body in BODIES.items() for side in ("left", "right")}
SPANS = {
    "femur": ("hip", "knee"), "patella": ("hip", "knee"), "tibia": ("knee", "ankle"), "humerus": ("shoulder", "elbow"),
    **dict.fromkeys(("talus", "calcn", "toes"), ("ankle", "toe")),
    **dict.fromkeys(("ulna", "radius", "hand"), ("elbow", "wrist")),
}  # fmt: skip


def joints_m(model, state):
    bodies = model.getBodySet()
    return {name: bodies.get(body).getPositionInGround(state).to_numpy() for name, body in JOINTS.items()}


def scale(model, ours_m):
    """Limbs by their lengths. The pelvis and the torso by the trunk's height, and sideways by their own widths."""
    state = model.initSystem()
    theirs_m = joints_m(model, state)

    def ratio(starts, ends):
        ours, theirs = (
            sum(each[end] for end in ends) - sum(each[start] for start in starts) for each in (ours_m, theirs_m)
        )
        known = np.isfinite(ours).all(1)
        return np.median(np.linalg.norm(ours[known], axis=-1)) / np.linalg.norm(theirs) if known.any() else 1

    scales, trunk = opensim.ScaleSet(), ratio(["left_hip", "right_hip"], ["left_shoulder", "right_shoulder"])
    for body in model.getBodySet():
        kind, _, letter = body.getName().partition("_")
        if kind in SPANS:
            factors = [ratio(*([f"{'left' if letter == 'l' else 'right'}_{joint}"] for joint in SPANS[kind]))] * 3
        else:
            joint = "hip" if kind == "pelvis" else "shoulder"
            factors = [trunk, trunk, ratio([f"left_{joint}"], [f"right_{joint}"])]
        each = opensim.Scale()
        each.setSegmentName(body.getName()), each.setScaleFactors(opensim.Vec3(*factors)), each.setApply(True)
        scales.cloneAndAppend(each)
    model.scale(state, scales, True)


def play(model_path, mot):
    model, markers = opensim.Model(model_path), opensim.TimeSeriesTableVec3(str(mot.with_suffix(".trc")))
    model.updForceSet().clearAndDestroy()  # Muscles move no joint here, and take most of the time.
    for coordinate in model.getCoordinateSet():
        coordinate.set_clamped(False), coordinate.set_locked(False)
    flat = markers.flatten()  # Its matrix is only a view, so it must outlive that.
    xyz_m = flat.getMatrix().to_numpy().reshape(markers.getNumRows(), -1, 3)
    ours_m = dict(zip(markers.getColumnLabels(), xyz_m.swapaxes(0, 1), strict=True))
    scale(model, ours_m)
    state, table = model.initSystem(), opensim.TimeSeriesTable(str(mot))
    model.getSimbodyEngine().convertDegreesToRadians(table)
    values, played_m = table.getMatrix().to_numpy(), []
    coordinates = [model.getCoordinateSet().get(name) for name in table.getColumnLabels()]
    for row in values:
        for coordinate, value in zip(coordinates, np.nan_to_num(row), strict=True):
            coordinate.setValue(state, value, False)
        model.realizePosition(state)
        played_m.append(joints_m(model, state))
    known = dict(zip(table.getColumnLabels(), 0 * values.T, strict=True))
    apart_m = {}
    for name in JOINTS:
        side, joint = name.split("_")
        # A joint is judged only where the file says where its limb is.
        needed = (
            ["arm_rot"]
            if joint in ("shoulder", "elbow", "wrist")
            else ["hip_rotation", "ankle_angle"][: 1 + (joint == "toe")]
        )
        distances_m = np.linalg.norm([each[name] for each in played_m] - ours_m[name], axis=1)
        apart_m[name] = (distances_m + known["pelvis_tx"] + sum(known[f"{each}_{side[0]}"] for each in needed)).tolist()
    return {
        "apart_m": apart_m,
        "coordinates": dict(zip(table.getColumnLabels(), values.T.tolist(), strict=True)),
        "model_coordinates": [coordinate.getName() for coordinate in model.getCoordinateSet()],
    }


opensim.Logger.setLevelString("error")
for path in sorted(Path(sys.argv[2]).glob("*.mot")):
    path.with_suffix(".played.json").write_text(json.dumps(play(sys.argv[1], path)))
