import numpy as np
import pytest

from clips import BACKGROUND, HEIGHT_M, TRUTH, VIDEO
from limbwise import LimbwiseError, estimate


def test_keypoints_join_the_features():
    result = estimate(VIDEO, method="two_stage", reference=TRUTH, stride=10, cooling=1, iterations=30, burn_in=5)
    assert result.metrics["reference"]["e2d_pct"] < 4
    assert result.run["options"].items() >= {"cooling": 1, "iterations": 30, "burn_in": 5}.items()


@pytest.mark.parametrize("method", ["two_stage", "one_stage"])
def test_outlines_alone_give_a_rough_pose_and_no_angle_of_what_has_no_joint(method):
    result = estimate(
        VIDEO, method=method, detector=False, background=BACKGROUND, reference=TRUTH, height_m=HEIGHT_M, stride=10
    )
    assert result.metrics["reference"]["e2d_pct"] < 14 and result.metrics["reference"]["frames_missed"] == 0
    assert np.isfinite(result.angles_deg["left_knee_flexion"]).all()
    for name in ("left_ankle_dorsiflexion", "left_wrist_flexion", "neck_rotation"):
        assert np.isnan(result.angles_deg[name]).all()


def test_an_empty_room_has_no_outline():
    with pytest.raises(LimbwiseError) as raised:
        estimate(BACKGROUND, method="two_stage", detector=False, background=BACKGROUND)
    assert raised.value.code == "no_person"
