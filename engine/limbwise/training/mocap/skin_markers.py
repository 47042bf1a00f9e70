"""A take from labelled skin markers, such as Plug-in Gait's."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.model import REST_MARKERS
from limbwise.geometry.rotations import axes, rotation_by
from limbwise.inputs.markers import Markers, label_spelling, useful_markers
from limbwise.training.mocap.take import Take

# In the model of Rajagopal et al., whose zero is ours, the line from the posterior iliac spines to the anterior ones
# points down by this much.
_SPINES_DIP_RAD = np.arctan2(0.017, 0.165)
_NECK_SPINES, _HEAD_SPINES = (
    np.linalg.norm(REST_MARKERS[[sk.NECK, sk.HEAD]], axis=1) / REST_MARKERS[sk.LEFT_SHOULDER, 1]
)


def marker_take(labels: list[str], points: Array, unit: str, rate_hz: float) -> Take:
    """From [frame, marker, 3]. Raises `ValueError` with the cause."""
    useful, time_s = useful_markers(labels), np.arange(len(points)) / rate_hz
    joints_m = Markers.of(time_s, list(useful), points[:, list(useful.values())], unit).xyz_m
    if np.isnan(joints_m[:, sk.LIMB_JOINTS]).any((1, 2)).all():
        return Take(joints_m, rate_hz, from_markers=True)
    known = np.where(points.any(-1, keepdims=True), points, np.nan)
    at = dict(
        zip(
            [*map(label_spelling, labels), *useful],
            known.swapaxes(0, 1)[[*range(len(labels)), *useful.values()]],
            strict=True,
        )
    )

    def frame(*sides: tuple[str, ...]) -> Array | None:
        """From the markers at a segment's front, back, left and right."""
        if not all(name in at for names in sides for name in names):
            return None
        front, back, left, right = (np.mean([at[name] for name in names], 0) for names in sides)
        return axes(np.cross(front - back, left - right), left - right)

    back = ("left_psis", "right_psis") if "left_psis" in at else ("sacrum",)
    pelvis = frame(("left_asis", "right_asis"), back, ("left_asis",), ("right_asis",))
    rotations = {
        "pelvis": None if pelvis is None else pelvis @ rotation_by([-_SPINES_DIP_RAD, 0, 0]),
        "head": frame(("lfhd", "rfhd"), ("lbhd", "rbhd"), ("lfhd", "lbhd"), ("rfhd", "rbhd")),
    }
    for side in ("left", "right"):
        thumb, pinky = f"{side}_lateral_wrist", f"{side}_medial_wrist"
        rotations[f"{side}_hand"] = frame((f"{side[0]}fin",), (thumb, pinky), (thumb,), (pinky,))
    hips_m = joints_m[:, sk.HIPS].mean(1)
    spine_m = joints_m[:, sk.SHOULDERS].mean(1) - hips_m
    joints_m[:, :3] = np.stack([hips_m + spines * spine_m for spines in (0, _NECK_SPINES, _HEAD_SPINES)], 1)
    return Take(joints_m, rate_hz, {name: each for name, each in rotations.items() if each is not None}, True)
