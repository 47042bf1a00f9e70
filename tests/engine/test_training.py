import importlib.util
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from clips import BACKGROUND, EXAMPLE, HEIGHT_M, TRUTH, VIDEO, need
from limbwise import LimbwiseError, estimate
from limbwise.body.skeleton import JOINTS
from limbwise.priors.model import BUNDLED, Model
from limbwise.priors.temporal_network import bundled_weights
from limbwise.training.train import train
from tracks import SIZES_M, pose_of

pytestmark = pytest.mark.slow
PLAIN = {"background": BACKGROUND, "reference": TRUTH, "detector": False, "height_m": HEIGHT_M}


def clip_with(folder, truth):
    shutil.copytree(EXAMPLE, folder)
    (folder / "truth.json").write_text(json.dumps(truth))
    return folder


@pytest.fixture(scope="module")
def own_model(tmp_path_factory):
    """From the command line, on the example's even frames."""
    folder = tmp_path_factory.mktemp("own")
    even = TRUTH | {"xyz_m": [None if number % 2 else frame for number, frame in enumerate(TRUTH["xyz_m"])]}
    command = [
        sys.executable,
        "-m",
        "limbwise_service",
        "train",
        clip_with(folder / "clip", even),
        "-o",
        folder / "own.npz",
    ]
    subprocess.run(command, check=True)
    return folder / "own.npz"


@pytest.mark.parametrize("method", ["two_stage", "one_stage"])
def test_a_model_of_ones_own_clip_beats_the_bundled_one_on_its_other_frames(own_model, method):
    own, general = (
        estimate(VIDEO, method=method, model=model, start_s=0.03, stride=4, **PLAIN) for model in (own_model, None)
    )
    assert own.metrics["reference"]["rooted_mm"] < 60 < general.metrics["reference"]["rooted_mm"]
    assert own.metrics["reference"]["frames_missed"] == 0
    assert own.views[0].camera["matrix"][0][0] == pytest.approx(672.45, rel=0.03)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"xyz_m": None}, "both xyz_m and xy_px"),
        ({"joints": [name.replace("left_wrist", "hand") for name in TRUTH["joints"]]}, "never labels left_wrist"),
        ({"views": []}, "must have views"),
    ],
)
def test_bad_labels_name_the_clip(tmp_path, change, words):
    with pytest.raises(LimbwiseError, match=words) as raised:
        train([clip_with(tmp_path / "clip", TRUTH | change)], renders=100)
    assert raised.value.code == "invalid_training_data"


def test_labels_in_millimetres_with_no_head_train_as_well(tmp_path):
    joints = [name.replace("head", "hat") for name in TRUTH["joints"]]
    clip = clip_with(tmp_path / "clip", TRUTH | {"joints": joints, "xyz_m": (1000 * np.array(TRUTH["xyz_m"])).tolist()})
    train([clip], renders=100).save(tmp_path / "a.npz")
    result = estimate(
        VIDEO, method="two_stage", model=tmp_path / "a.npz", reference=TRUTH, stride=10, end_s=0.7, height_m=HEIGHT_M
    )
    assert result.metrics["reference"]["rooted_mm"] < 135


def write_motion(folder):
    np.savez(folder / "motion.npz", names=JOINTS, take=1000 * pose_of(TRUTH).markers_m(SIZES_M)[:, : len(JOINTS)])


def test_training_on_motion_is_reproducible_and_reports_progress(tmp_path):
    write_motion(tmp_path)
    stages = set()
    first = train([tmp_path], renders=300, credits="Ours", progress=lambda stage, *_: stages.add(stage))
    first.save(tmp_path / "a.npz")
    again = train([tmp_path], renders=300, credits="Ours")
    assert all(np.array_equal(array, again.arrays[name]) for name, array in first.arrays.items())
    assert {"rendering", "learning plane", "learning space"} <= stages
    assert Model.load(tmp_path / "a.npz", 1 << 26).arrays["credits"] == "Ours"


def test_a_model_or_markers_beside_a_clip_are_no_motion_and_motion_npz_is(tmp_path):
    clip, stages = clip_with(tmp_path / "clip", TRUTH), set()
    (clip / "options.json").write_text('{"stride": 4}')
    (clip / "markers.c3d").touch()
    shutil.copy(BUNDLED, tmp_path / "model.npz")
    train([tmp_path], renders=100, progress=lambda stage, *_: stages.add(stage))
    assert "reading" in stages and "rendering" not in stages
    write_motion(clip)
    train([tmp_path], renders=100, progress=lambda stage, *_: stages.add(stage))
    assert "rendering" in stages


def test_no_data_or_the_wrong_kind_is_refused(tmp_path):
    clip = clip_with(tmp_path / "clip", TRUTH)
    (tmp_path / "empty").mkdir()
    for folder, steps, words in (
        (tmp_path / "nowhere", 0, "is not a folder"),
        (tmp_path / "empty", 0, "no motion.npz, BVH, AMC or C3D"),
        (clip, 5, "learns from motion files"),
    ):
        with pytest.raises(LimbwiseError, match=words) as raised:
            train([folder], renders=100, temporal_steps=steps)
        assert raised.value.code == "invalid_training_data"


def test_the_temporal_network_without_pytorch_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    write_motion(tmp_path)
    with pytest.raises(LimbwiseError, match="extra `train`"):
        train([tmp_path], renders=100, temporal_steps=1)


def test_the_temporal_network_goes_on_learning_and_auto_uses_it(tmp_path):
    need(importlib.util.find_spec("torch"), "PyTorch")
    write_motion(tmp_path)
    flags = ["--renders", "300", "--temporal-steps", "4", "-o", tmp_path / "own.npz"]
    subprocess.run([sys.executable, "-m", "limbwise_service", "train", tmp_path, *flags], check=True)
    own = Model.load(tmp_path / "own.npz", 1 << 26)
    assert 0 < max(np.abs(own.temporal[name] - each).max() for name, each in bundled_weights().items()) < 0.02
    mixtures = {name: each for name, each in own.arrays.items() if not name.startswith("temporal.")}
    Model(mixtures).save(tmp_path / "mixtures.npz")
    tuned, untuned = (estimate(VIDEO, model=tmp_path / name, end_s=0.3).xyz_m for name in ("own.npz", "mixtures.npz"))
    assert 0 < np.abs(tuned - untuned).mean() < 0.03
