"""Whole jobs with several cameras, on a rendered clip with exact truth."""

import tomllib

import numpy as np
import pytest
from PIL import Image

from clips import VIDEO, WALK, WALK_CAMERAS, WALK_TRUTH, write_video
from limbwise import LimbwiseError, estimate
from limbwise.geometry.camera import Camera
from limbwise.geometry.rotations import rotation_by
from limbwise.inputs.calibration_formats import as_toml
from limbwise.media import open_media

pytestmark = pytest.mark.slow
FRAMES, LATE_FRAMES, HEIGHT_M = 54, 9, 1.66


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    """The second camera starts late and is slower; its video is smaller than the calibration says, and turned."""
    folder, truth = tmp_path_factory.mktemp("take"), dict(WALK_TRUTH)
    first, second = (
        [picture.whole(size) for _, picture in open_media(WALK / name).read(range(FRAMES))]
        for name, size in (("cam1.mp4", None), ("cam2.mp4", (580, 440)))
    )
    media = write_video(folder / "cam1.mp4", first), folder / "cam2.mp4"
    write_video(media[1], second[LATE_FRAMES::2], stamps_ms=np.arange(FRAMES) * 2000 / 30)
    for name, pixels in (("cam1.png", first[20]), ("cam2.png", second[20])):
        Image.fromarray(pixels).save(folder / name)
    cameras = WALK_CAMERAS
    truth["views"] = [{"xy_px": camera.project(np.array(truth["xyz_m"])).tolist()} for camera in cameras]
    z_up = rotation_by([np.pi / 2, 0, 0])
    cameras = [camera.in_world(z_up, np.zeros(3)) for camera in (cameras[0], cameras[1].quarter_turned())]
    truth["xyz_m"] = (np.array(truth["xyz_m"]) @ z_up.T).tolist()
    return media, {"calibration": as_toml(cameras), "reference": truth}, truth


def pose_in(truth, view, frame, scale=1.0):
    points_px = (np.array(truth["views"][view]["xy_px"][frame]) * scale).tolist()
    return {"view": view, "xy_px": dict(zip(truth["joints"], points_px, strict=True))}


def test_a_calibration_gives_its_own_world_and_the_height(take):
    media, fields, _ = take
    result = estimate(media, **fields)
    assert result.metrics["reference"]["world_mm"] < 40
    assert [view.time_offset_s for view in result.views] == pytest.approx([0, -LATE_FRAMES / 30], abs=0.5 / 30)
    assert result.up == (0, 0, 1)
    assert [(notice.code, notice.frames[-1]) for notice in result.warnings] == [("depth_unmeasured", LATE_FRAMES - 1)]
    assert abs(result.floor_m) < 0.04
    assert result.run["options"]["height_m"] == pytest.approx(HEIGHT_M, rel=0.06)
    for view in result.views:
        np.testing.assert_allclose(Camera.from_fields(view.camera).project(result.xyz_m), view.xy_px, atol=0.01)
    assert (
        result.views[1].visible[LATE_FRAMES + 1 :].mean() > 0.5 and not result.views[1].visible[: LATE_FRAMES - 1].any()
    )


def test_with_no_calibration_the_cameras_are_found_from_a_pose_in_the_second(take):
    media, fields, truth = take
    pose = pose_in(truth, 1, LATE_FRAMES, 0.9)
    result = estimate(media, initial_pose=pose, reference=truth, height_m=HEIGHT_M)
    assert result.metrics["reference"]["rooted_mm"] < 35
    assert [view.time_offset_s for view in result.views] == pytest.approx([0, -LATE_FRAMES / 30], abs=0.5 / 30)
    tables = tomllib.loads(fields["calibration"].decode()).values()
    found_m, true_m = (
        np.linalg.norm(np.subtract(*(Camera.from_fields(table).position_m for table in each)))
        for each in ([view.camera for view in result.views], tables)
    )
    assert found_m == pytest.approx(true_m, rel=0.15)


@pytest.mark.parametrize(("method", "detector"), [("amdmc", False), ("mnbp", True)])
def test_the_samplers_fit_one_body_to_both_views(take, method, detector):
    media, fields, truth = take
    pose = pose_in(truth, 0, 18) | {"frame": 18}
    backgrounds = [WALK / f"{path.stem}_background.jpg" for path in media]
    options = {"method": method, "detector": detector, "start_s": 0.6, "end_s": 1.2, "stride": 2}
    result = estimate(media, initial_pose=pose, background=backgrounds, **fields, **options)
    assert result.metrics["reference"]["world_mm"] < 60


def test_photos_from_two_cameras_beat_one(take):
    media, fields, truth = take
    photos = [path.with_suffix(".png") for path in media]
    fields = fields | {"reference": {"joints": truth["joints"], "time_s": [0], "xyz_m": truth["xyz_m"][20:21]}}
    both, one = (
        estimate(each, **fields, height_m=1.7).metrics["reference"]["world_mm"] for each in (photos, photos[0])
    )
    assert both < 45 and both < one < 500


def test_two_unrelated_clips_are_refused(take):
    with pytest.raises(LimbwiseError, match=r"other.* cannot be placed"):
        estimate([take[0][0], VIDEO], names=["walk", "other"], height_m=HEIGHT_M)
