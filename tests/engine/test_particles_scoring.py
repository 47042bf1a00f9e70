import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from scipy.stats import spearmanr

from clips import CAMERA
from limbwise import gl
from limbwise.body.parts import PART_PARENTS, PARTS, Shape
from limbwise.particles.samplers.amdmc import ALL_PARTS
from limbwise.particles.scoring import make_scorer
from limbwise.particles.scoring.scorer import ENERGY_PER_COUNT, CostMaps
from limbwise.silhouettes.outlines import silhouette_of


def samples_of(body, part, seed, count=40, step_m=0.04, turn_rad=0.4):
    random = np.random.default_rng(seed)
    turns = Rotation.from_rotvec(random.normal(0, turn_rad, (count, 3))) * Rotation.from_quat(body[3:, part])
    places = body[:3, part] + random.normal(0, step_m, (count, 3))
    return np.ascontiguousarray(np.hstack([places, turns.as_quat()]).T, np.float32)


def with_each(body, part, samples):
    bodies = np.repeat(body[None], samples.shape[1], 0)
    bodies[:, :, part] = samples.T
    return bodies


@given(part=st.integers(0, len(PARTS) - 1), seed=st.integers(0, 999), step_m=st.sampled_from([0.01, 0.2, 1.5]))
def test_incremental_score_is_the_change_in_the_full_score(fitted, part, seed, step_m):
    fitter, fit = fitted
    scorer = fitter.posterior(fit.patches).scorer
    samples = samples_of(fit.body, part, seed, step_m=step_m, turn_rad=1)
    added, whole = (
        scorer.score_parts(fit.body, [part], [samples])[0],
        scorer.score_bodies(with_each(fit.body, part, samples)),
    )
    assert np.ptp(whole) > 0.1
    np.testing.assert_allclose(added - added[0], whole - whole[0], atol=2e-3)


def views_of(fitted, count):
    """The fit's own view, then others from around the body, each with different evidence."""
    fitter, fit = fitted
    camera, maps = fit.patches[0].window.camera, fit.patches[0].evidence.maps
    middle_m, views = fitter.shape.joints_m(fit.body).mean(0), []
    for view in range(count):
        turn = Rotation.from_euler("y", 1.1 * view).as_matrix()
        moved = CostMaps(*(np.roll(each, view, -1) for each in maps[:3]), maps.colours * np.float32(1 - 0.03 * view))
        views.append((camera.in_world(turn, middle_m - turn @ middle_m), moved))
    return views


def both(fitted, egl, views):
    scorers = make_scorer("cpu"), egl
    for scorer in scorers:
        scorer.set_views(views_of(fitted, views), fitted[0].shape)
    return scorers


def assert_alike(expected, rendered):
    assert spearmanr(expected, rendered).statistic > 0.995
    # The fitted pose, and so this share, varies with the libraries' versions: it is 0.053 at worst on Python 3.14.
    assert np.sqrt(np.mean((rendered - expected) ** 2)) < 0.06 * expected.std()
    assert expected[rendered.argmin()] - expected.min() < 0.05 * expected.std()


@pytest.mark.parametrize("part", [0, 4, 7])
def test_both_scorers_cover_the_same_pixels(fitted, egl, part):
    """Where each pixel of a mask costs 1 and nothing else costs, the energy counts the mask's covered pixels."""
    fitter, fit = fitted
    camera, maps = views_of(fitted, 1)[0]
    free = CostMaps(*map(np.zeros_like, maps))

    def drawn_within(mask, body):
        egl.set_views([(camera, free._replace(silhouette=mask.astype(np.int8)))], fitter.shape)
        return egl.score_bodies(body[None])[0] / ENERGY_PER_COUNT

    for body in with_each(fit.body, part, samples_of(fit.body, part, 1, count=3, turn_rad=1)):
        computed = silhouette_of(body, fitter.shape, camera)
        assert 0.98 <= drawn_within(computed, body) / (computed.sum() + drawn_within(~computed, body)) <= 1


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("views", [1, 3])
def test_both_scorers_rank_samples_alike(fitted, egl, views, alone):
    body = fitted[1].body
    samples = [samples_of(body, part, 2, count=150) for part in ALL_PARTS]
    energies = (scorer.score_parts(body, ALL_PARTS, samples, alone) for scorer in both(fitted, egl, views))
    for expected, rendered in zip(*energies, strict=True):
        assert_alike(expected, rendered)


@given(part=st.integers(0, len(PARTS) - 1), seed=st.integers(0, 999), step_m=st.sampled_from([0.01, 0.2, 1.5]))
def test_egl_adds_the_change_in_its_full_score_even_beyond_the_window(fitted, egl, part, seed, step_m):
    fitter, fit = fitted
    egl.set_views(views_of(fitted, 2), fitter.shape)
    samples = samples_of(fit.body, part, seed, count=8, step_m=step_m, turn_rad=1)
    added, whole = egl.score_parts(fit.body, [part], [samples])[0], egl.score_bodies(with_each(fit.body, part, samples))
    np.testing.assert_allclose(added - added[0], whole - whole[0], atol=0.01 + 1e-5 * np.abs(whole).max())


@pytest.mark.parametrize(("views", "count"), [(1, 60), (16, 110)])  # several layers of cover; more than one batch
def test_both_scorers_agree_on_whole_bodies(fitted, egl, views, count):
    body = fitted[1].body
    bodies = with_each(body, 6, samples_of(body, 6, 3, count))
    assert_alike(*(scorer.score_bodies(bodies) for scorer in both(fitted, egl, views)))


def test_the_most_samples_and_views_take_several_batches_and_little_memory(fitted, egl):
    body, parts, (cpu, _) = fitted[1].body, [1, 2, 3, 4, 5, 10, 11], both(fitted, egl, 16)
    samples = [samples_of(body, part, 4, count=2000) for part in parts]
    assert len(parts) * 2000 > egl._passes.most_samples(16)
    before = psutil.Process().memory_info().rss
    rendered = egl.score_parts(body, parts, samples)
    assert psutil.Process().memory_info().rss - before < 200e6
    for pair in zip(cpu.score_parts(body, parts, samples), rendered, strict=True):
        assert_alike(*pair)


def test_egl_repeats_itself_in_any_thread_whatever_else_was_drawn(fitted, egl):
    fitter, fit = fitted
    bodies, other = with_each(fit.body, 0, samples_of(fit.body, 0, 5)), make_scorer("egl")
    egl.set_views(views_of(fitted, 1), fitter.shape)
    first = egl.score_bodies(bodies)
    other.set_views(views_of(fitted, 3)[1:], Shape(1.5))
    assert not np.allclose(other.score_bodies(bodies), first)
    gl.draw(gl.scene_for(CAMERA, 0.1, 10), CAMERA.size, 0)
    with ThreadPoolExecutor(1) as elsewhere:
        np.testing.assert_array_equal(elsewhere.submit(egl.score_bodies, bodies).result(), first)


def test_a_frame_is_uploaded_once_and_the_shape_may_change(fitted, egl, monkeypatch):
    fitter, fit = fitted
    views, uploads, energies, write = views_of(fitted, 2), [], [], egl._passes._evidence.write
    monkeypatch.setattr(egl._passes._evidence, "write", lambda planes: uploads.append(write(planes)))
    for shape in (fitter.shape, Shape(1.5)):
        egl.set_views(views, shape)
        energies.append(egl.score_bodies(fit.body[None])[0])
    assert len(uploads) == 1 and energies[0] < energies[1]


@given(st.lists(st.sampled_from(ALL_PARTS), min_size=1, unique=True))
def test_egl_takes_any_parts_in_two_batches_with_no_joint_inside_one(egl, parts):
    batches = egl.batches(parts)
    assert len(batches) <= 2 and sorted(part for batch in batches for part in batch) == sorted(parts)
    assert not any(PART_PARENTS[part] in batch for batch in batches for part in batch)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"EGL_DEVICE_ID": "99"}, "no EGL device '99'"),
        ({"MESA_GL_VERSION_OVERRIDE": "4.1"}, "needs OpenGL 4.3, and .+ has 4.1"),
    ],
)
def test_a_device_that_cannot_score_is_refused_with_the_cause(egl, settings, cause):
    if "MESA_GL_VERSION_OVERRIDE" in settings and "llvmpipe" not in egl.device:
        pytest.skip("only Mesa can pose as an older driver")
    command = [sys.executable, "-c", "from limbwise.gl import device_name; device_name()"]
    last_line = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True).stderr.splitlines()[
        -1
    ]
    assert re.search(f"LimbwiseError.*{cause}", last_line)


def test_hiding_a_limb_earns_nothing(fitted):
    fitter, fit = fitted
    scorer, forearm = fitter.posterior(fit.patches).scorer, PARTS.index("left_forearm")
    samples = np.repeat(fit.body[:, [forearm]], 2, 1)
    samples[:3, 1] *= 1.25  # along its ray, to behind the chest
    seen, hidden = scorer.score_parts(fit.body, [forearm], [np.ascontiguousarray(samples)])[0]
    assert seen < hidden - 3
