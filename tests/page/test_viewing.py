"""From a result to its downloads."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect
from scipy.spatial.transform import Rotation

from clips import VIDEO, frames, write_video
from limbwise.geometry.camera import Camera
from limbwise.exports import EXPORTS
from limbwise.result import Notice
from page.visitor import capture, drawn_px, expect_footage, expect_row, on_screen, press

ROWS = 12
LEVELS = 20 * np.arange(ROWS) + 10


@pytest.fixture(scope="module")
def job(client, tmp_path_factory):
    """Its frames come at uneven times, and each row's has a grey of its own in the corner."""
    pictures = frames()[: ROWS + 3].copy()
    pictures[3:, :48, :48] = LEVELS[:, None, None, None]
    stamps_ms = np.cumsum([0, *np.resize([20, 70, 33], ROWS + 2)])
    video = write_video(tmp_path_factory.mktemp("viewing") / "walk.mp4", pictures, stamps_ms=stamps_ms)
    job = client.submit(video, options={"start_s": stamps_ms[3] / 1000})
    return job.id, client.wait(job.id)


def open_job(tab, url, job_id, result=None):
    """With `result` in place of the job's own, if given."""
    if result:
        tab.route("**/result", lambda route: route.fulfill(body=result.to_json()))
    tab.goto(f"{url}/#/jobs/{job_id}")
    expect_row(tab, 0)


def picture_of(locator):
    return np.array(Image.open(io.BytesIO(locator.screenshot())).convert("RGB"), int)


def test_footage_skeleton_scene_and_plots_show_the_same_frame(tab, url, job):
    job_id, result = job
    open_job(tab, url, job_id)
    expect_footage(tab)
    for row in (7, 1, ROWS - 1, 6):
        tab.get_by_role("slider").fill(str(row))
        expect_row(tab, row)
        knee_px = result.views[0].xy_px[row, result.joints.index("left_knee")]
        assert np.allclose(drawn_px(tab, "left_knee"), knee_px)
        screen = Image.open(io.BytesIO(tab.screenshot())).convert("RGB")
        grey, knee = (screen.getpixel(on_screen(tab, point, (320, 240))) for point in ((24, 24), knee_px))
        assert np.allclose(grey, LEVELS[row], atol=7)
        assert np.allclose(knee, ImageColor.getrgb("#2f9bff"), atol=7)
        shown_deg = float(tab.locator(".readout .left b").first.inner_text().rstrip("°"))
        assert abs(shown_deg - result.angles_deg["left_knee_flexion"][row]) <= 0.5

    plot = tab.locator(".u-over").first
    share = (result.time_s[3] + 0.01 - result.time_s[0]) / np.ptp(result.time_s)
    plot.click(position={"x": share * plot.bounding_box()["width"], "y": 20})
    expect_row(tab, 3)


def test_the_keyboard_steps_plays_and_orbits_before_the_footage_is_there(tab, url, job):
    pending = {"status": "running", "progress": {"stage": "drawing", "frames_done": 3, "frames_total": 12}}
    tab.route("**/exports/footage.mp4*", lambda route: route.fulfill(status=202, json=pending))
    open_job(tab, url, job[0])
    expect(tab.locator(".making")).to_contain_text("3 of 12")
    for key in ("Shift+ArrowRight", "ArrowLeft"):
        tab.keyboard.press(key)
    expect_row(tab, 9)
    canvas = tab.locator(".scene canvas")
    canvas.focus()
    before = picture_of(canvas)
    canvas.press("ArrowLeft")
    assert np.abs(picture_of(canvas) - before).mean() > 0.3
    expect_row(tab, 9)
    tab.keyboard.press("Space")
    expect(tab.locator(".footage .stage")).not_to_have_attribute("data-row", "9")
    expect(tab.get_by_role("button", name="Pause")).to_be_visible()


def test_the_scene_is_the_same_whichever_axis_is_up_and_wherever_the_floor_is(tab, url, job):
    job_id, result = job
    open_job(tab, url, job_id)
    upright = picture_of(tab.locator(".scene canvas"))
    left, right = upright[..., 2] - upright[..., 0] > 100, upright[..., 0] - upright[..., 2] > 100
    assert np.nonzero(left)[1].mean() > np.nonzero(right)[1].mean()  # The person faces us.

    turn = Rotation.from_euler("x", 90, degrees=True)
    camera = Camera.from_fields(result.views[0].camera).in_world(turn.as_matrix(), np.array([0, 0, 2.0]))
    xyz_m = turn.apply(result.xyz_m.reshape(-1, 3)).reshape(result.xyz_m.shape) + np.array([0, 0, 2])
    views = [replace(result.views[0], camera=camera.fields())]
    tab.goto(url)
    open_job(tab, url, job_id, replace(result, xyz_m=xyz_m, up=(0, 0, 1), floor_m=result.floor_m + 2, views=views))
    assert np.abs(picture_of(tab.locator(".scene canvas")) - upright).mean() < 0.1


def test_warned_hidden_and_missing_joints_are_marked_at_phone_width(tab, url, job):
    job_id, result = job
    view, xyz_m = result.views[0], result.xyz_m.copy()
    xy_px, visible = view.xy_px.copy(), np.ones_like(view.visible)
    xyz_m[5:8] = xy_px[5:8] = np.nan
    visible[0, result.joints.index("right_wrist")] = False
    warning = Notice("person_not_found", "<b>Gone</b> " + "W" * 200, (5, 6, 7))
    tab.set_viewport_size({"width": 360, "height": 740})
    views = [replace(view, xy_px=xy_px, visible=visible)]
    open_job(tab, url, job_id, replace(result, xyz_m=xyz_m, views=views, warnings=[warning]))
    expect(tab.locator(".joint.unseen")).to_have_attribute("data-joint", "right_wrist")
    expect(tab.locator(".marks path")).to_have_attribute("d", "M5 0H7V1H5z")
    expect(tab.locator(".warnings p")).to_have_text(warning.message)
    tab.locator(".warnings button").click()
    expect_row(tab, 5)
    expect(tab.locator(".flag")).to_have_text("Person not found")
    expect(tab.locator(".joint:not(.unknown)")).to_have_count(0)
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_every_export_downloads_as_the_api_gives_it(tab, url, client, job, tmp_path):
    open_job(tab, url, job[0])
    for name in ["result.json", *(name for name in EXPORTS if not name.startswith("footage."))]:
        tab.wait_for_timeout(150)  # Chromium drops an eleventh download within one second.
        with tab.expect_download() as download:
            press(tab, name)
        assert download.value.suggested_filename == f"walk.{name}"
        if name == "result.json":
            assert json.loads(download.value.path().read_bytes()) == json.loads(job[1].to_json())
        else:
            client.export(job[0], name, tmp_path / name)
            assert download.value.path().read_bytes() == (tmp_path / name).read_bytes()


def test_several_cameras_get_a_picker(tab, client, tmp_path):
    wide = write_video(tmp_path / "wide.mp4", frames()[:4].repeat(2, 1).repeat(2, 2))
    tab.set_input_files("#media", [VIDEO, wide])
    result = client.wait(capture(tab, end_s=0.1))
    expect(tab.locator(".footage video")).to_have_js_property("videoWidth", 320)
    tab.get_by_label("Camera", exact=True).select_option("wide")
    expect(tab.locator(".footage video")).to_have_js_property("videoWidth", 640)
    assert np.allclose(drawn_px(tab, "head"), result.views[1].xy_px[0, result.joints.index("head")])
    with tab.expect_download() as download:
        press(tab, "overlay.jpg")
    assert Image.open(download.value.path()).size == (640, 480)
