"""Chosen frames of a track, decoding as few others as the codec allows."""

import contextlib
import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Container, Generator, Iterator

import av
from av.video.stream import VideoStream

from limbwise.media.container import Index, packets_of, stamp_of

_NEAR_FRAMES = 8  # A jump loses the frames that the decoder holds back, so a shorter one gains nothing.
_MOST_LEAD_GROUPS = 2


class Decoder:
    def __init__(self, track: VideoStream, index: Index, planned: Container[int]) -> None:
        """`planned` holds every frame that will be asked for."""
        self._track, self._planned = track, planned
        self._stamps, self._keyframes = index.stamps.tolist(), index.keyframes.tolist()
        # AVI stamps packets in decoding order, so there only a keyframe's stamp gives its place.
        self._stamped = track.container.format.name != "avi"
        self._may_skip = self._stamped and _marks_unreferenced_frames(track)
        self._wanted, self._number, self._lead, self._has_jumped = 0, -1, 0, False
        self._frame: av.VideoFrame | None = None
        self._frames = self._decoded(packets_of(track), jumped=False)

    def frame(self, wanted: int) -> av.VideoFrame | None:
        """None if it does not decode. Numbers must rise from call to call."""
        self._wanted, group = wanted, bisect_right(self._keyframes, wanted) - 1
        if group >= self._lead and self._keyframes[group - self._lead] > self._number + _NEAR_FRAMES:
            self._jump(group - self._lead)
        # A keyframe may only begin a gradual refresh. Its frames then come only after those of earlier groups.
        while self._advance() is None and self._has_jumped and self._lead < _MOST_LEAD_GROUPS:
            self._lead += 1
            self._jump(max(group - self._lead, 0))
        return self._advance()

    def close(self) -> None:
        """The generator refers back to this object. Left to the cycle collector, it would keep FFmpeg's frame pool."""
        self._frames.close()

    def _advance(self) -> av.VideoFrame | None:
        while self._number < self._wanted:
            self._number, self._frame = next(self._frames, (len(self._stamps), None))
        return self._frame if self._number == self._wanted else None

    def _jump(self, group: int) -> None:
        container, first = self._track.container, self._keyframes[group]
        assert isinstance(container, av.container.InputContainer)
        # A seek may land late, so it aims a keyframe early, and the packets between go undecoded.
        with contextlib.suppress(av.FFmpegError):
            container.seek(self._stamps[self._keyframes[group - 1] if group else 0], stream=self._track)
        self._track.codec_context.flush_buffers()
        packets = itertools.dropwhile(
            lambda packet: not packet.is_keyframe or (stamp_of(packet) or 0) < self._stamps[first],
            packets_of(self._track),
        )
        self._number, self._frames, self._has_jumped = first - 1, self._decoded(packets, jumped=True), True

    def _decoded(self, packets: Iterator[av.Packet], jumped: bool) -> Generator[tuple[int, av.VideoFrame], None, None]:
        stamp, placed = None, self._stamped or jumped
        for packet in packets:
            if self._may_skip:
                self._track.codec_context.skip_frame = "DEFAULT" if self._needed(packet) else "NONREF"
            try:
                frames = self._track.decode(packet)
            except av.FFmpegError:  # A damaged packet loses its frame, not the rest.
                continue
            for frame in frames:
                number = self._number + 1
                if placed and frame.pts is not None:
                    place = bisect_left(self._stamps, frame.pts)
                    if frame.pts == stamp or frame.pts not in self._stamps[place : place + 1]:
                        continue  # The index has no place for it: it is torn, or shares the stamp of the last.
                    number = place if jumped else max(number, place)
                stamp, placed, jumped = frame.pts, self._stamped, False
                yield number, frame

    def _needed(self, packet: av.Packet) -> bool:
        if packet.pts is None:
            return True
        number = bisect_left(self._stamps, packet.pts)
        return not packet.is_discard and number >= self._wanted and number in self._planned


def _marks_unreferenced_frames(track: VideoStream) -> bool:
    """Whether a frame that says that nothing refers to it can be believed."""
    codec = track.codec_context
    if codec.name == "hevc":  # There it speaks only for its own temporal layer. The header counts the layers.
        header = codec.extradata or b""
        return len(header) > 21 and header[0] == 1 and (header[21] >> 3) & 7 == 1
    return codec.name in ("h264", "mpeg2video", "mpeg4")
