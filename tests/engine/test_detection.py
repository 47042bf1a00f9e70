"""BlazePose: finding people, the heavy network in integers, and fetching the weights."""

import functools
import hashlib
import http.server
import threading

import cv2
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from clips import TRUE_PX, frames
from limbwise import LimbwiseError
from limbwise.detection import networks, weights
from limbwise.detection.blazepose import LANDMARK_PX, BlazePose, landmark_input
from limbwise.detection.detector import Crop
from limbwise.detection.networks import Network, run_network
from limbwise.detection.search import Choice, choose
from limbwise.media.picture import Picture


@pytest.mark.parametrize("frame", [10, 96])
def test_the_pruned_integer_network_gives_the_same_points_and_mask(frame):
    crop, picture = Crop.framing(TRUE_PX[frame]), Picture.covering(frames()[frame], (320, 240))
    pixels = landmark_input(picture, crop.shown_from_crop(LANDMARK_PX))
    plain = Interpreter(model_content=weights.weights(weights.HEAVY))
    plain.allocate_tensors()
    plain.set_tensor(plain.get_input_details()[0]["index"], pixels[None])
    plain.invoke()
    true_points, _, true_mask, *_ = (plain.get_tensor(each["index"])[0] for each in plain.get_output_details())
    points, _, _, _, *features = run_network(Network.LANDMARKS, pixels)
    (mask,) = run_network(Network.MASK, *features)
    assert 0 < np.abs(points - true_points).reshape(-1, 5)[:33, :2].mean() < 1.5
    assert ((mask > 0) & (true_mask > 0)).sum() / ((mask > 0) | (true_mask > 0)).sum() > 0.93


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    kept = networks._content(Network.MASK)
    monkeypatch.setattr(networks, "user_cache_path", lambda _: tmp_path / "file")
    made = networks._content.__wrapped__(Network.MASK)
    assert len(made) > 1000 and kept.startswith(made)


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
    assert weights.weights(weights.HEAVY) == weights.HEAVY.encode()
    (mirror / weights.HEAVY).unlink()
    assert weights.weights(weights.HEAVY) == weights.HEAVY.encode()


def test_altered_weights_are_refused(mirror, tmp_path):
    (mirror / weights.HEAVY).write_text("something else")
    with pytest.raises(LimbwiseError, match="wrong SHA-256"):
        weights.weights(weights.HEAVY)
    assert not (tmp_path / "models" / weights.HEAVY).exists()


def test_a_mask_is_decoded_only_when_asked_for_and_is_of_its_own_frame():
    detector, crop = BlazePose(), Crop.framing(TRUE_PX[0])
    early, _ = (detector.detect(Picture.covering(frames()[frame], (320, 240)), crop) for frame in (0, 96))
    assert early.mask.cache_info().misses == 0
    alone = detector.detect(Picture.covering(frames()[0], (320, 240)), crop).mask()
    np.testing.assert_array_equal(early.mask().pixels, alone.pixels)
    assert (alone.at(TRUE_PX[0], -1) > 0).mean() > 0.8
