"""Joint centres from skin markers, in any right-handed axes.

Hips follow Harrington et al.'s regression on the pelvis's width and depth (J. Biomech. 40, 2007), and shoulders lie at
a constant offset below the acromia. The other joints lie midway between a lateral and a medial marker. With a lateral
one alone, they lie half a joint's width from it along the hinge's axis.
"""

from collections.abc import Mapping

import numpy as np

from limbwise.arrays import Array
from limbwise.geometry.rotations import unit

SIDED_LANDMARKS = {
    "asis": ("asi", "asis"),
    "psis": ("psi", "psis"),
    "acromion": ("sho", "acr", "acromion", "acromium"),
    "lateral_elbow": ("elb", "lel", "lelbow", "elbowlat"),
    "medial_elbow": ("mel", "melb", "melbow", "elbowmed"),
    "lateral_wrist": ("wra", "faradius", "lwrist", "wristlat", "wristradius"),
    "medial_wrist": ("wrb", "faulna", "mwrist", "wristmed", "wristulna"),
    "lateral_knee": ("kne", "lfc", "kneelat"),
    "medial_knee": ("knm", "mkne", "mfc", "mknee", "kneemed"),
    "lateral_ankle": ("ank", "lmal", "anklelat"),
    "medial_ankle": ("med", "mank", "mmal", "mankle", "anklemed"),
}
"""Each landmark's labels without side and punctuation, in Plug-in Gait and in OpenSim's and OpenCap's sets."""
SACRUM_LABELS = ("sacr", "sacrum", "vsacral", "s2")

_SHOULDER_DROP = 0.17  # of the distance between the acromia
# From a lateral marker to its joint's centre, as a share of the bone above. Measured on Rajagopal et al.'s model.
_HALF_WIDTHS = {"elbow": 0.155, "knee": 0.125, "ankle": 0.115}
_ITERATIONS = 4
_STRAIGHT = 0.3  # the sine of a bend at which the limb's plane and the trunk say equally much about the hinge's axis


def joint_centres(markers_m: Mapping[str, Array]) -> dict[str, Array]:
    """Each limb joint's [sample, 3], NaN where a marker that it needs is missing.

    The keys of `markers_m` are `sacrum`, and `SIDED_LANDMARKS` as in `left_asis`. Joints among them, such as
    `left_hip`, are centres already and are kept.
    """
    unknown = np.full_like(next(iter(markers_m.values())), np.nan)

    def both(name: str) -> Array:
        """[side, sample, 3]: left, then right."""
        return np.stack([markers_m.get(f"{side}_{name}", unknown) for side in ("left", "right")])

    def centre(joint: str, derived_m: Array) -> Array:
        stated_m = both(joint)
        return np.where(np.isfinite(stated_m).any((1, 2), keepdims=True), stated_m, derived_m)

    def hinge(joint: str, above_m: Array, outward: Array) -> Array:
        lateral_m = both(f"lateral_{joint}")
        midway_m = (lateral_m + both(f"medial_{joint}")) / 2
        return centre(joint, _first_known(midway_m, _inside(lateral_m, above_m, outward, _HALF_WIDTHS[joint])))

    back_m = _first_known(both("psis").mean(0), markers_m.get("sacrum", unknown))
    hips_m = centre("hip", _hips_m(both("asis"), back_m))
    acromia_m = both("acromion")
    down = unit(hips_m.mean(0) - _first_known(acromia_m, both("shoulder")).mean(0))
    shoulders_m = centre("shoulder", acromia_m + _SHOULDER_DROP * _length(acromia_m[0] - acromia_m[1]) * down)
    # A lone marker on the wrist lies within 3 cm of the centre, in a direction that nothing tells.
    wrists_m = both("lateral_wrist")
    lone = np.isnan(both("medial_wrist")).all((1, 2), keepdims=True)
    wrists_m = centre("wrist", np.where(lone, wrists_m, (wrists_m + both("medial_wrist")) / 2))

    elbows_m = _first_known(both("lateral_elbow"), both("elbow"))
    knees_m, ankles_m = (_first_known(both(f"lateral_{joint}"), both(joint)) for joint in ("knee", "ankle"))
    for _ in range(_ITERATIONS):  # The axes need the centres, for which the lateral markers stand in at first.
        elbows_m = hinge("elbow", shoulders_m, _hinge_axes(shoulders_m, elbows_m, wrists_m, bends_forward=True))
        outward = _hinge_axes(hips_m, knees_m, ankles_m, bends_forward=False)
        knees_m = hinge("knee", hips_m, outward)
        ankles_m = hinge("ankle", knees_m, outward)
    centres_m = {"shoulder": shoulders_m, "elbow": elbows_m, "wrist": wrists_m}
    centres_m |= {"hip": hips_m, "knee": knees_m, "ankle": ankles_m}
    return {
        f"{side}_{joint}": track_m
        for joint, pair_m in centres_m.items()
        for side, track_m in zip(("left", "right"), pair_m, strict=True)
    }


def _hips_m(asis_m: Array, back_m: Array) -> Array:
    """From the middle of the ASIS, in mm: 0.24 depth + 9.9 back, 0.30 width + 10.9 down, 0.33 width + 7.3 outward."""
    front_m, width_m = asis_m.mean(0), _length(asis_m[0] - asis_m[1])
    outward, depth_m = _outward(asis_m), _length(front_m - back_m)
    forward = unit(_across(front_m - back_m, outward[0]))
    up = np.cross(forward, outward[0])
    middle_m = front_m - (0.24 * depth_m + 0.0099) * forward - (0.30 * width_m + 0.0109) * up
    return middle_m + (0.33 * width_m + 0.0073) * outward


def _hinge_axes(roots_m: Array, middles_m: Array, ends_m: Array, bends_forward: bool) -> Array:
    """[side, sample, 3] outward along the knees' or elbows' axes: square to a bent limb, else as the trunk has it."""
    upper, lower = unit(middles_m - roots_m), unit(ends_m - middles_m)
    to_left = np.nan_to_num(np.cross(lower, upper) if bends_forward else np.cross(upper, lower))
    of_limb = to_left * np.array([1, -1])[:, None, None]
    return unit(of_limb * _length(of_limb) + _STRAIGHT**2 * _across(_outward(roots_m), upper))


def _inside(lateral_m: Array, above_m: Array, outward: Array, half_width: float) -> Array:
    """The centre that makes a right angle between the marker and the joint above, as Plug-in Gait's chord does."""
    reach_m = lateral_m - above_m
    cosine, sine = np.array([1, half_width]) / np.hypot(1, half_width)
    return above_m + cosine * (cosine * reach_m - sine * _length(reach_m) * unit(_across(outward, unit(reach_m))))


def _outward(pair_m: Array) -> Array:
    return unit(pair_m - pair_m[::-1])


def _across(vectors: Array, direction: Array) -> Array:
    return vectors - direction * (vectors * direction).sum(-1, keepdims=True)


def _first_known(first: Array, second: Array) -> Array:
    return np.where(np.isfinite(first), first, second)


def _length(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=-1, keepdims=True)
