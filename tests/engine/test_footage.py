"""Ordinary footage: changing light, a jump cut, a missing rotation tag, and the lens that a phone names."""

import struct
from functools import cache

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from clips import SHARED, WALK, WALK_CAMERAS, WALK_TRUTH, error_px, need, warned, write_video
from limbwise import LimbwiseError, estimate
from limbwise.geometry.camera import Camera
from limbwise.media import open_media
from limbwise.media.lens import lens_of_video
from scenes import POSES, WALKER_M, blank_picture, camera_at, filmed, path_error_m, walk_m

TRUE_PX = WALK_CAMERAS[0].project(np.array(WALK_TRUTH["xyz_m"]))
KEY = b"com.apple.quicktime.camera.focal_length.35mm_equivalent"


@cache
def frames():
    return np.array([picture.whole() for _, picture in open_media(WALK / "cam1.mp4").read(range(54))])


def run(folder, pictures, **options):
    return estimate(write_video(folder / "a.mp4", pictures, preset="ultrafast"), height_m=WALKER_M, **options)


def test_the_person_is_kept_through_changes_of_exposure_and_tint(tmp_path):
    gains = np.repeat([(0.4, 0.4, 0.4), (1, 1, 1), (0.35, 0.6, 1.3)], 8, 0)[:, None, None]
    result = run(tmp_path, (frames()[:24] * gains).clip(0, 255).astype(np.uint8))
    assert error_px(result, slice(None), TRUE_PX[:24]).max() < 10 and len(result.people) == 1
    assert not result.warnings and result.views[0].camera_path is None


@pytest.mark.parametrize("repeats", [1, 2])
def test_nothing_is_blended_across_a_jump_cut(tmp_path, repeats):
    shown = np.repeat(np.r_[:9, 45:54], repeats)[repeats - 1 :]
    video = write_video(tmp_path / "a.mp4", frames()[shown], rate=30 * repeats, preset="ultrafast")
    result = estimate(video, height_m=WALKER_M)
    assert warned(result, "scene_cut") == (int((shown < 45).sum()),)
    assert np.linalg.norm(result.views[0].xy_px[:, :3] - TRUE_PX[shown, :3], axis=-1).max() < 12


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_walk_with_no_rotation_tag_comes_out_upright(tmp_path, turns):
    camera = camera_at((0.5, 1.4, 3.6), (0, 0.9, 0))
    for _ in range(turns):
        camera = camera.quarter_turned()
    result = filmed(tmp_path, [camera] * 60, walk_m(), scenery=blank_picture)
    assert not result.warnings and path_error_m(result, walk_m()) < 0.06 and result.views[0].camera_path is None
    np.testing.assert_allclose(result.xyz_m[:, :3, 1], walk_m()[:, :3, 1], atol=0.05)
    assert np.abs(result.views[0].xy_px - camera.project(walk_m()[:, :22]))[:, 3:15].mean() < 2


def test_someone_who_may_be_lying_down_is_left_so_and_the_warning_names_the_turn(tmp_path):
    true_m = POSES["back"][0]
    result = filmed(tmp_path, [camera_at((0.3, 1, 3.4), true_m[0, 0])] * len(true_m), true_m)
    [message] = [notice.message for notice in result.warnings if notice.code == "maybe_turned"]
    assert message.endswith("set rotate_deg to 90.") and result.xyz_m[:, 2, 1].max() < 0.2


@pytest.mark.parametrize("rotate_deg", [90, 180, 270])
def test_rotate_deg_turns_the_picture_clockwise(rotate_deg):
    turned = next(open_media(WALK / "cam1.mp4", rotate_deg=rotate_deg).read([0]))[1].whole()
    assert np.abs(np.rot90(frames()[0], -rotate_deg // 90).astype(int) - turned).max() < 6


def test_rotate_deg_is_a_quarter_turn():
    with pytest.raises(LimbwiseError, match="rotate_deg must be 0, 90, 180 or 270"):
        estimate(WALK / "cam1.mp4", rotate_deg=45)


def test_a_dog_is_no_person():
    need(SHARED.exists(), "the shared data")
    with pytest.raises(LimbwiseError) as raised:
        estimate(SHARED / "media" / "pug.heic")
    assert raised.value.code == "no_person"


@pytest.mark.parametrize(("size", "focal_px"), [((640, 480), 52 / 43.27 * 800), ((480, 480), None)])
def test_a_photo_s_focal_length_is_used_unless_it_was_cropped(tmp_path, size, focal_px):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: 52}
    pixels = np.full_like(frames()[0], 128)
    pixels[60:380, 380:540] = frames()[0, 60:380, 380:540]
    Image.fromarray(pixels[: size[1], -size[0] :]).save(tmp_path / "a.jpg", exif=exif)
    assert (open_media(tmp_path / "a.jpg").lens is None) == (focal_px is None)
    if focal_px:
        assert Camera.from_fields(estimate(tmp_path / "a.jpg").views[0].camera).focal_px == pytest.approx(
            focal_px, rel=0.05
        )


def atom(kind, *parts):
    return struct.pack(">I", 8 + sum(map(len, parts))) + kind + b"".join(parts)


def movie(value, kind=1):
    keys = atom(b"keys", bytes(4), struct.pack(">I", 2), atom(b"mdta", b"com.apple.quicktime.make"), atom(b"mdta", KEY))
    items = atom(b"ilst", atom(struct.pack(">I", 2), atom(b"data", struct.pack(">II", kind, 0), value)))
    return atom(b"mdat", bytes(99)) + atom(b"moov", atom(b"trak", atom(b"meta", atom(b"hdlr", bytes(25)), keys, items)))


def test_a_video_s_focal_length_is_read_from_its_track_or_as_ffmpeg_copies_it(tmp_path):
    (tmp_path / "text").write_bytes(movie(b"26"))
    (tmp_path / "integer").write_bytes(movie(struct.pack(">i", 26), 21))
    with av.open(tmp_path / "copy.mov", "w", options={"movflags": "use_metadata_tags"}) as container:
        container.metadata[KEY.decode()] = "26"
        stream = container.add_stream("libx264", rate=30, width=640, height=480)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(frames()[0])), *stream.encode()])
    lenses = [
        lens_of_video(tmp_path / "text"),
        lens_of_video(tmp_path / "integer"),
        open_media(tmp_path / "copy.mov").lens,
    ]
    assert [each.focal_per_long_side for each in lenses] == pytest.approx([0.79] * 3, abs=0.01)
    assert open_media(WALK / "cam1.mp4").lens is None


@given(st.integers(0, len(movie(b"26")) - 1), st.binary(min_size=1, max_size=6))
def test_a_damaged_tag_gives_no_lens_or_a_plausible_one(tmp_path_factory, at, junk):
    path = tmp_path_factory.getbasetemp() / "damaged.mov"
    path.write_bytes(movie(b"26")[:at] + junk + movie(b"26")[at + len(junk) :])
    assert (lens := lens_of_video(path)) is None or 0.3 < lens.focal_per_long_side < 20


STANDING, OPPOSITE = camera_at((0, 1.4, 3.6), (0, 0.9, 0)), camera_at((1, 1.4, -3.6), (1.2, 0.9, 0))


@pytest.mark.parametrize("gains", [np.r_[np.ones(28), np.zeros(5), np.ones(27)], np.linspace(0, 6, 60).clip(0, 1)])
def test_black_frames_and_a_fade_are_neither_a_cut_nor_a_move(tmp_path, gains):
    result = filmed(tmp_path, [STANDING] * 60, walk_m(), gains=gains)
    assert not warned(result, "scene_cut") and result.views[0].camera_path is None
    assert path_error_m(result, walk_m()) < 0.06


@pytest.mark.parametrize(("lengths", "black", "cuts"), [((30, 30, 0), 29, (30,)), ((28, 2, 30), None, (28, 30))])
def test_cuts_are_found_through_black_and_around_a_short_shot(tmp_path, lengths, black, cuts):
    cameras = [STANDING] * lengths[0] + [OPPOSITE] * lengths[1] + [STANDING] * lengths[2]
    result = filmed(tmp_path, cameras, walk_m(), gains=np.arange(60) != black)
    assert warned(result, "scene_cut") == cuts
    assert len(result.people) == 1 and np.isfinite(result.xyz_m).all()


def test_a_jump_cut_before_a_plain_backdrop_keeps_one_person(tmp_path):
    result = filmed(tmp_path, [STANDING] * 30, walk_m()[np.r_[:15, 45:60]], scenery=blank_picture)
    assert warned(result, "scene_cut") == (15,) and len(result.people) == 1
