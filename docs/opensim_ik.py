"""Scale an OpenSim model to a Limbwise TRC file and run inverse kinematics.

    python opensim_ik.py MODEL.osim walk.trc MASS_KG

The model needs the joint and body names of Rajagopal et al. (2016). Writes walk.osim and walk_ik.mot.
"""

import sys
from pathlib import Path

import opensim as osim

CENTRES = {"hip": "femur", "knee": "tibia", "ankle": "talus", "toe": "toes"}
CENTRES |= {"shoulder": "humerus", "elbow": "ulna", "wrist": "hand"}  # each joint is the origin of this body
SEGMENTS = {  # the bodies that are scaled by the distance between two joints, on both sides
    ("hip", "knee"): ["femur", "patella"],
    ("knee", "ankle"): ["tibia"],
    ("ankle", "toe"): ["talus", "calcn", "toes"],
    ("shoulder", "elbow"): ["humerus"],
    ("elbow", "wrist"): ["ulna", "radius", "hand"],
    ("hip", "shoulder"): ["torso", "pelvis"],
}

model, trc = osim.Model(sys.argv[1]), Path(sys.argv[2]).absolute()
model.updMarkerSet().clearAndDestroy()
for side in ("left", "right"):
    for joint, body in CENTRES.items():
        model.addMarker(osim.Marker(f"{side}_{joint}", model.getBodySet().get(f"{body}_{side[0]}"), osim.Vec3(0)))
for coordinate in model.getCoordinateSet():
    if coordinate.getName().startswith(("pelvis_rotation", "arm_")):
        coordinate.set_clamped(False)  # The model's ranges end at a quarter turn, and at the height of the shoulder.
model.initSystem()

scaler, whole_clip = osim.ModelScaler(), osim.ArrayDouble()


def measure(pairs: list[tuple[str, str]], bodies: list[str], axes: str) -> None:
    measurement, axis_names = osim.Measurement(), osim.ArrayStr()
    for axis in axes:
        axis_names.append(axis)
    for pair in pairs:
        measurement.getMarkerPairSet().cloneAndAppend(osim.MarkerPair(*pair))
    for body in model.getBodySet():
        if body.getName().split("_")[0] in bodies:
            scale = osim.BodyScale()
            scale.setName(body.getName())
            scale.setAxisNames(axis_names)
            measurement.getBodyScaleSet().cloneAndAppend(scale)
    scaler.getMeasurementSet().cloneAndAppend(measurement)


for (start, end), bodies in SEGMENTS.items():
    measure([(f"{side}_{start}", f"{side}_{end}") for side in ("left", "right")], bodies, "XYZ")
for joint, body in (("hip", "pelvis"), ("shoulder", "torso")):
    measure([(f"left_{joint}", f"right_{joint}")], [body], "Z")
times_s = osim.TimeSeriesTableVec3(str(trc)).getIndependentColumn()
whole_clip.append(times_s[0])
whole_clip.append(times_s[-1])
scaler.setScalingOrder(osim.ArrayStr("measurements", 1))
scaler.setMarkerFileName(str(trc))
scaler.setTimeRange(whole_clip)
scaler.processModel(model, "", float(sys.argv[3]))
model.printToXML(str(trc.with_suffix(".osim")))

solver = osim.InverseKinematicsTool()
solver.setModel(model)
solver.setMarkerDataFileName(str(trc))
solver.setOutputMotionFileName(str(trc.with_name(f"{trc.stem}_ik.mot")))
for marker in model.getMarkerSet():
    task = osim.IKMarkerTask()
    task.setName(marker.getName())
    task.setWeight(1)
    solver.getIKTaskSet().cloneAndAppend(task)
solver.run()
