import functools
import hashlib
import http.server
import threading

import cv2
import numpy as np
import pytest

from clips import BACKGROUND, TRUE_PX, frames
from limbwise import LimbwiseError
from limbwise.detection import weights
from limbwise.silhouettes.background import Background
from limbwise.detection.blazepose import BlazePose
from limbwise.silhouettes.colours import UNIFORM_DENSITY, mean_shift
from limbwise.detection.search import Choice, choose
from limbwise.media import open_media
from limbwise.media.picture import Picture

SIZE = (320, 240)


def test_mean_shift_finds_the_modes_heaviest_first():
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(centre, 1.5, (count, 2)) for centre, count in (((30, 5), 100), ((0, 0), 300))])
    modes, labels = mean_shift(points, np.ones(400), 9)
    np.testing.assert_allclose(modes, [(0, 0), (30, 5)], atol=0.5)
    assert labels.tolist() == [1] * 100 + [0] * 300


def test_a_person_who_lingers_is_left_out_of_the_learned_scene():
    scene = next(open_media(BACKGROUND).read([0]))[1].whole()

    def with_box(left):
        pixels = scene.copy()
        pixels[60:180, left : left + 30] = (255, 0, 255)
        return Picture.covering(pixels, SIZE)

    person = np.zeros(SIZE[::-1], np.float32)
    person[60:180, 100:130] = 1
    learned = Background.from_video(with_box(100), person, [with_box(100)] * 14 + [with_box(200)] * 6)
    assert np.abs(learned.layers.pixels[..., :3] - scene).max() < 1
    unmoved = Background.from_video(with_box(100), person, [with_box(100)] * 20)
    np.testing.assert_array_equal(unmoved.layers.pixels[..., 3], 1 - person)


def test_shadow_and_exposure_are_scene_and_a_new_colour_is_not():
    empty = next(open_media(BACKGROUND).read([0]))[1]
    pixels = empty.whole() * 0.9
    pixels[200:230, 20:80] *= 0.6
    pixels[200:230, 100:160] = (200, 30, 30)
    density, _ = Background.from_picture(empty, SIZE, SIZE).density(pixels.astype(np.uint8), np.eye(3))
    assert np.median(density[200:230, 20:80]) > 20 * UNIFORM_DENSITY > density[200:230, 100:160].max()


def test_clusters_part_a_forearm_from_the_shirt_and_hide_the_folds(fitted):
    _, fit = fitted
    column, row = fit.patches[0].window.camera.project((fit.joints_m[5] + fit.joints_m[7]) / 2).round().astype(int)
    chest_column, chest_row = (
        fit.patches[0].window.camera.project(0.8 * fit.joints_m[0] + 0.2 * fit.joints_m[1]).round().astype(int)
    )
    clusters = fit.patches[0].evidence.maps.clusters
    assert 0 != clusters[row, column] != clusters[chest_row, chest_column] != 0
    assert fit.patches[0].appearance.palette.clusters.max() <= 6
    assert not fit.patches[0].evidence.edges[chest_row - 2 : chest_row + 2, chest_column - 4 : chest_column + 4].any()


@pytest.mark.parametrize("quarters", range(4))
def test_the_network_finds_a_person_at_any_turn(quarters):
    pixels, truth = frames()[0], TRUE_PX[0]
    for _ in range(quarters):
        pixels, truth = np.rot90(pixels), np.column_stack([truth[:, 1], pixels.shape[1] - 1 - truth[:, 0]])
    detection = choose(BlazePose(), Picture.covering(np.ascontiguousarray(pixels), pixels.shape[1::-1]), Choice())
    assert np.linalg.norm(detection.xy_px[3:15] - truth[3:], axis=1).mean() < 8


def test_subject_chooses_between_people():
    pair = np.hstack([frames()[0], cv2.copyMakeBorder(frames()[0][::2, ::2], 100, 20, 80, 80, cv2.BORDER_REPLICATE)])
    picture = Picture.covering(pair, (640, 240))
    assert choose(BlazePose(), picture, Choice()).xy_px[0, 0] < 320
    assert choose(BlazePose(), picture, Choice(point_px=(485, 150))).xy_px[0, 0] > 400
    assert choose(BlazePose(), picture, Choice(point_px=(20, 20))) is None


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Stand-in weights on a local server, and no npm."""
    served = tmp_path / "served"
    served.mkdir()
    for name in weights.SHA256:
        (served / name).write_text(name)
    monkeypatch.setattr(weights, "SHA256", {name: hashlib.sha256(name.encode()).hexdigest() for name in weights.SHA256})
    server = http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("LIMBWISE_MODEL_DIR", str(tmp_path / "models"))
    monkeypatch.setenv("LIMBWISE_MODEL_URL", f"http://127.0.0.1:{server.server_port}")
    yield served
    server.shutdown()
    server.server_close()


def test_weights_are_fetched_once(mirror):
    assert weights.weights(weights.FULL) == weights.FULL.encode()
    (mirror / weights.HEAVY).unlink()
    assert weights.weights(weights.HEAVY) == weights.HEAVY.encode()


def test_altered_weights_are_refused(mirror, tmp_path):
    (mirror / weights.FULL).write_text("something else")
    with pytest.raises(LimbwiseError, match="wrong SHA-256"):
        weights.weights(weights.FULL)
    assert not (tmp_path / "models" / weights.FULL).exists()
