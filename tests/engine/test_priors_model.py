"""The model file."""

import io
import zipfile

import numpy as np
import pytest

from clips import VIDEO
from limbwise import LimbwiseError
from limbwise.inputs.request import prepare
from limbwise.limits import Limits
from limbwise.priors.model import BUNDLED, bundled


def test_the_bundled_model_is_small_and_credits_its_data():
    assert BUNDLED.stat().st_size < 10e6
    assert all(source in str(bundled().arrays["credits"]) for source in ("mocap.cs.cmu.edu", "ACCAD"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 2}, "format 2"),
        ({"plane.means": np.zeros((3, 3))}, "plane.means must be"),
        ({"legs.log_weights": np.full(len(bundled().arrays["legs.log_weights"]), np.nan)}, "finite"),
        ({"credits": np.array([{"pickled": True}])}, "(?i)object"),
    ],
)
def test_a_wrong_model_is_refused(tmp_path, change, words):
    np.savez(tmp_path / "a.npz", **dict(bundled().arrays) | change)
    with pytest.raises(LimbwiseError, match=words) as raised:
        prepare(VIDEO, model=tmp_path / "a.npz")
    assert raised.value.code == "invalid_model"


def test_a_model_that_is_something_else_or_too_big_is_refused(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"shape": (10**12,), "fortran_order": False, "descr": "<f8"})
    with zipfile.ZipFile(tmp_path / "boast.npz", "w") as archive:
        archive.writestr("format.npy", header.getvalue())
    for path, limits, words in (
        (VIDEO, None, "not a zip"),
        (tmp_path / "boast.npz", None, "cannot be used"),
        (BUNDLED, Limits(max_model_bytes=10**7), "MAX_MODEL_BYTES"),
    ):
        with pytest.raises(LimbwiseError, match=words):
            prepare(VIDEO, model=path, limits=limits)
