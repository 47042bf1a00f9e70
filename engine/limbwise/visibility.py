"""Which segments of the body were seen well enough to have angles."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body import skeleton as sk
from limbwise.body.model import SEGMENTS, segments
from limbwise.motion import Motion
from limbwise.tracking.track import LONGEST_GAP_S

# A segment shows in any of these markers.
_EVIDENCE = {
    "pelvis": ("hip",), "trunk": ("shoulder",), "neck": ("head", "nose"), "head": ("nose", "eye", "ear"),
    "clavicle": ("shoulder",), "upper_arm": ("elbow",), "forearm": ("wrist",), "hand": ("hand",), "thigh": ("knee",),
    "shin": ("ankle",), "foot": ("toe",),
}  # fmt: skip


def _shows(marker: str, segment: str) -> bool:
    opposite = {marker.split("_")[0], segment.split("_")[0]} == {"left", "right"}
    return sk.without_side(marker) in _EVIDENCE[sk.without_side(segment)] and not opposite


_SHOWN_BY = np.array([[_shows(marker, segment) for segment in SEGMENTS] for marker in sk.MARKERS])
_LIMBS = segments("pelvis", "trunk", "upper_arm", "forearm", "thigh", "shin")


def segments_seen(motion: Motion, time_s: Array) -> tuple[Array, Array]:
    """[frame, segment]: whether it was seen then or close by; and [frame]: whether a limb is unseen for being cut off.

    A limb that the body itself hides counts as seen while its twin is, since the body and the prior then place it.
    """
    inside, count = np.zeros((len(time_s), len(sk.MARKERS)), bool), motion.xyz_m.shape[1]
    for camera in motion.cameras.cameras:
        inside[:, :count] |= camera.contains(camera.project(motion.xyz_m)) & (camera.depths_m(motion.xyz_m) > 0)
    observed = np.any(motion.observed, 1)
    observed[:, :count] &= inside[:, :count]
    sums = np.vstack([np.zeros(len(sk.MARKERS)), (observed | inside & observed[:, sk.MIRRORED_MARKERS]).cumsum(0)])
    first, last = (np.searchsorted(time_s, time_s + shift_s) for shift_s in (-LONGEST_GAP_S / 2, LONGEST_GAP_S / 2))
    seen = (sums[last] > sums[first]) @ _SHOWN_BY
    return seen, (~seen & ~(inside @ _SHOWN_BY))[:, _LIMBS].any(1)
