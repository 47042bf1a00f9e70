"""H.264 that browsers play and scrub. Row i is presented at `time_s[i] - time_s[0]`."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from limbwise.exports.footage import Footage
from limbwise.resampling import usual_step_s
from limbwise.result import Result

_MAX_SIDE_PX = 1280
_TICKS_HZ = 90_000
# A seek decodes at most one group of 15 frames. With no B-frames, the first frame needs no edit list to start at 0.
_X264 = {"preset": "superfast", "crf": "23", "g": "15", "bf": "0", "maxrate": "6M", "bufsize": "6M"}


def write(result: Result, path: Path, footage: Footage) -> None:
    width, height = (max(2, side - side % 2) for side in footage.size(_MAX_SIDE_PX))  # 4:2:0 needs even sides
    step_s, tick = usual_step_s(result.time_s), Fraction(1, _TICKS_HZ)
    rows = np.arange(len(result.time_s))
    # Rounded down, so that a player that is sent to a row's exact time shows that row. No two rows share a stamp.
    stamps = np.floor((result.time_s - result.time_s[0]) * _TICKS_HZ + 0.1).astype(int)
    stamps = np.maximum.accumulate(stamps - rows) + rows
    durations = iter([*np.diff(stamps).tolist(), max(1, round(step_s * _TICKS_HZ))])
    reformatter = VideoReformatter()
    with av.open(str(path.absolute()), "w", "mp4", options={"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", Fraction(1 / step_s).limit_denominator(100_000), options=_X264)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.thread_count = width, height, "yuv420p", 1
        stream.time_base = codec.time_base = tick
        codec.colorspace, codec.color_range = Colorspace.ITU709, ColorRange.MPEG
        codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709

        def store(frame: av.VideoFrame | None) -> None:
            for packet in stream.encode(frame):
                packet.duration = next(durations)
                container.mux(packet)

        for stamp, pixels in zip(stamps, footage.pictures((width, height), len(rows)), strict=True):
            frame = reformatter.reformat(
                av.VideoFrame.from_numpy_buffer(pixels, "rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            frame.pts, frame.time_base = int(stamp), tick
            store(frame)
        store(None)
