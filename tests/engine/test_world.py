"""A calibration's axes, origin and unit change nothing but the coordinates."""

from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from clips import HEIGHT_M, WALK_TRUTH
from clips import WALK_CAMERAS as CAMERAS
from limbwise import LimbwiseError, estimate
from limbwise.cameras.units import scaled, unit_from_height
from limbwise.inputs.calibration_formats import as_toml
from tracks import SIZES_M, error_m, job_of, pose_of

TRUE_M = pose_of(WALK_TRUTH).markers_m(SIZES_M)[40:64]
TRUE_M[..., 1] += 0.045 * HEIGHT_M - TRUE_M[:, 13:15, 1].min()
Z_UP = Rotation.from_euler("x", 90, degrees=True).as_matrix(), np.zeros(3)
FIRST_CAMERA = CAMERAS[0].rotation, CAMERAS[0].translation_m
WORLDS = st.integers(0, 999).map(
    lambda seed: (Rotation.random(rng=seed).as_matrix(), np.random.default_rng(seed).normal(0, 3, 3))
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("worlds")

    @cache
    def job(calibration, views, height_m=HEIGHT_M, **options):
        inputs = job_of(folder, CAMERAS[:views], [[TRUE_M]] * views, noise_px=1)
        return estimate(**inputs, calibration=calibration, height_m=height_m, **options)

    return job


@pytest.mark.parametrize(("views", "method"), [(1, "auto"), (2, "auto"), (1, "two_stage")])
@settings(max_examples=3)
@given(world=WORLDS)
@example(world=Z_UP)
@example(world=FIRST_CAMERA)
def test_every_output_is_the_same_in_any_world(run, views, method, world):
    turn, shift_m = world
    upright = run(as_toml(CAMERAS), views, method=method)
    moved = run(as_toml([camera.in_world(turn, shift_m) for camera in CAMERAS]), views, method=method)
    np.testing.assert_allclose(moved.xyz_m, upright.xyz_m @ turn.T + shift_m, atol=1e-4)
    np.testing.assert_allclose(moved.radius90_m, upright.radius90_m, atol=1e-4)
    for field in ("angles_deg", "angles90_deg"):
        for name, track in getattr(upright, field).items():
            np.testing.assert_allclose(getattr(moved, field)[name], track, atol=0.05, err_msg=name)
    for name, track in upright.rotations.items():
        expected = Rotation.from_matrix(turn) * Rotation.from_quat(track)
        assert (expected.inv() * Rotation.from_quat(moved.rotations[name])).magnitude().max() < 1e-3
    for ours, theirs in zip(upright.views, moved.views, strict=True):
        np.testing.assert_allclose(theirs.xy_px, ours.xy_px, atol=0.02)
        np.testing.assert_array_equal(theirs.visible, ours.visible)
        assert theirs.time_offset_s == pytest.approx(ours.time_offset_s, abs=1e-3)
    assert moved.warnings == upright.warnings and moved.height_m == upright.height_m
    assert np.abs(upright.angles_deg["trunk_flexion"]).max() < 20
    # An axis near the fitted up is taken for the truth, and a world that has none keeps the fit's.
    assert moved.up @ turn @ upright.up > np.cos(np.radians(6))
    heights_m = [each.xyz_m[:, 0] @ each.up - each.floor_m for each in (upright, moved)]
    assert np.abs(np.mean(np.subtract(*heights_m))) < 0.04


@pytest.mark.parametrize("unit_m", [0.0254, 0.01, 0.001])
@pytest.mark.parametrize("views", [1, 2])
def test_inches_centimetres_and_millimetres_give_metres(run, views, unit_m):
    in_metres, other = run(as_toml(CAMERAS), views, method="auto"), run(as_toml(scaled(CAMERAS, 1 / unit_m)), views)
    np.testing.assert_allclose(other.xyz_m, in_metres.xyz_m, atol=1e-4)
    assert error_m(other, TRUE_M) < (0.02 if views > 1 else 0.2)


def test_with_no_height_the_person_s_size_tells_the_unit_or_the_refusal_names_both(run):
    assert run(as_toml(scaled(CAMERAS, 100)), 2, None).height_m == pytest.approx(HEIGHT_M, rel=0.03)
    with pytest.raises(LimbwiseError, match=r"in centimetres or 1\.[78]\d m tall if it is in inches") as raised:
        run(as_toml(scaled(CAMERAS, 1 / 0.0254)), 2, None)
    assert raised.value.code == "calibration_mismatch"


@given(st.floats(0.6, 2.3), st.sampled_from([1, 0.1, 0.0254, 0.01, 0.001]), st.floats(0.87, 1.15))
def test_a_given_height_tells_the_unit(height_m, unit_m, mismeasure):
    assert unit_from_height(mismeasure * height_m / unit_m, height_m, 1.7) == unit_m
