"""The same clip, re-encoded as users bring it."""

import gc
import threading

import numpy as np
import pytest

from clips import HEIGHT_M, VIDEO, frames
from limbwise import estimate
from limbwise.media import open_media
from limbwise.media.decoder import Decoder
from limbwise.media.playback import read_backwards
from limbwise.resampling import nearest
from recordings import FORMS, H264, HEVC, VP9, drift_pct, encoded, ffmpeg

FRAMES = 24


@pytest.fixture(scope="module")
def form(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    encoded(f"-frames:v {FRAMES} -c:v libx264 -crf 5", VIDEO, folder / "clean.mp4")

    def made(name):
        if not (folder / name).exists():
            FORMS[name](folder / "clean.mp4", folder / name)
        return folder / name

    return made


@pytest.mark.parametrize("name", FORMS)
def test_each_form_shows_the_clean_clip_s_pictures_at_their_times(form, name):
    source, clean_s = open_media(form(name)), np.arange(FRAMES) / 30
    numbers = nearest(source.time_s, clean_s)
    assert len(numbers) == {"variable_rate.mp4": 21, "interlaced.ts": 12}.get(name, FRAMES) and not source.cut_off
    assert source.size[0] / source.size[1] == pytest.approx(4 / 3, abs=0.01)
    np.testing.assert_allclose(source.time_s, clean_s[numbers], atol=0.001)
    errors = np.array([picture.whole((320, 240)) for _, picture in source.read(range(len(numbers)))], float)
    errors -= frames()[numbers]
    hdr = name in ("hlg.mov", "pq.mp4")  # Their highlights are dimmed to make room for brighter ones.
    assert np.abs(errors).mean() < (6 if hdr else 3.5) and np.abs(errors.mean((0, 1, 2))).max() < (5 if hdr else 1)
    moving = np.abs(frames()[numbers].astype(int) - frames()[numbers + 1]) > 40
    assert np.abs(errors[moving]).mean() < 18  # the right moment, and no other field's


@pytest.mark.parametrize("name", ["bt709.mp4", "full_range.webm", "ten_bits.mp4", "mjpeg.avi", "hlg.mov", "pq.mp4"])
def test_strong_colours_survive_each_coding(tmp_path, name):
    for colour in ((170, 40, 40), (40, 150, 60), (50, 60, 170), (25, 25, 25)):
        ffmpeg("-f", "lavfi", "-i", f"color=0x{bytes(colour).hex()}:64x64:d=0.04", "-qp", 0, tmp_path / "clean.mp4")
        FORMS[name](tmp_path / "clean.mp4", tmp_path / name)
        [(_, picture)] = open_media(tmp_path / name).read([0])
        np.testing.assert_allclose(picture.whole()[32, 32], colour, atol=8 if name in ("hlg.mov", "pq.mp4") else 3)


@pytest.fixture(scope="module")
def clean(form):
    return estimate(form("clean.mp4"), height_m=HEIGHT_M)


@pytest.mark.parametrize("name", ["hlg.mov", "mirrored.mp4", "wide_pixels.mp4", "variable_rate.mp4", "browser.webm"])
def test_the_joints_are_the_clean_clip_s(form, clean, name):
    assert max(drift_pct(estimate(form(name), height_m=HEIGHT_M), clean)) < 1.5


GROUPED = {
    "pyramid.mp4": f"{H264} -g 16 -bf 3 -b_strategy 0",
    "open.mkv": f"{H264} -g 16 -bf 3 -b_strategy 0 -x264-params open-gop=1",
    "open.ts": f"{H264} -g 16 -bf 3 -b_strategy 0 -x264-params open-gop=1",
    "refresh.mp4": f"{H264} -g 16 -intra-refresh 1",
    "h264.avi": f"{H264} -g 16 -bf 3",
    "h264.flv": f"{H264} -g 16 -bf 3",
    "hevc.mp4": f"{HEVC} -g 16",
    "layers.mp4": f"{HEVC}:temporal-layers=1 -g 16",
    "mpeg4.avi": "-c:v mpeg4 -q:v 3 -g 16 -bf 2",
    "mpeg2.mpg": "-c:v mpeg2video -q:v 3 -g 16 -bf 2",
    "vp9.webm": f"{VP9} -g 16",
    "wmv.asf": "-c:v wmv2 -q:v 3 -g 16",
}


@pytest.mark.parametrize("name", GROUPED)
def test_skipping_and_seeking_give_the_very_frames_that_plain_decoding_does(tmp_path, name):
    encoded(f"-frames:v 90 -s 160x120 {GROUPED[name]}", VIDEO, tmp_path / name)
    source = open_media(tmp_path / name)
    every = np.array([picture.whole() for _, picture in source.read(range(90))])
    assert len(source.time_s) == len(every) == 90
    random = np.random.default_rng(0)
    plans = [np.sort(random.choice(90, count, replace=False)) for count in (1, 2, 3, 5, 8, 30, 60)]
    for plan in [*plans, np.arange(15, 90, 16), np.arange(0, 90, 16), np.arange(1, 90, 2)]:
        for read in (source.read(plan), reversed(list(read_backwards(source, plan, 3)))):
            numbers, pictures = zip(*read, strict=True)
            assert list(numbers) == plan.tolist()
            np.testing.assert_array_equal([picture.whole() for picture in pictures], every[plan])


def test_a_read_that_is_dropped_leaves_no_thread():
    before = threading.active_count()
    reading = open_media(VIDEO).read(range(100))
    assert [next(reading)[0] for _ in range(3)] == [0, 1, 2] and threading.active_count() == before + 1
    del reading
    assert threading.active_count() == before


def test_a_decoder_and_its_frames_are_freed_without_the_cycle_collector():
    gc.collect()
    gc.disable()
    try:
        assert len(list(read_backwards(open_media(VIDEO), np.arange(100)))) == 100
        next(open_media(VIDEO).read(range(100)))
        assert not [each for each in gc.get_objects() if type(each) is Decoder]
    finally:
        gc.enable()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_cut_off_file_gives_the_frames_before_the_cut(tmp_path, name):
    sound = "-f", "lavfi", "-i", "sine=d=5"  # a second longer than the pictures, which is no cut
    ffmpeg("-i", VIDEO, *sound, *H264.split(), "-movflags", "faststart", tmp_path / name)
    assert not open_media(tmp_path / name).cut_off
    content = (tmp_path / name).read_bytes()
    (tmp_path / "cut").write_bytes(content[: 2 * len(content) // 3])
    source = open_media(tmp_path / "cut")
    assert source.cut_off and 10 < len(source.time_s) < 110
    assert len(list(source.read(range(len(source.time_s))))) == len(source.time_s)


def test_a_stream_that_is_joined_midway_and_changes_its_size(tmp_path):
    for part, (options, start_s) in enumerate((("-g 10 -bf 0", 10), ("-s 160x120 -bf 0", 11))):
        encoded(f"-frames:v 30 {H264} {options} -output_ts_offset {start_s}", VIDEO, tmp_path / f"{part}.ts")
    (tmp_path / "joined").write_bytes((tmp_path / "0.ts").read_bytes()[188 * 9 :] + (tmp_path / "1.ts").read_bytes())
    source = open_media(tmp_path / "joined")
    assert source.size == (320, 240) and len(source.time_s) == 50  # from the second keyframe
    pictures = np.array([picture.whole() for _, picture in source.read([0, 19, 20, 49])], float)
    assert np.abs(pictures - frames()[[10, 29, 0, 29]]).mean((1, 2, 3)).max() < 5
