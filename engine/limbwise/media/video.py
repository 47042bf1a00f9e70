"""A video as a source of the frames that a player shows."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.limits import Limits
from limbwise.media.picture import Picture, bounded_size, resizing

# Playlists and concat scripts are demuxers that open other files, so only plain containers are let in.
_DEMUXER_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif", "protocol_whitelist": "none"}
_MAX_SIDE_PX = 1920
_CUT_OFF_SLACK_S = 0.25
# These may store a reference frame that never plays in a packet of its own, stamped a tick before the next.
_CODECS_WITH_HIDDEN_FRAMES = ("vp8", "vp9")
_HIDDEN_FRAME_LEAD_S = 0.0015


class Video:
    def __init__(self, path: Path, limits: Limits) -> None:
        self._path = path
        with self._open() as (container, stream):
            _check_size(stream, limits)
            self._stamps, self._keyframes, end = _index(container, stream, limits)
            tick_s = float(stream.time_base or 0)
            self.time_s = (self._stamps - self._stamps[0]) * tick_s
            promised_s = (stream.duration or 0) * tick_s
            self.cut_off = bool(promised_s > (end - self._stamps[0]) * tick_s + _CUT_OFF_SLACK_S)
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
        first = next((frame for _, frame in self._decode(range(len(self._stamps)))), None)
        if first is None:
            raise LimbwiseError("unreadable_media", "No frame of the video decodes. Send a whole file.")
        self._stored_size = bounded_size((first.width, first.height), _MAX_SIDE_PX)
        self.size, self._stored_from_shown = _presentation(first, pixel_aspect, self._stored_size)

    def read(self, frames: Iterable[int]) -> Iterator[tuple[int, Picture]]:
        width, height = self._stored_size
        reformatter = av.video.reformatter.VideoReformatter()  # kept, since setting it up costs more than a frame
        for number, frame in self._decode(frames):
            pixels = reformatter.reformat(frame, width, height, "rgb24", interpolation="AREA", threads=1).to_ndarray()
            yield number, Picture(pixels, self._stored_from_shown, self.size)

    @contextlib.contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, VideoStream]]:
        with self._path.open("rb") as file:
            try:
                container = av.open(file, "r", options=_DEMUXER_OPTIONS, metadata_errors="replace")
            except (av.FFmpegError, OSError):
                detail = (
                    "The file is not a photo or video that can be read, or its index is missing. "
                    "Send JPEG, PNG, WebP, HEIC, MP4, MOV, WebM, MKV or AVI."
                )
                raise LimbwiseError("unreadable_media", detail) from None
            with container:
                moving = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
                if not moving or moving[0].codec_context is None:
                    raise LimbwiseError("unreadable_media", "The file has no video track that can be decoded.")
                yield container, moving[0]

    def _decode(self, frames: Iterable[int]) -> Iterator[tuple[int, av.VideoFrame]]:
        with self._open() as (container, stream):
            decoded, number, frame = _frames(container, stream), -1, None
            # AVI stamps packets in decoding order, so there only a keyframe's stamp gives its place.
            stamped = always_stamped = container.format.name != "avi"
            for wanted in frames:
                # The keyframe before last: a seek may land late, and open groups lean on the one before.
                group = int(np.searchsorted(self._keyframes, wanted, "right")) - 2
                if group > 0 and self._keyframes[group] > number + 1:
                    container.seek(int(self._stamps[self._keyframes[group]]), stream=stream)
                    decoded, stamped = _frames(container, stream), True
                while number < wanted:
                    if (frame := next(decoded, None)) is None:
                        return
                    place = int(np.searchsorted(self._stamps, frame.pts or 0)) if stamped else 0
                    number, stamped = max(number + 1, place), always_stamped
                if number == wanted and frame is not None:
                    yield number, frame


def _packets(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    with contextlib.suppress(av.FFmpegError):  # a cut-off file ends where its packets do
        yield from container.demux(stream)


def _frames(container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
    for packet in _packets(container, stream):
        with contextlib.suppress(av.FFmpegError):  # a damaged packet loses its frame, not the rest
            yield from stream.decode(packet)


def _check_size(stream: VideoStream, limits: Limits) -> None:
    if max(stream.width, stream.height) > limits.max_frame_side_px:
        detail = (
            f"The video's frames are {stream.width} x {stream.height}; the limit is "
            f"{limits.max_frame_side_px} pixels a side (LIMBWISE_MAX_FRAME_SIDE_PX)."
        )
        raise LimbwiseError("limit_exceeded", detail)


def _index(container: InputContainer, stream: VideoStream, limits: Limits) -> tuple[Array, Array, int]:
    """Timestamps of the played frames, the numbers of the keyframes among them, and the last frame's end."""
    stamps, keys, end = [], [], 0
    for packet in _packets(container, stream):
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None or not packet.size or packet.is_discard or packet.is_corrupt:
            continue
        stamps.append(stamp)
        end = max(end, stamp + (packet.duration or 0))
        if packet.is_keyframe:
            keys.append(stamp)
        if len(stamps) > limits.max_frames:
            detail = f"The video has more than the limit of {limits.max_frames:,} frames (LIMBWISE_MAX_FRAMES)."
            raise LimbwiseError("limit_exceeded", detail)
    if not stamps:
        raise LimbwiseError("unreadable_media", "The video has no frames. Send a whole file.")
    played = np.unique(stamps)
    if stream.codec_context.name in _CODECS_WITH_HIDDEN_FRAMES:
        played = played[np.append(np.diff(played) * float(stream.time_base or 0) > _HIDDEN_FRAME_LEAD_S, True)]
    return played, np.searchsorted(played, np.sort(keys)), end


def _presentation(
    frame: av.VideoFrame, pixel_aspect: float, stored_size: tuple[int, int]
) -> tuple[tuple[int, int], Array]:
    """The size as shown, and the homography from shown to stored pixels."""
    square_size = np.array([round(frame.width * pixel_aspect), frame.height])
    turn = np.eye(2)
    if (display := frame.side_data.get("DISPLAYMATRIX")) is not None:
        # FFmpeg multiplies row vectors by this matrix. Players keep its quarter turn and mirroring.
        matrix = np.frombuffer(bytes(display), np.int32).reshape(3, 3)[:2, :2].T.astype(float)
        upright = abs(matrix[0, 0]) >= abs(matrix[0, 1])
        turn = np.where(matrix < 0, -1, 1) * (np.eye(2) if upright else np.eye(2)[::-1])
    shown_size = np.abs(turn) @ square_size
    square_from_shown = np.eye(3)
    square_from_shown[:2, :2] = turn.T
    square_from_shown[:2, 2] = (square_size - 1) / 2 - turn.T @ (shown_size - 1) / 2
    size = int(shown_size[0]), int(shown_size[1])
    return size, resizing((square_size[0], square_size[1]), stored_size) @ square_from_shown
