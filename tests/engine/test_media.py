from fractions import Fraction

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
from limbwise.media.source import read_backwards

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


@pytest.mark.parametrize("orientation", STORED_AS)
def test_photo_is_shown_upright(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    stored = Image.fromarray(frames()[0]).transpose(Image.Transpose[STORED_AS[orientation]])
    stored.save(tmp_path / "no-suffix", "JPEG", exif=exif, quality=95)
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
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.avi", "libx264"), ("a.avi", "mpeg4"), ("a.ts", "libx264"), ("a.webm", "libvpx")],
)
def test_any_frame_can_be_reached_in_either_direction(tmp_path, name, codec):
    greys = np.arange(20, 230, 3)
    pictures = np.broadcast_to(greys[:, None, None, None], (len(greys), 32, 48, 3)).astype(np.uint8)
    source = open_media(write_video(tmp_path / name, pictures, codec, g="8", sc_threshold="0"))
    assert len(source.time_s) == len(greys)
    for read in (list(source.read([1, 40, 41, 69])), list(read_backwards(source, np.arange(70), chunk=9))):
        assert len(read) in (4, 70)
        levels = [picture.pixels.mean() for _, picture in read]
        whole = [picture.pixels.mean() for _, picture in source.read(range(70))]
        assert levels == [whole[number] for number, _ in read]
        assert np.abs(np.array(whole) - greys).max() < 5


def test_cut_off_file_gives_the_frames_before_the_cut(tmp_path):
    content = VIDEO.read_bytes()
    (tmp_path / "cut.mp4").write_bytes(content[: 2 * len(content) // 3])
    source = open_media(tmp_path / "cut.mp4")
    assert source.cut_off and 10 < len(source.time_s) < 110
    assert not open_media(VIDEO).cut_off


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


def test_an_edit_list_and_hidden_frames_do_not_play():
    need(SHARED.exists(), "the shared data")
    for name, count in (("lab/walk/cam1.mp4", 75), ("media/roadtrip-vp92-10bit.webm", 72)):
        source = open_media(SHARED / name)
        assert len(source.time_s) == len(list(source.read(range(count)))) == count
