"""The coordinates that put OpenSim's full-body model (Rajagopal et al., 2016) in the body's pose.

That model's hinges are oblique, its knee has no valgus and its shoulders do not shrug. So each limb takes its bend
from the body, and is then turned as a whole to lie nearest to the body's joints (Wahba's problem).

Axes are OpenSim's: x forward, y up and z right. Figures are those of the unscaled model's right side, and a left limb
is solved as its mirror image.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from limbwise.arrays import Array
from limbwise.exports.euler import damped_zxy_deg
from limbwise.exports.posed_body import PosedBody
from limbwise.geometry.procrustes import best_rotation
from limbwise.geometry.rotations import rotation_by, unit
from limbwise.shots import shots

_X, _Y, _Z = np.eye(3)
_BODY_AXES = np.column_stack([_Z, _Y, -_X])  # OpenSim's, in the kinematic model's
_HIPS_M, _LUMBAR_M = np.array([-0.0563, -0.0785, 0]), np.array([-0.1007, 0.0815, 0])  # from the pelvis's origin
_SHOULDERS_M = np.array([0.0032, 0.3715, 0])  # their middle, from the lumbar joint
_HUMERUS_M, _ULNA_M, _RADIUS_M = np.array(
    [(0.0131, -0.2863, -0.0096), (-0.0067, -0.013, 0.0261), (-0.0088, -0.2358, 0.0136)]
)
_FEMUR_M, _TIBIA_M = np.array([(0, -0.4044, -0.0013), (-0.01, -0.4, 0)])
_ELBOW_AXIS, _RADIOULNAR_AXIS = unit(np.array([(0.226, 0.0223, 0.9739), (0.0564, 0.9984, 0.002)]))
_ANKLE_AXIS, _SUBTALAR_AXIS = unit(np.array([(-0.105, -0.174, 0.9791), (0.7872, 0.6047, -0.1209)]))
_KNEE_FRAME = Rotation.from_euler("XYZ", (-1.64157, 1.44618, 1.5708)).as_matrix()
# The knee flexes about x of its frame, and with that it turns about z and then y.
_KNEE_FLEXION_RAD = np.radians([0, 20, 40, 60, 90, 120])
_KNEE_COUPLING_RAD = ((0, 0.0227, 0.0332, 0.0309, 0.0114, -0.0017), (0, 0.1094, 0.1839, 0.23, 0.2598, 0.2617))
_PALM_FORWARD = rotation_by(-np.pi / 2 * _Y)  # the body's hand, where the model's is at rest

_TWIST_LEVER_M = 0.2  # The hinge's axis counts as a point this far out. It alone sets the twist of a straight limb.
_FOOT_WEIGHTS = np.array([2, 1, 1])  # of its axes: where the toes point matters most
_SWEEPS = 4


class _Side(NamedTuple):
    """One half of the body, mirrored if it is the left."""

    body: PosedBody
    name: str

    @property
    def mirror(self) -> Array:
        return np.array([1, 1, -1 if self.name == "left" else 1])

    def mirrored(self, rotations: Array) -> Array:
        return rotations * np.outer(self.mirror, self.mirror)

    def rotation(self, segment: str) -> Array:
        return self.mirrored(self.body.rotation(f"{self.name}_{segment}") @ _BODY_AXES)

    def joint_m(self, joint: str) -> Array:
        return self.body.marker_m(f"{self.name}_{joint}") * self.mirror

    def scale(self, start: str, end: str, model_bone_m: Array) -> float:
        return _median_length(self.joint_m(end) - self.joint_m(start)) / float(np.linalg.norm(model_bone_m))

    def bend_rad(self, upper: str, lower: str) -> Array:
        """Positive where the lower segment swings forward."""
        local = self.rotation(upper).mT @ self.rotation(lower)
        return np.unwrap(np.arctan2(-local[:, 0, 1], local[:, 1, 1]))


def coordinates(body: PosedBody) -> dict[str, Array]:
    """[frame] for each coordinate, in degrees or metres, of a body in a world with OpenSim's axes."""
    pelvis_deg, pelvis = _ball_joint(np.eye(3), body.rotation("pelvis") @ _BODY_AXES, body)
    lumbar_deg, torso = _ball_joint(pelvis, body.rotation("trunk") @ _BODY_AXES, body)
    # The pelvis and the torso are scaled by the distance from the hips to the shoulders, as is usual.
    trunk_m = (body.marker_m("left_shoulder") + body.marker_m("right_shoulder")) / 2 - body.marker_m("pelvis")
    scale = _median_length(trunk_m) / np.linalg.norm(_LUMBAR_M + _SHOULDERS_M - _HIPS_M)
    origin_m = body.marker_m("pelvis") - scale * pelvis @ _HIPS_M
    shoulders_m = origin_m + scale * (pelvis @ _LUMBAR_M + torso @ _SHOULDERS_M)
    half_width_m = _median_length(body.marker_m("left_shoulder") - body.marker_m("right_shoulder")) / 2
    found = _named("pelvis_tilt pelvis_list pelvis_rotation", pelvis_deg) | _named(
        "pelvis_tx pelvis_ty pelvis_tz", origin_m
    )
    sides = {"r": _Side(body, "right"), "l": _Side(body, "left")}
    for letter, side in sides.items():
        found |= {f"{name}_{letter}": track for name, track in _leg(side, side.mirrored(pelvis)).items()}
        # OpenSim converts no coupled coordinate from degrees.
        found[f"knee_angle_{letter}_beta"] = np.radians(found[f"knee_angle_{letter}"])
    found |= _named("lumbar_extension lumbar_bending lumbar_rotation", lumbar_deg)
    for letter, side in sides.items():
        shoulder_m = shoulders_m * side.mirror + half_width_m * side.mirrored(torso)[..., 2]
        found |= {f"{name}_{letter}": track for name, track in _arm(side, side.mirrored(torso), shoulder_m).items()}
    return found


def _leg(side: _Side, pelvis: Array) -> dict[str, Array]:
    flexion_rad = -side.bend_rad("thigh", "shin")
    about_z, about_y = (np.interp(flexion_rad, _KNEE_FLEXION_RAD, each) for each in _KNEE_COUPLING_RAD)
    knee = _KNEE_FRAME @ _about(_X, flexion_rad) @ _about(_Z, about_z) @ _about(_Y, about_y) @ _KNEE_FRAME.T
    knee_m = _FEMUR_M * side.scale("hip", "knee", _FEMUR_M)
    ankle_m = knee_m + knee @ _TIBIA_M * side.scale("knee", "ankle", _TIBIA_M)
    targets_m = [side.joint_m(joint) - side.joint_m("hip") for joint in ("knee", "ankle")]
    femur = _aligned([knee_m, ankle_m], targets_m, _Z, side.rotation("thigh"))
    hip_deg, femur = _ball_joint(pelvis, femur, side.body)
    foot = (femur @ knee).mT @ side.rotation("foot") * _FOOT_WEIGHTS
    foot_deg = np.degrees(_hinge_angles_rad([_ANKLE_AXIS, _SUBTALAR_AXIS], foot, (0, 0)))
    found = _named("hip_flexion hip_adduction hip_rotation", hip_deg) | {"knee_angle": np.degrees(flexion_rad)}
    return found | _named("ankle_angle subtalar_angle", foot_deg)


def _arm(side: _Side, torso: Array, shoulder_m: Array) -> dict[str, Array]:
    """`shoulder_m` is the model's own, which is fixed on its torso."""
    targets_m = [side.joint_m(joint) - shoulder_m for joint in ("elbow", "wrist")]
    forearm_m, elbow_m = _ULNA_M + _RADIUS_M, _HUMERUS_M * side.scale("shoulder", "elbow", _HUMERUS_M)
    # With the coordinate at zero, the model's wrist lies behind the line of its upper arm.
    straight_rad = _best_angle_rad(_ELBOW_AXIS, np.outer(_HUMERUS_M, forearm_m))
    flexion_rad = side.bend_rad("upper_arm", "forearm") + straight_rad
    elbow = _about(_ELBOW_AXIS, flexion_rad)
    # The wrist lies on the radioulnar axis, so pronation does not move it.
    wrist_m = elbow_m + elbow @ forearm_m * side.scale("elbow", "wrist", forearm_m)
    humerus = _aligned([elbow_m, wrist_m], targets_m, _ELBOW_AXIS, side.rotation("upper_arm"))
    arm_deg, humerus = _ball_joint(torso, humerus, side.body)
    hand = (humerus @ elbow).mT @ side.rotation("hand") @ _PALM_FORWARD.T
    hand_deg = np.degrees(_hinge_angles_rad([_RADIOULNAR_AXIS, _Z, _X], hand, (np.pi / 2, 0, 0)))
    found = _named("arm_flex arm_add arm_rot", arm_deg) | {"elbow_flex": np.degrees(flexion_rad)}
    return found | _named("pro_sup wrist_flex wrist_dev", hand_deg)


def _ball_joint(parent: Array, child: Array, body: PosedBody) -> tuple[Array, Array]:
    """The joint's three coordinates [frame, 3], and the rotation in the world that they give the child."""
    local, parts = parent.mT @ child, shots(body.time_s, body.shot_starts_s)
    angles_deg = np.vstack([damped_zxy_deg(local[shot], body.time_s[shot]) for shot in parts])
    return angles_deg, parent @ Rotation.from_euler("ZXY", angles_deg, degrees=True).as_matrix()


def _aligned(points_m: list[Array], targets_m: list[Array], hinge: Array, segment: Array) -> Array:
    """[frame, 3, 3] that takes a limb's points nearest to their targets, and its hinge to the segment's."""
    source_m = np.stack(np.broadcast_arrays(*points_m, _TWIST_LEVER_M * hinge), 1)
    return best_rotation(source_m, np.stack([*targets_m, _TWIST_LEVER_M * segment[..., 2]], 1)).mT


def _hinge_angles_rad(axes: list[Array], target: Array, start_rad: tuple[float, ...]) -> Array:
    """[frame, hinge] that bring a chain of hinges nearest to the `target` rotations, by cyclic coordinate descent."""
    angles_rad = np.tile(np.array(start_rad, float), (len(target), 1))
    for _ in range(_SWEEPS):
        rest = target
        for hinge, axis in enumerate(axes):
            wanted = rest
            for later in range(len(axes) - 1, hinge, -1):
                wanted = wanted @ _about(axes[later], -angles_rad[:, later])
            angles_rad[:, hinge] = _best_angle_rad(axis, wanted)
            rest = _about(axis, -angles_rad[:, hinge]) @ rest
    return start_rad + np.unwrap((angles_rad - start_rad + np.pi) % (2 * np.pi) - np.pi, axis=0)


def _best_angle_rad(axis: Array, matrices: Array) -> Array:
    """[...]: of the rotation R about `axis` that maximises trace(R' M), for each M of [..., 3, 3]."""
    sine = (np.cross(np.eye(3), axis) * matrices).sum((-1, -2))
    return np.arctan2(sine, ((np.eye(3) - np.outer(axis, axis)) * matrices).sum((-1, -2)))


def _median_length(vectors: Array) -> float:
    return float(np.median(np.linalg.norm(vectors, axis=1)))


def _about(axis: Array, angles_rad: Array) -> Array:
    return rotation_by(np.outer(angles_rad, axis))


def _named(names: str, columns: Array) -> dict[str, Array]:
    return dict(zip(names.split(), columns.T, strict=True))
