"""Joint centres from skin markers, against those of Rajagopal's model: `python benchmarks/joint_centres.py MODEL.osim`.

The model's own markers are read in 200 poses, in which each joint angle is drawn from the middle half of its range.
"""

import sys

import numpy as np
import opensim

from limbwise.arrays import Array
from limbwise.body.skeleton import JOINTS
from limbwise.inputs.markers import Markers, useful_markers

POSES = 200
BODIES = {"hip": "femur", "shoulder": "humerus", "elbow": "ulna", "knee": "tibia", "ankle": "talus", "wrist": "hand"}
SKIN = ("ACR", "ASI", "PSI", "LEL", "FAradius", "FAulna", "LFC", "LMAL")
MEDIAL = ("MEL", "MFC", "MMAL")


def posed(path: str) -> dict[str, Array]:
    """[pose, 3] in metres, of each marker and of each body's origin."""
    model, random, rows = opensim.Model(path), np.random.default_rng(0), []
    state, turning = model.initSystem(), opensim.Coordinate.Rotational
    for _ in range(POSES):
        for each in model.getCoordinateSet():
            if each.getMotionType() == turning and not each.getLocked(state) and not each.isConstrained(state):
                value = np.interp(random.uniform(0.25, 0.75), (0, 1), (each.getRangeMin(), each.getRangeMax()))
                each.setValue(state, value, False)
        model.realizePosition(state)
        points = {each.getName(): each.getLocationInGround(state).to_numpy() for each in model.getMarkerSet()}
        rows.append(
            points | {each.getName(): each.getPositionInGround(state).to_numpy() for each in model.getBodySet()}
        )
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def main(path: str) -> None:
    points_m = posed(path)
    print("| Mean distance, mm |", " | ".join(BODIES), "|")
    for case, names in (("With medial markers", SKIN + MEDIAL), ("Without", SKIN)):
        labels = [side + name for side in "LR" for name in names]
        places = useful_markers(labels)
        skin_m = np.stack([points_m[labels[place]] for place in places.values()], 1)
        found_m = Markers.of(np.arange(POSES) / 30, list(places), skin_m, "m").xyz_m
        errors_m = [
            [found_m[:, JOINTS.index(f"{side}_{joint}")] - points_m[f"{body}_{side[0]}"] for side in ("left", "right")]
            for joint, body in BODIES.items()
        ]
        print(f"| {case} |", " | ".join(f"{1e3 * np.linalg.norm(each, axis=-1).mean():.0f}" for each in errors_m), "|")


if __name__ == "__main__":
    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("error")
    main(sys.argv[1])
