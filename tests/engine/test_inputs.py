import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from clips import BACKGROUND, POSE, TRUTH, VIDEO, frames
from limbwise import LimbwiseError
from limbwise.inputs.request import prepare

JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["head", "xy_px", "x"]), inner, max_size=2)
    ),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"options": {"strid": 2}}, "invalid_options", "Did you mean 'stride'"),
        ({"options": {"height_m": 178}}, "invalid_options", "height_m"),
        ({"options": {"start_s": 9}}, "invalid_options", "select no frame"),
        ({"options": {"subject": [900, 5]}}, "invalid_options", "outside"),
        ({"options": b'{"seed": 1, "seed": 2}'}, "invalid_options", "twice"),
        ({"options": b"[" * 100_000}, "invalid_options", "nested"),
        ({"options": {"detector": False, "method": "amdmc"}}, "invalid_initial_pose", "needs an initial_pose"),
        ({"initial_pose": {"xy_px": {"left_wirst": [1, 2]}}}, "invalid_initial_pose", "'left_wrist'"),
        ({"initial_pose": {"xy_px": {"head": [1, 2]}, "frame": 120}}, "invalid_initial_pose", "last frame is 119"),
        ({"initial_pose": {"xy_px": {"head": [0.5, 0.1], "pelvis": [0.5, 0.6]}}}, "invalid_initial_pose", "fractions"),
        ({"initial_pose": {"xy_px": {"head": [2000, 1]}}}, "invalid_initial_pose", "outside"),
        ({"reference": TRUTH | {"time_s": [0, 1]}}, "invalid_reference", "120 frames"),
        ({"background": POSE}, "invalid_background", "not a photo"),
    ],
)
def test_bad_input_names_its_cause(fields, code, words):
    with pytest.raises(LimbwiseError, match=words) as raised:
        prepare(VIDEO, **fields)
    assert raised.value.code == code


@given(
    st.sampled_from(["options", "initial_pose", "reference"]),
    st.sampled_from(["xy_px", "joints", "stride", "subject"]),
    JSON,
)
def test_any_json_is_accepted_or_refused_cleanly(field, key, value):
    try:
        assert len(prepare(BACKGROUND, **{field: json.dumps({key: value}).encode()}).frames) == 1
    except LimbwiseError as error:
        assert field in error.detail


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_and_type_them(encoding):
    typed = '{\r\n"xy_px": {"Left Wrist": [100, 90], "right-knee": [140, 170], "LAnkle": [190, 200], "head": null}\r\n}'
    clean = {"xy_px": {"left_wrist": [100, 90], "right_knee": [140, 170], "left_ankle": [190, 200]}}
    assert (
        prepare(VIDEO, initial_pose=typed.encode(encoding)).recordings[0].initial_pose
        == prepare(VIDEO, initial_pose=clean).recordings[0].initial_pose
    )


def test_frames_are_selected_by_played_time_and_timed_by_capture_rate():
    request = prepare(VIDEO, options={"start_s": 1, "end_s": 2, "stride": 10, "capture_fps": 240})
    assert request.frames.tolist() == [30, 40, 50, 60]
    np.testing.assert_allclose(request.time_s, request.frames / 240)


def test_a_background_of_another_shape_is_refused(tmp_path):
    Image.fromarray(frames()[0][:, :240]).save(tmp_path / "square.png")
    with pytest.raises(LimbwiseError, match="240 x 240"):
        prepare(VIDEO, background=tmp_path / "square.png")
