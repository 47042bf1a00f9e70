"""The background model for a job."""

import numpy as np

from limbwise.arrays import Array
from limbwise.body.parts import TORSO, Shape
from limbwise.geometry.camera import Camera
from limbwise.inputs.recording import Recording
from limbwise.media.picture import Picture, bounded_size, resizing
from limbwise.silhouettes.background import Background
from limbwise.silhouettes.framing import window_around
from limbwise.silhouettes.outlines import silhouette_of
from limbwise.silhouettes.overlap import distance_to_px

_MAX_SIDE_PX = 960
_FRAMES = 25
_CHANCE_OF_PERSON = {1: 1.0, 2: 0.7, 7: 0.6, 8: 0.0}  # by distance from the posed body, in a window's pixels


def background_for(
    recording: Recording, masks: bool, frame: int, picture: Picture, body: Array, shape: Shape, camera: Camera
) -> Background | None:
    """The uploaded scene; else, if there is no detector to give a mask, the scene learned around a posed frame."""
    window = window_around(camera, body[None, :3, TORSO].astype(float), shape.height_m)
    # Near the window's scale, so that both are equally sharp.
    size = bounded_size(camera.size, min(_MAX_SIDE_PX, 1.5 * max(camera.size) * window.focal_px / camera.focal_px))
    if recording.background:
        return _uploaded(recording, size)
    if masks:
        return None
    outside_px = distance_to_px(silhouette_of(body, shape, window))
    chance = np.interp(outside_px, list(_CHANCE_OF_PERSON), list(_CHANCE_OF_PERSON.values())).astype(np.float32)
    chance = Picture(chance, window.homography_from(camera), camera.size).crop(resizing(size, camera.size), size)
    span = np.linspace(min(frame, recording.frames[0]), max(frame, recording.frames[-1]), _FRAMES)
    others = recording.source.read(np.setdiff1d(span.astype(int), frame))
    return Background.from_video(picture, chance, (other for _, other in others))


def background_without_pose(recording: Recording, optional: bool) -> Background | None:
    """The uploaded scene; else the median of the whole video, unless the caller can do without a background."""
    source = recording.source
    size = bounded_size(source.size, _MAX_SIDE_PX)
    if recording.background or optional:
        return _uploaded(recording, size)
    pictures = source.read(np.unique(np.linspace(0, len(source.time_s) - 1, _FRAMES).astype(int)))
    median = np.median([picture.whole(size) for _, picture in pictures], 0).astype(np.uint8)
    return Background.from_picture(Picture.covering(median, source.size), size, source.size)


def _uploaded(recording: Recording, size: tuple[int, int]) -> Background | None:
    pictures = recording.background.read([0]) if recording.background else ()
    return next((Background.from_picture(picture, size, recording.source.size) for _, picture in pictures), None)
