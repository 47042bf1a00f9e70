"""Photos are decoded and shrunk in strips."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from limbwise import LimbwiseError
from limbwise.media import open_media, photo


def pixels_of(path):
    return next(open_media(path).read([0]))[1].pixels


def textured(seed, shape, bits=8):
    """Smooth enough that an encoder picks every kind of row filter."""
    walk = np.random.default_rng(seed).normal(size=shape).cumsum(0).cumsum(1) / 20
    return ((2 + np.sin(walk)) * 2 ** (bits - 2)).astype(f"uint{bits}")  # A filter that overshoots is not clipped.


@given(st.integers(0, 999), st.integers(40, 300), st.sampled_from(["L", "LA", "P", "RGB", "RGBA", "RGB;16", "RGBA;16"]))
def test_strips_give_what_the_whole_picture_does(tmp_path_factory, seed, height, mode):
    path = tmp_path_factory.mktemp("photo") / "a.png"
    if mode.endswith("16"):
        cv2.imwrite(path, textured(seed, (height, 90, len(mode) - 3), 16))
    else:
        Image.fromarray(textured(seed, (height, 90, 4))).convert(mode).save(path, optimize=True)
    with Image.open(path) as image, pytest.MonkeyPatch.context() as patch:
        whole = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
        np.testing.assert_array_equal(pixels_of(path), whole)
        patch.setattr(photo, "_MAX_SIDE_PX", 70)
        shrunk = pixels_of(path)
    np.testing.assert_allclose(shrunk.astype(int), whole.resize(shrunk.shape[1::-1]), atol=1)


def test_a_transparent_colour_is_white(tmp_path):
    Image.new("RGB", (40, 40), (1, 2, 3)).save(tmp_path / "a.png", transparency=(1, 2, 3))
    assert (pixels_of(tmp_path / "a.png") == 255).all()


@pytest.mark.parametrize("damage", [lambda whole: whole[:5000], lambda whole: whole[:41] + bytes(9) + whole[50:]])
def test_a_damaged_png_is_refused(tmp_path, damage):
    Image.fromarray(textured(0, (99, 99, 3))).save(path := tmp_path / "a.png")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(LimbwiseError, match="Send a whole photo"):
        pixels_of(path)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_a_large_png_is_never_in_memory_whole(tmp_path):
    Image.new("RGBA", (16_000, 3000), (9, 9, 9, 99)).save(tmp_path / "a.png", compress_level=1)
    script = """if True:
        import pathlib, re, limbwise.media
        def peak_kb(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        before_kb = peak_kb()
        next(limbwise.media.open_media(pathlib.Path("a.png")).read([0]))
        print(peak_kb() - before_kb)
    """
    assert 1024 * int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) < 0.7 * 4 * 16_000 * 3000
