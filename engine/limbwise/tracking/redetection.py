"""Running the network again, outward from a correction, where the track has lost the person.

The network needs its crop centred on the hips and rolled with the trunk. A correction gives that crop in its own frame,
and each detection that continues it gives the next.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

import numpy as np

from limbwise.arrays import Array
from limbwise.body.skeleton import HIPS, LIMB_JOINTS, MARKERS, PELVIS, SHOULDERS, SIDE_SWAPS
from limbwise.detection.detector import HEIGHTS_PER_SIDE, Crop, Detection, Detector
from limbwise.detection.keypoints import apparent_height
from limbwise.detection.search import PRESENT
from limbwise.inputs.recording import Recording
from limbwise.media.picture import Picture
from limbwise.media.playback import read_backwards
from limbwise.missing import known_mean
from limbwise.tracking.keyframes import Keyframe
from limbwise.tracking.person import Person

# Mirrored or not, a factor on the crop's side, and a turn, in the order in which they are tried.
_CROPS = (
    (False, 1, 0), (True, 1, 0), (True, 1.25, 0), (False, 1, -0.35), (True, 1, 0.35), (False, 1.25, 0.35),
    (True, 1.25, -0.35),
)  # fmt: skip
_LEAST_SIDE_HEIGHTS = 1.1  # A tucked body is framed with room to open.
# How far a pose may be from the expected one, in body heights, at once and for each second: in shape and in place.
_SHAPE, _SHAPE_PER_S, _PLACE, _PLACE_PER_S = 0.11, 0.5, 0.2, 3
_TRUNK = 0.3  # likewise, about 60 degrees: a tucked body is near itself whichever way up it is read
_CLOSE_ENOUGH = 0.4  # of that, for no more crops to be tried
_SIZE_FACTOR = 1.3  # What the network sees in clutter is seldom of the person's size.
_SHRINK_PER_S, _MOST_GROWTH = 0.2, 1.02  # of the size that is expected; the second in one frame
_LOST_AFTER_S, _VELOCITY_MEMORY_S = 0.25, 0.08


def redetected(
    recording: Recording, detector: Detector, person: Person, start: Keyframe, frames: Array, tick: Callable[[], None]
) -> list[Keyframe]:
    """Along `frames`, which lead away from `start`, until the person is lost or their track has them again."""
    if not len(frames):
        return []
    track, sense, start_s = person.track, np.sign(frames[0] - start.frame), recording.clock_s[start.frame]
    seen, keyframes = np.flatnonzero(track.seen[:, 0])[::sense], list[Keyframe]()
    prediction = _Prediction(start.xy_px, start_s, start.height_px)
    for row in seen[sense * person.frames[seen] < sense * start.frame][-1:]:
        prediction.came_from(track.keypoints_px[row, 0], track.time_s[row])
    pictures = recording.source.read(frames) if sense > 0 else read_backwards(recording.source, frames[::-1])
    for frame, picture in pictures:
        tick()
        if abs((time_s := recording.clock_s[frame]) - prediction.time_s) > _LOST_AFTER_S:
            break
        found = _nearest_detection(detector, picture, prediction, time_s)
        tracked_px = track.between(track.keypoints_px, np.array([time_s]))[0, 0]
        if _rejoins(tracked_px, found, prediction, time_s):
            return keyframes
        keyframes.append(Keyframe.of(frame, found, np.zeros(len(MARKERS))) if found else Keyframe.unseen(frame))
        if found:
            prediction.update(found.xy_px, time_s)
    while keyframes and np.isnan(keyframes[-1].height_px):
        keyframes.pop()
    # The track's next keyframes are wrong for as long as the person cannot have got to their place or their pose.
    ahead = seen[
        (sense * track.time_s[seen] > sense * prediction.time_s) & (sense * person.frames[seen] <= sense * frames[-1])
    ]
    strangers = takewhile(lambda row: prediction.refutes(track.keypoints_px[row, 0], track.time_s[row]), ahead)
    return keyframes + [Keyframe.unseen(int(person.frames[row])) for row in strangers]


class _Prediction:
    """The last pose, which keeps its pace and its spin in the picture. Points are complex numbers here."""

    def __init__(self, xy_px: Array, time_s: float, height_px: float) -> None:
        self._points, self.time_s, self.height_px = xy_px @ (1, 1j), time_s, height_px
        self._velocity_px_s, self._spin_rad_s = 0j, 0.0

    def at(self, time_s: float) -> Array:
        centre, elapsed_s = np.nanmean(self._points[LIMB_JOINTS]), time_s - self.time_s
        turned = (self._points - centre) * np.exp(1j * self._spin_rad_s * elapsed_s)
        points = centre + self._velocity_px_s * elapsed_s + turned
        return np.column_stack([points.real, points.imag])

    def misfit(self, xy_px: Array, time_s: float) -> tuple[float, int]:
        """Under 1 if a pose [marker, 2] continues the track, and the swap of its sides under which it does so best."""
        off = (xy_px[SIDE_SWAPS] - self.at(time_s))[:, LIMB_JOINTS] / self.height_px
        shift, elapsed_s = known_mean(off, 1), abs(time_s - self.time_s)
        shape = known_mean(np.linalg.norm(off - shift[:, None], axis=-1), 1) / (_SHAPE + _SHAPE_PER_S * elapsed_s)
        place = np.linalg.norm(shift, axis=1) / (_PLACE + _PLACE_PER_S * elapsed_s)
        off_px = xy_px - self.at(time_s)
        trunk = np.linalg.norm(off_px[SHOULDERS].mean(0) - off_px[HIPS].mean(0)) / self.height_px / _TRUNK
        misfits = np.nan_to_num(np.maximum(np.hypot(shape, place), trunk), nan=np.inf)
        return float(misfits.min()), int(misfits.argmin())

    def reaches(self, xy_px: Array, time_s: float) -> bool:
        step_px, elapsed_s = abs(known_mean((xy_px @ (1, 1j) - self._points)[LIMB_JOINTS])), abs(time_s - self.time_s)
        return bool(step_px < (2 * _PLACE + _PLACE_PER_S * elapsed_s) * self.height_px)

    def refutes(self, xy_px: Array, time_s: float) -> bool:
        soon = abs(time_s - self.time_s) < _LOST_AFTER_S / 2
        return not self.reaches(xy_px, time_s) or (soon and self.misfit(xy_px, time_s)[0] > 1)

    def came_from(self, xy_px: Array, time_s: float) -> None:
        if abs(time_s - self.time_s) < _LOST_AFTER_S and self.reaches(xy_px, time_s):
            self._velocity_px_s, self._spin_rad_s = self._rates(xy_px, time_s)

    def update(self, xy_px: Array, time_s: float) -> None:
        blend = min(1, abs(time_s - self.time_s) / _VELOCITY_MEMORY_S)
        velocity_px_s, spin_rad_s = self._rates(xy_px, time_s)
        self._velocity_px_s += blend * (velocity_px_s - self._velocity_px_s)
        self._spin_rad_s += blend * (spin_rad_s - self._spin_rad_s)
        # Foreshortening only ever makes a person look smaller.
        least = 1 - _SHRINK_PER_S * abs(time_s - self.time_s)
        self.height_px *= float(np.clip(apparent_height(xy_px) / self.height_px, least, _MOST_GROWTH))
        self._points, self.time_s = xy_px @ (1, 1j), time_s

    def _rates(self, xy_px: Array, time_s: float) -> tuple[complex, float]:
        points, elapsed_s = xy_px @ (1, 1j), time_s - self.time_s
        own, other = (each[SHOULDERS].mean() - each[HIPS].mean() for each in (self._points, points))
        step_px = complex(known_mean((points - self._points)[LIMB_JOINTS]))
        return step_px / elapsed_s, float(np.angle(other * own.conjugate())) / elapsed_s


def _rejoins(tracked_px: Array, found: Detection | None, prediction: _Prediction, time_s: float) -> bool:
    """The track's own pose is the one that was found, or continues the correction as well."""
    misfit = prediction.misfit(tracked_px, time_s)[0]
    return misfit < 1 and (not found or misfit < prediction.misfit(found.xy_px, time_s)[0] + _CLOSE_ENOUGH / 2)


def _nearest_detection(
    detector: Detector, picture: Picture, prediction: _Prediction, time_s: float
) -> Detection | None:
    """With its sides named as in the expected pose."""
    expected_px, height_px = prediction.at(time_s), prediction.height_px
    crop = Crop.framing(np.where(np.isnan(expected_px), expected_px[PELVIS], expected_px))
    side_px, best, least = max(crop.side_px, _LEAST_SIDE_HEIGHTS * height_px), None, 1.0

    def misfit_of(found: Detection) -> float:
        sized = abs(np.log(apparent_height(found.xy_px) / height_px)) < np.log(_SIZE_FACTOR)
        return prediction.misfit(found.xy_px, time_s)[0] if found.presence > PRESENT and sized else np.inf

    for mirrored, zoom, turn_rad in _CROPS:
        other = crop._replace(side_px=zoom * side_px, roll_rad=crop.roll_rad + turn_rad)
        found = detector.detect(picture, other, mirrored)
        # Shown a crop, the network finds some body in it. A real one stays when it is framed anew and mirrored.
        if (misfit := misfit_of(found)) < least and misfit_of(detector.detect(picture, found.crop, not mirrored)) < 1:
            best, least = found, misfit
            if misfit < _CLOSE_ENOUGH:
                break
    if not best:
        return None
    order = SIDE_SWAPS[swap := prediction.misfit(best.xy_px, time_s)[1]]
    return replace(
        best, xy_px=best.xy_px[order], confidence=best.confidence[order], xyz_m=best.xyz_m * (np.nan if swap else 1),
        crop=best.crop._replace(side_px=HEIGHTS_PER_SIDE * height_px),
    )  # fmt: skip
