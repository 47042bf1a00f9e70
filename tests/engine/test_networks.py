"""The heavy network in integers, against the file that it is made from."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from clips import TRUE_PX, frames
from limbwise.detection import networks, weights
from limbwise.detection.blazepose import LANDMARK_PX, landmark_input
from limbwise.detection.detector import Crop
from limbwise.media.picture import Picture


@pytest.mark.parametrize("frame", [10, 96])
def test_integers_give_the_same_points_and_mask(frame):
    crop, picture = Crop.framing(TRUE_PX[frame]), Picture.covering(frames()[frame], (320, 240))
    pixels = landmark_input(picture, crop.shown_from_crop(LANDMARK_PX))
    plain = Interpreter(model_content=weights.weights(weights.HEAVY))
    plain.allocate_tensors()
    plain.set_tensor(plain.get_input_details()[0]["index"], pixels[None])
    plain.invoke()
    true_points, _, true_mask, *_ = (plain.get_tensor(each["index"])[0] for each in plain.get_output_details())
    points, _, mask, *_ = networks.run_network(weights.HEAVY, pixels)
    assert 0 < np.abs(points - true_points).reshape(-1, 5)[:33, :2].mean() < 1.5
    assert ((mask > 0) & (true_mask > 0)).sum() / ((mask > 0) | (true_mask > 0)).sum() > 0.93


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    kept = networks._content(weights.HEAVY)
    monkeypatch.setattr(networks, "user_cache_path", lambda _: tmp_path / "file")
    assert networks._content.__wrapped__(weights.HEAVY) == kept
