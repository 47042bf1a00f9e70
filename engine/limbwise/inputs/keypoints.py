"""2D keypoints from another network, on the played frames and in the pixels of each view."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.inputs.documents import read_bounded
from limbwise.inputs.keypoint_formats import Camera, Image, read_cameras
from limbwise.inputs.keypoint_sets import COCO_17
from limbwise.inputs.pairing import pair_cameras
from limbwise.limits import Limits
from limbwise.media.playback import NO_FRAME, frames_at

_HIDDEN_CONFIDENCE = 0.5  # of COCO's flag 1: labelled, but not visible
_MOST_MEDIAN_SCORE = 1.2  # Heatmap and SimCC peaks pass 1 now and then. A median above this means another scale.
_SAME_SHAPE = 0.02
_SAME_TIME_S = 1e-3
# Folders, the suffix, and the hash that Roboflow appends.
_AROUND_STEM = re.compile(r"^.*[/\\]|(\.rf\.\w+)?\.[a-zA-Z]\w*$")


@dataclass(frozen=True)
class KeypointFile:
    """One view's keypoints, with an entry for each person in each frame."""

    names: tuple[str, ...]  # [point]
    frames: Array  # [entry]: the played frame, rising
    xy_px: Array  # [entry, point, 2], NaN where missing
    confidence: Array  # [entry, point], from 0 to 1, and 0 where missing


def read_keypoints(
    paths: Sequence[Path],
    view_names: Sequence[str],
    frame_counts: Sequence[int],
    sizes: Sequence[tuple[int, int]],
    limits: Limits,
    *,
    clocks_s: Sequence[Array] | None = None,
) -> list[KeypointFile]:
    """One for each view, from a file for each or from one file that holds them all.

    Limbwise's own exports number their rows, not the played frames. `clocks_s`, the true time of each view's frames,
    places those rows by their times.
    """
    if len(paths) not in (1, len(view_names)):
        raise _invalid(
            f"There are {len(paths)} keypoints for {len(view_names)} media. "
            "Send one for each, in the same order, or one that holds all cameras."
        )
    files = []
    for number, path in enumerate(paths):
        views = [number] if len(paths) > 1 else range(len(view_names))
        title = f"keypoints of {view_names[number]}" if len(paths) > 1 else "keypoints"
        try:
            content = read_bounded(path, title, "invalid_keypoints", limits.max_keypoints_bytes)
            cameras = read_cameras(content, limits)
            del content
            for view, camera in zip(views, _paired(cameras, [view_names[view] for view in views]), strict=True):
                title = f"keypoints of {view_names[view]}" if len(view_names) > 1 else title
                if clocks_s is not None and camera.images and all(each.time_s is not None for each in camera.images):
                    frames = _frames_by_time(camera.images, clocks_s[view], is_first_view=view == 0)
                else:
                    frames = _frames_by_number(camera.images, frame_counts[view])
                files.append(_entries(camera, frames, sizes[view]))
        except ValueError as error:
            raise _invalid(f"{title} cannot be read: {error}.") from None
    if not any(len(file.frames) for file in files):
        raise _invalid("keypoints holds nobody: no entry has a point with a confidence above 0.")
    return files


def _paired(cameras: dict[str, Camera], view_names: list[str]) -> list[Camera]:
    if len(cameras) < len(view_names):
        raise ValueError(
            f"it holds {len(cameras)} of the {len(view_names)} cameras. "
            "Send a file for each, or a zip with a folder for each"
        )
    keys = list(cameras)
    if not any(image.time_s is not None for camera in cameras.values() for image in camera.images[:1]):
        keys.sort(key=lambda key: re.sub(r"\d+", lambda digits: digits[0].zfill(9), key))  # A zip has no order.
    names = [key.rpartition("/")[2].removesuffix("_json") for key in keys]
    if len(set(names)) < len(names):  # as in cam1/json and cam2/json
        names = keys
    return [cameras[keys[place]] for place in pair_cameras(view_names, names, "keypoints", "invalid_keypoints")]


def _frames_by_time(images: list[Image], clock_s: Array, is_first_view: bool) -> Array:
    """Rows are frames of the first view. Another view gets the nearest row for each frame that has one near."""
    time_s = np.array([image.time_s for image in images]) + images[0].time_offset_s
    frames = np.zeros(len(images), int) if len(clock_s) == 1 else frames_at(clock_s, time_s)
    errors_s = np.abs(clock_s[frames] - time_s)
    if is_first_view and not images[0].time_offset_s and errors_s.max() > _SAME_TIME_S:
        raise ValueError(
            f"it has a row at {time_s[errors_s.argmax()]:.4f} s, where the media has no frame. "
            "Send the media and the capture_fps of the job that it was exported from"
        )
    by_error = np.argsort(errors_s, kind="stable")
    nearest = by_error[np.unique(frames[by_error], return_index=True)[1]]
    return np.where(np.isin(np.arange(len(images)), nearest), frames, NO_FRAME)


def _frames_by_number(images: list[Image], frame_count: int) -> Array:
    if not images or len(images) == frame_count == 1:  # The number in a photo's name is not a frame's.
        return np.zeros(len(images), int)
    numbers = _numbers_in_names([image.file_name for image in images])
    if numbers is None:
        numbers = [image.id for image in images if image.id is not None]
    if len(set(numbers)) < len(images):
        shown = " and ".join(image.file_name[:80] for image in images[:2] if image.file_name)
        raise ValueError(
            f"neither file names{f' such as {shown}' if shown else ''} nor image_id give each frame a number of its "
            "own. Number the frames from 0, and keep each camera in its own file or folder"
        )
    first, last = min(numbers), max(numbers)
    if (first, last) == (1, frame_count):  # FFmpeg numbers pictures from 1, and from 0 the last could not exist.
        return np.array(numbers) - 1
    if first < 0 or last >= frame_count:
        raise ValueError(
            f"it has frames {first} to {last}, but the media's run from 0 to {frame_count - 1}. "
            "Send the video that the network saw, and number its frames from 0"
        )
    return np.array(numbers)


def _numbers_in_names(file_names: list[str]) -> list[int] | None:
    """The last number that differs between all names, as in `cam1_000012_keypoints.json` or `12_cam1.jpg`."""
    numbers = [re.findall(r"\d+", _AROUND_STEM.sub("", name[-200:])) for name in file_names]
    for place in range(1, min(map(len, numbers)) + 1):
        column = [int(each[-place]) for each in numbers]
        if len(set(column)) == len(column):
            return column
    return None


def _entries(camera: Camera, frames: Array, size: tuple[int, int]) -> KeypointFile:
    names, order = camera.names or COCO_17, [row for row in np.argsort(frames) if frames[row] != NO_FRAME]
    images = [camera.images[row] for row in order]
    counts = np.array([len(image.people) for image in images], int)
    points = np.array([person for image in images for person in image.people], float).reshape(-1, len(names), 3)
    xy_px, scores = points[..., :2], points[..., 2]
    # Several tools write a lost point as 0, 0, whatever its score.
    known = np.isfinite(xy_px).all(-1) & xy_px.any(-1) & ~(scores <= 0)
    xy_px[~known] = np.nan
    if known.any() and np.nanmax(np.abs(xy_px)) < 2:
        raise ValueError("its points are fractions of the picture. Give pixels, as OpenPose's --keypoint_scale 0 does")
    scale_of = {stated: _scale(stated, size) for stated in {image.size for image in images}}
    scales = np.repeat([scale_of[image.size] for image in images], counts)[:, None, None]
    xy_px *= scales
    xy_px += (scales - 1) / 2  # Pixel centres are at integers.
    if 2 * ((xy_px >= -0.5) & (xy_px <= size)).all(-1).sum() < known.sum():
        raise ValueError(
            f"most of its points lie outside the {size[0]} x {size[1]} picture. "
            "Send the video that the network saw, at the same size and the same way up"
        )
    confidence = np.zeros(known.shape)
    confidence[known] = _confidence(scores[known])
    somebody = known.any(1)
    return KeypointFile(names, np.repeat(frames[order], counts)[somebody], xy_px[somebody], confidence[somebody])


def _scale(stated: tuple[float, float] | None, size: tuple[int, int]) -> float:
    """From the pixels of a picture of the `stated` size to the media's."""
    if stated is None:
        return 1.0
    if not np.isclose(stated[0] / stated[1], size[0] / size[1], rtol=_SAME_SHAPE):
        raise ValueError(
            f"its images are {stated[0]:g} x {stated[1]:g} and the media is {size[0]} x {size[1]}, which has another "
            "shape. Send the video that the network saw, uncropped and the same way up"
        )
    return max(size) / max(stated)


def _confidence(scores: Array) -> Array:
    """From positive scores on any scale, or COCO's visibility flags. A point that has neither is taken as sure."""
    given = scores[np.isfinite(scores)]
    if (given == 2).any() and np.isin(given, (1, 2)).all():
        return np.where(scores == 1, _HIDDEN_CONFIDENCE, 1)
    top = np.percentile(given, 95) if len(given) and np.median(given) > _MOST_MEDIAN_SCORE else 1
    return np.fmin(scores / top, 1)


def _invalid(detail: str) -> LimbwiseError:
    return LimbwiseError("invalid_keypoints", detail)
