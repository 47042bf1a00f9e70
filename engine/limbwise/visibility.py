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
# A limb's direction takes its other end too.
_NEAR_ENDS = {"upper_arm": ("shoulder",), "forearm": ("elbow",), "thigh": ("hip",), "shin": ("knee",)}


def _shown_by(evidence: dict[str, tuple[str, ...]]) -> Array:
    """[marker, segment]."""

    def shows(marker: str, segment: str) -> bool:
        opposite = {marker.split("_")[0], segment.split("_")[0]} == {"left", "right"}
        return sk.without_side(marker) in evidence[sk.without_side(segment)] and not opposite

    return np.array([[shows(marker, segment) for segment in SEGMENTS] for marker in sk.MARKERS])


_FAR_END, _NEAR_END = _shown_by(_EVIDENCE), _shown_by(_EVIDENCE | _NEAR_ENDS)
_LIMBS = segments("pelvis", "trunk", "upper_arm", "forearm", "thigh", "shin")
_GLIMPSED_WITHIN_S = 3


def segments_seen(motion: Motion, time_s: Array, behind_body: list[Array]) -> tuple[Array, Array]:
    """[frame, segment]: whether it was seen then or close by; and [frame]: whether the trunk or a limb was not.

    A limb that the body itself hides counts as seen while its twin is, since the body and the prior then place it.
    `behind_body` is each view's [frame, joint].
    """
    inside, hidden = np.zeros((2, len(time_s), len(sk.MARKERS)), bool)
    count = motion.xyz_m.shape[1]
    for camera, path, behind in zip(motion.cameras.cameras, motion.paths, behind_body, strict=True):
        in_picture = camera.contains(path.project(camera, motion.xyz_m))
        inside[:, :count] |= in_picture
        hidden[:, :count] |= in_picture & behind
    observed = np.any(motion.observed, 1)
    observed[:, :count] &= inside[:, :count]
    # A joint that is seen now and then is also lost just beside the body, where no ray shows it hidden.
    explained = hidden | inside & _close_by(observed, time_s, _GLIMPSED_WITHIN_S)
    placed = _close_by(observed | explained & observed[:, sk.MIRRORED_MARKERS], time_s, LONGEST_GAP_S / 2)
    seen = (placed @ _FAR_END) & (placed @ _NEAR_END)
    return seen, ~seen[:, _LIMBS].all(1)


def _close_by(flags: Array, time_s: Array, within_s: float) -> Array:
    sums = np.vstack([np.zeros(flags.shape[1]), flags.cumsum(0)])
    return sums[np.searchsorted(time_s, time_s + within_s)] > sums[np.searchsorted(time_s, time_s - within_s)]
