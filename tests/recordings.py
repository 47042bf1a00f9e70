"""The forms in which users bring video, each as a way to make one from a clean clip with FFmpeg's own command."""

import shutil
import subprocess
from functools import partial

import av
import numpy as np

from clips import need
from limbwise.body.skeleton import LIMB_JOINTS
from limbwise.geometry.camera import Camera
from limbwise.media.picture import resizing, transform
from limbwise.resampling import nearest

H264 = "-c:v libx264 -preset veryfast -crf 16"
HEVC = "-c:v libx265 -preset ultrafast -crf 16 -x265-params log-level=error"
VP9 = "-c:v libvpx-vp9 -crf 18 -b:v 0 -deadline realtime -cpu-used 8"
_FROM_SDR = (
    "setparams=range=tv:colorspace=smpte170m:color_primaries=bt709:color_trc=bt709,"
    "zscale=r=tv:p=2020:m=2020_ncl:npl=203:agamma=0"
)
_EXACT = "flags=accurate_rnd+full_chroma_int"


def ffmpeg(*arguments):
    need(shutil.which("ffmpeg"), "FFmpeg")
    return subprocess.check_output(["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)])


def encoded(options, clean, path):
    ffmpeg("-i", clean, *options.split(), path)


def turned(filters, degrees, mirrored, clean, path):
    """Stored as `filters` leave it, with the matrix that undoes them."""
    encoded(f"-an -vf {filters} {H264} -f mp4", clean, stored := path.with_suffix(".stored"))
    with av.open(stored) as source, av.open(path, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(degrees, hflip=mirrored)
        for packet in source.demux():
            packet.stream = stream
            target.mux([packet] if packet.size else [])


def streamed(clean, path):
    """As a browser records: written to a pipe, so with no duration and no index."""
    path.write_bytes(ffmpeg("-i", clean, "-an", *VP9.split(), "-f", "webm", "-"))


def with_sound_and_cover(clean, path):
    ffmpeg("-i", clean, "-frames:v", 1, "-vf", "negate,scale=1500:1500", cover := path.with_suffix(".jpg"))
    inputs = "-i", cover, "-f", "lavfi", "-i", "sine=d=15", "-i", clean
    ffmpeg(*inputs, "-map", 1, "-map", 0, "-map", "2:v", "-c:v", "copy", "-disposition:v:0", "attached_pic", path)


def _hdr(transfer):
    tags = f"-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc"
    return f"-vf {_FROM_SDR}:t={transfer},format=yuv420p10le {tags} {HEVC}"


_ENCODED = {
    "h264.mp4": H264,
    "hevc.mov": f"{HEVC} -tag:v hvc1",
    "vp8.webm": "-an -c:v libvpx -crf 6 -b:v 8M -deadline realtime -cpu-used 8",
    "vp9.webm": f"-an {VP9}",
    "av1.mkv": "-c:v libaom-av1 -crf 18 -usage realtime -cpu-used 8",
    "mpeg4.avi": "-c:v mpeg4 -q:v 2",
    "mjpeg.avi": "-c:v mjpeg -q:v 2",
    "prores.mov": "-c:v prores",
    "rgb.mov": f"-vf scale={_EXACT} -c:v png",
    "late_start.ts": f"{H264} -output_ts_offset 3600",
    "fragments.mp4": f"{H264} -g 12 -movflags frag_keyframe+empty_moov",
    "bt709.mp4": f"-vf colorspace=bt709:iall=bt709:ispace=smpte170m -colorspace bt709 {H264}",
    "full_range.webm": f"-an -vf scale=out_range=pc -color_range pc {VP9}",
    "ten_bits.mp4": f"-pix_fmt yuv420p10le {HEVC}",
    "hlg.mov": _hdr("arib-std-b67"),
    "pq.mp4": _hdr("smpte2084"),
    "odd_size.webm": f"-an -vf scale=iw+1:ih+1,setsar=1 {VP9}",
    "wide_pixels.mp4": f"-vf scale=iw*3/4:ih,setsar=4/3 {H264}",
    "variable_rate.mp4": f"-vf select='mod(n,7)-3' -fps_mode passthrough {H264}",
    "interlaced.ts": f"-vf interlace=lowpass=0 -flags +ilme+ildct {H264}",
    "4k.mp4": f"-vf scale=3840:3840:force_original_aspect_ratio=decrease {H264} -preset ultrafast",
}
FORMS = {name: partial(encoded, options) for name, options in _ENCODED.items()} | {
    "rotated.mov": partial(turned, "transpose=clock", 90, False),
    "upside_down.mp4": partial(turned, "hflip,vflip", 180, False),
    "mirrored.mp4": partial(turned, "hflip,transpose=cclock", 270, True),
    "browser.webm": streamed,
    "sound_and_cover.mp4": with_sound_and_cover,
}
"""Each is called with the clean clip's path and the path to write."""


def drift_pct(result, clean):
    """Mean distances of the limb joints from the clean clip's, in the picture and in space, in % of body height."""
    rows = nearest(result.time_s, clean.time_s)
    height_m, [view], [clean_view] = clean.run["options"]["height_m"], result.views, clean.views
    camera = Camera.from_fields(clean_view.camera)
    height_px = height_m * camera.focal_px / camera.depths_m(clean.xyz_m[rows, :1])
    xy_px = transform(resizing(view.size, clean_view.size), view.xy_px)
    picture = (np.linalg.norm(xy_px - clean_view.xy_px[rows], axis=-1) / height_px)[:, LIMB_JOINTS]
    got_m, want_m = (xyz_m - xyz_m[:, :1] for xyz_m in (result.xyz_m, clean.xyz_m[rows]))
    return 100 * picture.mean(), 100 * np.linalg.norm(got_m - want_m, axis=-1)[:, LIMB_JOINTS].mean() / height_m
