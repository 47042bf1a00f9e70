"""What was never in the picture has no angles."""

import numpy as np
import pytest

from clips import CAMERA, HEIGHT_M, TRUE_PX, VIDEO, frames, quick, warned, write_video
from limbwise import estimate
from limbwise.body import skeleton as sk
from limbwise.geometry.camera import Camera
from limbwise.inputs.keypoint_sets import COCO_17
from tracks import LEVEL, TRUE_M, job_of, keypoints_of, write_coco

FRAMES = 8
CUT_PX = 2 * int(TRUE_PX[:FRAMES, sk.HIPS, 1].max() / 2 + 5)  # just under the hips


@pytest.mark.parametrize("method", ["auto", "amdmc", "two_stage"])
@pytest.mark.parametrize("from_file", [False, True])
def test_legs_outside_the_picture_have_no_angles(tmp_path, method, from_file):
    video, cut = write_video(tmp_path / "a.mp4", frames()[:FRAMES, :CUT_PX]), Camera.typical((CAMERA.size[0], CUT_PX))
    file = write_coco(tmp_path / "a.json", keypoints_of(TRUE_PX[:FRAMES], cut, noise_px=0.8)) if from_file else None
    result = estimate(video, keypoints=file, stride=2, **quick(method))
    for name, track in result.angles_deg.items():
        joint = sk.without_side(name).split("_")[0]
        if joint in ("hip", "knee", "ankle", "foot"):
            assert np.isnan(track).all() and np.isnan(result.angles90_deg[name]).all(), name
        elif joint in ("shoulder", "elbow"):
            assert np.isfinite(track).all(), name
    assert warned(result, "out_of_view") == (0, 1, 2, 3)
    assert not result.views[0].visible[:, sk.LEFT_KNEE : sk.RIGHT_TOE + 1].any()


def test_legs_that_leave_the_picture_lose_their_angles_only_then(tmp_path):
    sinking_m = TRUE_M + np.interp(np.arange(120), (30, 60), (0, 1.25))[:, None, None] * (0, 1, 0)
    result = estimate(**job_of(tmp_path, [LEVEL], [[sinking_m]]), height_m=HEIGHT_M)
    knee, outside = result.angles_deg["left_knee_flexion"], set(warned(result, "out_of_view"))
    assert np.isfinite(knee[:40]).all() and np.isnan(knee[80:]).all()
    assert set(range(80, 120)) <= outside <= set(range(40, 120))


@pytest.mark.parametrize(
    ("absent", "unknown", "known"),
    [
        (["left_knee", "left_ankle"], "left_knee_flexion", "right_knee_flexion"),
        (["left_shoulder", "right_shoulder"], "left_elbow_flexion", "left_knee_flexion"),
    ],
)
def test_a_limb_in_plain_view_that_has_no_keypoints_has_no_angles(tmp_path, absent, unknown, known):
    keypoints = keypoints_of(TRUE_PX[:20], CAMERA, noise_px=0.8)
    keypoints[:, [COCO_17.index(name) for name in absent]] = 0
    result = estimate(VIDEO, keypoints=write_coco(tmp_path / "a.json", keypoints), end_s=0.6)
    assert np.isnan(result.angles_deg[unknown]).all() and np.isfinite(result.angles_deg[known]).all()
    assert len(warned(result, "out_of_view")) == len(result.time_s)
