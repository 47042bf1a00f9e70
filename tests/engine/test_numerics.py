"""What every job needs is written in NumPy, so that SciPy need not load. Here SciPy is the reference."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.interpolate import PchipInterpolator
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from clips import EXAMPLE
from limbwise.assignment import cheapest_pairs
from limbwise.filters import gaussian_filter, running_median
from limbwise.geometry.rotations import quaternions_of, rotation_by, rotation_of, rotation_vectors
from limbwise.resampling import monotone_curve

SEEDS = st.integers(0, 9999)


@given(seed=SEEDS, angle_rad=st.sampled_from([0, 1e-9, 0.3, 2, np.pi - 1e-7]))
def test_rotations(seed, angle_rad):
    vectors = Rotation.random(5, rng=seed).apply([angle_rad, 0, 0])
    true = Rotation.from_rotvec(vectors)
    np.testing.assert_allclose(rotation_by(vectors), true.as_matrix(), atol=1e-12)
    np.testing.assert_allclose(rotation_vectors(true.as_matrix()), vectors, atol=1e-8)
    np.testing.assert_allclose(quaternions_of(true.as_matrix()), true.as_quat(canonical=True), atol=1e-9)
    np.testing.assert_allclose(rotation_of(true.as_quat()), true.as_matrix(), atol=1e-12)


@given(seed=SEEDS, count=st.integers(3, 40), sigma=st.floats(0.3, 6))
def test_filters(seed, count, sigma):
    values = np.random.default_rng(seed).normal(size=(count, 2))
    np.testing.assert_allclose(
        gaussian_filter(values, sigma), ndimage.gaussian_filter1d(values, sigma, 0, mode="nearest")
    )
    np.testing.assert_allclose(running_median(values, 5), ndimage.median_filter(values, (5, 1), mode="mirror"))


@given(seed=SEEDS, rows=st.integers(0, 8), columns=st.integers(0, 8), limit=st.floats(0.1, 1.2))
def test_pairs_save_as_much_as_the_hungarian_algorithm(seed, rows, columns, limit):
    random = np.random.default_rng(seed)
    costs = np.where(random.random((rows, columns)) < 0.2, np.inf, random.random((rows, columns)))
    savings, pairs = np.maximum(limit - costs, 0), cheapest_pairs(costs, limit)
    assert sum(limit - costs[pair] for pair in pairs) == pytest.approx(savings[linear_sum_assignment(-savings)].sum())
    assert len({row for row, _ in pairs}) == len({column for _, column in pairs}) == len(pairs)


@given(seed=SEEDS)
def test_the_monotone_curve_is_pchip_between_even_inner_steps(seed):
    values, time_s = np.random.default_rng(seed).normal(size=(8, 2)), np.linspace(1, 6, 41)
    np.testing.assert_allclose(
        monotone_curve(time_s, np.arange(8.0), values), PchipInterpolator(np.arange(8.0), values)(time_s), atol=1e-12
    )


def test_a_default_job_loads_neither_scipy_nor_numba():
    job = f"import sys, limbwise; limbwise.estimate({str(EXAMPLE / 'cam1.mp4')!r}, end_s=1); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", job], capture_output=True, text=True, check=True).stdout.split()
    assert "limbwise.optimize.fit" in loaded and not {"scipy", "numba"} & set(loaded)
