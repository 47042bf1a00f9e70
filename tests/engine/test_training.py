import io
import json
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from clips import BACKGROUND, EXAMPLE, HEIGHT_M, POSE, TRUTH, VIDEO
from limbwise import LimbwiseError, estimate
from limbwise.body.skeleton import JOINTS
from limbwise.silhouettes.features import describe
from limbwise.silhouettes.skin import SkinModel
from limbwise.inputs.request import prepare
from limbwise.limits import Limits
from limbwise.priors.model import BUNDLED, Model, bundled
from limbwise.training.train import train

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


def test_keypoints_join_the_features():
    result = estimate(VIDEO, method="two_stage", reference=TRUTH, stride=10, cooling=1, iterations=30, burn_in=5)
    assert result.metrics["reference"]["e2d_pct"] < 4
    assert result.run["options"].items() >= {"cooling": 1, "iterations": 30, "burn_in": 5}.items()


@pytest.mark.parametrize("method", ["apf", "bpmc", "mnbp"])
def test_the_baselines_track(method):
    result = estimate(
        VIDEO, method=method, initial_pose=POSE, stride=4, end_s=0.7, samples=60, iterations=20, cooling=0.8, **PLAIN
    )
    assert result.metrics["reference"]["e2d_pct"] < 4


def test_training_on_motion_is_reproducible_and_reports_progress(tmp_path):
    xyz_mm = 1000 * np.array(TRUTH["xyz_m"])
    np.savez(tmp_path / "motion.npz", names=JOINTS, take=np.hstack([xyz_mm, xyz_mm[:, 13:] + np.array([0, -60, 140])]))
    stages = set()
    first, again = (
        train([tmp_path], renders=300, credits="Ours", progress=lambda stage, *_: stages.add(stage)) for _ in range(2)
    )
    assert all(np.array_equal(array, again.arrays[name]) for name, array in first.arrays.items())
    assert {"rendering", "learning plane", "learning space"} <= stages
    first.save(tmp_path / "a.npz")
    assert Model.load(tmp_path / "a.npz", 1 << 26).arrays["credits"] == "Ours"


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
    np.savez(tmp_path / "a.npz", **bundled().arrays | change)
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


def figure():
    """A trunk with a head, and one bare arm held out."""
    silhouette, skin = np.zeros((2, 140, 140), bool)
    silhouette[20:120, 50:70] = True
    silhouette[40:46, 70:110] = skin[40:46, 70:110] = skin[20:38, 50:70] = True
    return silhouette, skin


def test_features_are_what_the_paper_describes():
    shape = describe(*figure())
    assert (shape.centre_px.tolist(), shape.length_px, shape.width) == (
        [59.5, 69.5],
        100,
        0.2,
    )  # The arm does not count.
    assert np.allclose(shape.contour[0], (0, -0.5), atol=0.01)
    assert shape.skin[2:].max() == 0 < shape.skin[1, 3]
    np.testing.assert_allclose(
        shape.corners[[0, 1, 4, 5]], [(-0.1, -0.5), (0.1, -0.5), (-0.1, 0.5), (0.1, 0.5)], atol=0.03
    )
    assert np.isnan(shape.corners[2]).all()  # a straight side
    assert np.isnan(describe(figure()[0], figure()[0] & False).skin).all()


@pytest.mark.parametrize("tone", [(245, 205, 180), (215, 160, 125), (150, 105, 75), (75, 50, 40)])
def test_skin_of_any_tone_is_told_from_khaki(tone):
    silhouette, skin = figure()
    pixels = np.where(skin[..., None], tone, (150, 135, 105)) + np.random.default_rng(0).normal(0, 2, (140, 140, 3))
    found = SkinModel().find(pixels.clip(0, 255).astype(np.uint8), silhouette)
    assert (found & skin).sum() / (found | skin).sum() > 0.8


def test_labels_in_millimetres_with_no_head_train_as_well(tmp_path):
    joints = [name.replace("head", "hat") for name in TRUTH["joints"]]
    clip = clip_with(tmp_path / "clip", TRUTH | {"joints": joints, "xyz_m": (1000 * np.array(TRUTH["xyz_m"])).tolist()})
    train([clip], renders=100).save(tmp_path / "a.npz")
    result = estimate(
        VIDEO, method="two_stage", model=tmp_path / "a.npz", reference=TRUTH, stride=10, end_s=0.7, height_m=HEIGHT_M
    )
    assert result.metrics["reference"]["rooted_mm"] < 135


def test_damaged_or_z_up_motion_is_refused(tmp_path):
    (tmp_path / "motion.npz").touch()
    with pytest.raises(LimbwiseError, match="cannot be used"):
        train([tmp_path], renders=100)
    np.savez(
        tmp_path / "motion.npz",
        names=JOINTS,
        take=1000 * np.array(TRUTH["xyz_m"])[:, [*range(15), 13, 14]][..., [0, 2, 1]],
    )
    with pytest.raises(LimbwiseError, match="Y up"):
        train([tmp_path], renders=100)
