import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from clips import SHARED, VIDEO, frames, need, write_video
from limbwise import LimbwiseError
from limbwise.limits import Limits
from limbwise.media import open_media
from limbwise.media.picture import Picture, transform
from recordings import ffmpeg

STORED_AS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_90",
    7: "TRANSVERSE",
    8: "ROTATE_270",
}


def shown(path, frame=0):
    return next(open_media(path).read([frame]))[1].whole()


def difference(a, b):
    return np.abs(a.astype(float) - b).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_photo_is_shown_upright(tmp_path, orientation, kind):
    exif = Image.Exif()
    exif[274] = orientation
    stored = Image.fromarray(frames()[0]).transpose(Image.Transpose[STORED_AS[orientation]])
    stored.save(tmp_path / "no-suffix", kind, exif=exif, speed=10, **({} if kind == "TIFF" else {"quality": 95}))
    assert difference(shown(tmp_path / "no-suffix"), frames()[0]) < 3


def test_sixteen_bit_grey_keeps_its_shades(tmp_path):
    grey = frames()[0][..., 1]
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert difference(shown(tmp_path / "a.png")[..., 0], grey) < 1


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_video_matrix_is_applied(tmp_path, quarters, mirrored):
    # The matrix turns counter-clockwise first and mirrors after.
    stored = np.rot90(frames()[:2, :, ::-1] if mirrored else frames()[:2], -quarters, (1, 2))
    path = write_video(
        tmp_path / "a.mp4", stored, prepare=lambda s: s.set_display_rotation(90 * quarters, hflip=mirrored)
    )
    assert difference(shown(path), frames()[0]) < 5


def test_wide_pixels_are_stretched(tmp_path):
    def wide(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    assert open_media(write_video(tmp_path / "a.mp4", frames()[:2, :, ::2], prepare=wide)).size == (320, 240)


def test_times_come_from_the_stamps(tmp_path):
    stamps_ms = [500, 520, 600, 610, 1000]
    source = open_media(write_video(tmp_path / "a.mkv", frames()[:5], stamps_ms=stamps_ms))
    np.testing.assert_allclose(source.time_s, [0, 0.02, 0.1, 0.11, 0.5])


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"hello",
        b"ffconcat version 1.0\nfile real.mp4\n",
        b"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:4,\nreal.mp4\n#EXT-X-ENDLIST\n",
    ],
)
def test_what_is_no_media_is_refused(tmp_path, monkeypatch, content):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.mp4").write_bytes(VIDEO.read_bytes())
    (tmp_path / "a.m3u8").write_bytes(content)
    with pytest.raises(LimbwiseError) as raised:
        open_media(tmp_path / "a.m3u8")
    assert raised.value.code == "unreadable_media"


@pytest.mark.parametrize("limit", [{"max_frames": 119}, {"max_frame_side_px": 319}])
def test_limits_name_their_setting(limit):
    with pytest.raises(LimbwiseError, match=f"LIMBWISE_{next(iter(limit)).upper()}"):
        open_media(VIDEO, Limits(**limit))


@given(scale=st.floats(0.5, 9), angle=st.floats(0, 6.3))
def test_a_crop_puts_a_spot_where_its_homography_says(scale, angle):
    rows, columns = np.indices((400, 500))
    spot = np.exp(-((columns - 261) ** 2 + (rows - 187) ** 2) / (2 * (3 * scale) ** 2)).astype(np.float32)
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    homography = np.array([[cos, -sin, 260 - 16 * (cos - sin)], [sin, cos, 188 - 16 * (sin + cos)], [0, 0, 1]])
    crop = Picture.covering(spot, (500, 400)).crop(homography, (32, 32))
    centre = (np.indices(crop.shape)[::-1] * crop).sum((1, 2)) / crop.sum()
    np.testing.assert_allclose(transform(homography, centre), (261, 187), atol=0.1 * scale + 0.05)


def test_transparent_pixels_show_as_white(tmp_path):
    alpha = np.where(np.arange(320) < 100, 0, 255) + np.zeros((240, 1))
    Image.fromarray(np.dstack([frames()[0], alpha]).astype(np.uint8)).save(tmp_path / "a.png")
    np.testing.assert_array_equal(shown(tmp_path / "a.png"), np.where(alpha[..., None], frames()[0], 255))


def test_a_frame_s_crop_is_that_of_its_rgb_pixels_and_black_outside():
    with av.open(VIDEO) as container:
        pixels = next(container.decode(video=0)).to_ndarray(format="rgb24")
    frame = next(open_media(VIDEO).read([0]))[1]
    for scale in (0.6, 1.5, 5):
        homography = np.array([[scale, 0.2, -9 * scale], [-0.2, scale, 30], [0, 1e-4, 1]])
        crop = frame.crop(homography, (64, 64))
        assert difference(crop, Picture.covering(pixels, (320, 240)).crop(homography, (64, 64))) < 2
        assert not crop[:8, :5].any()


@pytest.mark.slow
def test_every_sample_file_is_read_as_ffmpeg_and_a_viewer_show_it():
    need(SHARED.exists(), "the shared data")
    media = SHARED / "media"
    for path in [*media.glob("*.[mM][pOo][4Vv]"), *media.glob("*.webm"), SHARED / "lab/walk/cam1.mp4"]:
        source = open_media(path)
        size = tuple(side // 8 for side in source.size)
        shrinking = ("-vf", f"format=rgb24,scale={size[0]}:{size[1]}:flags=area", "-fps_mode", "passthrough")
        played = np.frombuffer(ffmpeg("-i", path, *shrinking, "-f", "rawvideo", "-"), np.uint8)
        played = played.reshape(-1, size[1], size[0], 3)
        assert len(source.time_s) == len(played) and not source.cut_off, path.name
        [(_, last)] = source.read([len(played) - 1])
        if "hdr" in path.name or "hlg" in path.name:  # FFmpeg maps no tones.
            assert np.corrcoef(last.whole(size)[..., 1].ravel(), played[-1, ..., 1].ravel())[0, 1] > 0.95
        else:
            assert difference(last.whole(size), played[-1]) < 3, path.name
    for number in range(2, 9):  # They differ by the digit that is printed on them.
        assert difference(shown(media / f"Portrait_{number}.jpg"), shown(media / "Portrait_1.jpg")) < 3
    sizes = {"arrow.heic": (3024, 4032), "pug.heic": (4032, 3024), "RGB_10__128x128.heif": (128, 128)}
    for name, size in (sizes | {"sar_2x1.mp4": (1280, 360), "portrait_4k60.mp4": (2160, 3840)}).items():
        assert shown(media / name).shape == (*size[::-1], 3)


CAPPED = """
import av, pathlib, resource, sys
from limbwise import LimbwiseError
from limbwise.media import open_media

used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (120 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        print(open_media(pathlib.Path(path)).size)
    except LimbwiseError as error:
        print(error.code, error.detail)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_huge_media_is_judged_without_being_decoded(tmp_path):
    Image.new("1", (14_000, 14_000)).save(tmp_path / "allowed.png")
    Image.new("1", (15_000, 14_000)).save(tmp_path / "over.png")
    ffmpeg("-f", "lavfi", "-i", "color=s=12000x12000", "-frames:v", 1, "-c:v", "mjpeg", tmp_path / "over.mkv")
    ffmpeg("-f", "lavfi", "-i", "color=s=16x16:r=1000:d=1", "-preset", "ultrafast", tmp_path / "second.mp4")
    ffmpeg("-stream_loop", 216, "-i", tmp_path / "second.mp4", "-c", "copy", tmp_path / "long.mp4")
    paths = [tmp_path / name for name in ("allowed.png", "over.png", "over.mkv", "long.mp4")]
    allowed, *refusals = subprocess.check_output([sys.executable, "-c", CAPPED, *paths], text=True).splitlines()
    assert allowed == "(14000, 14000)"
    for refusal, limit in zip(refusals, ("PHOTO_MEGAPIXELS", "FRAME_SIDE_PX", "FRAMES"), strict=True):
        assert refusal.startswith("limit_exceeded") and f"LIMBWISE_MAX_{limit}" in refusal
