"""A video file's track and its index, read without decoding more than one frame."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.stream import Disposition
from av.video.stream import VideoStream

from limbwise.arrays import Array
from limbwise.errors import LimbwiseError
from limbwise.limits import Limits

# Playlists and concat scripts are demuxers that open other files, so only plain containers are let in.
_DEMUXER_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,gif", "protocol_whitelist": "none"}
_CUT_OFF_SLACK_S = 0.25
# These may store a reference frame that never plays in a packet of its own, stamped a tick before the next.
_CODECS_WITH_HIDDEN_FRAMES = ("vp8", "vp9")
_HIDDEN_FRAME_LEAD_S = 0.0015


@dataclass(frozen=True)
class Index:
    stamps: Array  # [played frame], in the track's ticks
    keyframes: Array  # the numbers of those that decode on their own
    cut_off: bool


@contextlib.contextmanager
def open_track(path: Path, limits: Limits, probe: bool = True) -> Iterator[VideoStream]:
    """The file's main video track. To `probe` it, FFmpeg decodes a few frames for what the header leaves out."""
    decoding = {"max_pixels": str(min((limits.max_frame_side_px + 128) ** 2, 2**31 - 1))}  # A header may lie.
    options = _DEMUXER_OPTIONS | (decoding if probe else {"skip_frame": "all"})
    with path.open("rb") as file:
        try:
            container = av.open(file, "r", options=options, metadata_errors="replace")
        except (av.FFmpegError, OSError):
            detail = (
                "The file is not a photo or video that can be read, or its index is missing. "
                "Send JPEG, PNG, WebP, HEIC, MP4, MOV, WebM, MKV or AVI."
            )
            raise LimbwiseError("unreadable_media", detail) from None
        with container:
            tracks = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
            if not (tracks := [track for track in tracks if track.codec_context is not None]):
                raise LimbwiseError("unreadable_media", "The file has no video track that can be decoded.")
            track = max(tracks, key=lambda s: (s.frames != 1, s.width * s.height))  # not a still or a preview
            check_size((track.width, track.height), limits)
            track.codec_context.options, track.codec_context.thread_count = decoding, 1
            yield track


def check_size(size: tuple[int, int], limits: Limits) -> None:
    if max(size) > limits.max_frame_side_px:
        detail = (
            f"The video's frames are {size[0]} x {size[1]}; the limit is "
            f"{limits.max_frame_side_px} pixels a side (LIMBWISE_MAX_FRAME_SIDE_PX)."
        )
        raise LimbwiseError("limit_exceeded", detail)


def packets_of(track: VideoStream, others: bool = False) -> Iterator[av.Packet]:
    """From where the file stands; with `others`, those of its sound too."""
    container = track.container
    assert isinstance(container, av.container.InputContainer)
    # A cut-off file ends where its packets do. PyAV raises IndexError at a track that only begins late in the file.
    with contextlib.suppress(av.FFmpegError, IndexError):
        yield from container.demux([track, *container.streams.audio] if others else track)


def read_index(track: VideoStream, limits: Limits) -> tuple[Index, av.VideoFrame]:
    """The frames that play, and a sample of them."""
    stamps, keys, sample, torn, last_torn = [], [], None, False, False
    ends: dict[av.stream.Stream, int] = {}
    for packet in packets_of(track, others=True):
        if (stamp := stamp_of(packet)) is None or not packet.size:
            continue
        torn, stream = packet.is_corrupt, packet.stream
        ends[stream] = max(ends.get(stream, stamp), stamp + (packet.duration or 0))
        if stream is not track:
            continue
        if sample is None and packet.is_keyframe:
            sample = _decoded_alone(track, packet)
        if sample is None or packet.is_discard:  # No player shows what comes before the first keyframe.
            continue
        stamps.append(stamp)
        last_torn = torn
        if packet.is_keyframe:
            keys.append(stamp)
        if len(stamps) > limits.max_frames:
            detail = f"The video has more than the limit of {limits.max_frames:,} frames (LIMBWISE_MAX_FRAMES)."
            raise LimbwiseError("limit_exceeded", detail)
    if last_torn:
        stamps.pop()
    if sample is None or not stamps:
        raise LimbwiseError("unreadable_media", "No frame of the video decodes. Send a whole file.")
    played = np.unique(stamps)
    if track.codec_context.name in _CODECS_WITH_HIDDEN_FRAMES:
        played = played[np.append(np.diff(played) * tick_s(track) > _HIDDEN_FRAME_LEAD_S, True)]
    cut_off = torn or _missing_s(track, played[0], ends) > _CUT_OFF_SLACK_S
    return Index(played, np.flatnonzero(np.isin(played, keys)), bool(cut_off)), sample


def stamp_of(packet: av.Packet) -> int | None:
    return packet.dts if packet.pts is None else packet.pts


def tick_s(stream: av.stream.Stream) -> float:
    return float(stream.time_base or 0)


def _decoded_alone(track: VideoStream, packet: av.Packet) -> av.VideoFrame | None:
    codec, frames = track.codec_context, []
    with contextlib.suppress(av.FFmpegError):
        # The decoder withholds what an edit list discards. A copy has no such mark.
        frames += codec.decode(av.Packet(bytes(packet)) if packet.is_discard else packet)
        frames += codec.decode(None)
    codec.flush_buffers()
    return frames[0] if frames else None


def _missing_s(track: VideoStream, first: int, ends: dict[av.stream.Stream, int]) -> float:
    """How much more the header promises than the packets hold."""
    container = track.container
    assert isinstance(container, av.container.InputContainer)
    if container.format.name == "avi":  # FFmpeg scales an AVI's duration to the bytes that are left.
        return (track.frames - ends[track]) * tick_s(track)
    if track.duration and container.format.name != "asf":  # ASF gives each track the whole file's duration.
        return (track.duration - (ends[track] - first)) * tick_s(track)
    return (container.duration or 0) / av.time_base - max(end * tick_s(stream) for stream, end in ends.items())
