"""From a result to its downloads."""

import io
import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect
from scipy.spatial.transform import Rotation

from clips import two_views
from limbwise.exports import EXPORTS
from limbwise.geometry.camera import Camera
from limbwise.result import Notice
from limbwise_service.problems import MEDIA_TYPE
from page.visitor import (
    LEVELS,
    PHONE,
    ROWS,
    capture,
    drag,
    drawn_px,
    expect_footage,
    expect_row,
    on_screen,
    open_job,
    picture_of,
    press,
)

pytestmark = pytest.mark.slow


def test_footage_skeleton_scene_and_plots_show_the_same_frame(tab, url, job):
    job_id, result = job
    open_job(tab, url, job_id)
    expect_footage(tab)
    for row in (7, 1, ROWS - 1, 6):
        tab.get_by_role("slider").fill(str(row))
        expect_row(tab, row)
        expect(tab.locator(".frame-number")).to_have_text(f"Frame {row}")
        knee_px = result.views[0].xy_px[row, result.joints.index("left_knee")]
        assert np.allclose(drawn_px(tab, "left_knee"), knee_px)
        screen = Image.open(io.BytesIO(tab.screenshot())).convert("RGB")
        grey, knee = (screen.getpixel(on_screen(tab, point, (320, 240))) for point in ((24, 24), knee_px))
        assert np.allclose(grey, LEVELS[row], atol=7)
        assert np.allclose(knee, ImageColor.getrgb("#2f9bff"), atol=7)
        shown_deg = float(tab.locator(".readout .left b").first.inner_text().rstrip("°"))
        assert abs(shown_deg - result.angles_deg["left_knee_flexion"][row]) <= 0.5
        bound_deg = float(tab.locator(".readout .left small").first.inner_text().lstrip(" ±"))
        assert abs(bound_deg - result.angles90_deg["left_knee_flexion"][row]) <= 0.5
    for joint in ("nose", "left_heel", "right_hand"):
        assert np.allclose(drawn_px(tab, joint), result.views[0].xy_px[row, result.joints.index(joint)])

    plot = tab.locator(".u-over").first
    pixels = picture_of(plot)
    assert (
        np.abs(pixels[..., 2] - pixels[..., 0]) > 25
    ).mean() > 0.25  # The bands' tint; two lines alone cover far less.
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
    expect(tab.locator(".footage .stage")).to_be_in_viewport(ratio=1)
    expect(tab.locator(".flag")).to_have_text("Person not found")
    expect(tab.locator(".joint:not(.unknown)")).to_have_count(0)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_every_export_downloads_as_the_api_gives_it(tab, url, client, job, saved, tmp_path):
    open_job(tab, url, job[0])
    for name in ["result.json", *(name for name in EXPORTS if not name.startswith("footage."))]:
        tab.wait_for_timeout(150)  # Chromium drops an eleventh download within one second.
        file_name, content = saved(partial(press, tab, name))
        assert file_name == f"walk_{job[0][:8]}_{name}"
        if name == "result.json":
            assert json.loads(content) == json.loads(job[1].to_json())
        else:
            client.export(job[0], name, tmp_path / name)
            assert content == (tmp_path / name).read_bytes()


def test_the_picture_that_is_downloaded_is_the_frame_on_show(tab, url, job, saved):
    open_job(tab, url, job[0])
    tab.get_by_role("slider").fill("7")
    _, content = saved(lambda: press(tab, "overlay.jpg"))
    assert np.allclose(Image.open(io.BytesIO(content)).getpixel((24, 24)), LEVELS[7], atol=7)


def test_a_download_keeps_a_name_outside_ascii(tab, url, job, saved):
    headers = {"content-disposition": "attachment; filename=\"K_ln.csv\"; filename*=UTF-8''K%C3%B6ln.csv"}
    tab.route("**/exports/joints.csv*", lambda route: route.fulfill(headers=headers, content_type="text/csv", body="1"))
    open_job(tab, url, job[0])
    assert saved(lambda: press(tab, "joints.csv"))[0] == "Köln.csv"


def test_a_phone_steps_frames_and_sees_downloads_and_their_errors(tab, url, job):
    problem = json.dumps({"code": "storage_full", "detail": "The disk is full."})
    tab.route("**/exports/joints.csv*", lambda route: route.fulfill(status=507, content_type=MEDIA_TYPE, body=problem))
    tab.set_viewport_size(PHONE)
    open_job(tab, url, job[0])
    for name in ("Next frame", "Next frame", "Previous frame"):
        press(tab, name)
    expect_row(tab, 1)
    expect(tab.locator(".frame-number")).to_be_visible()

    press(tab, "Downloads")
    expect(tab.get_by_role("heading", name="Downloads")).to_be_in_viewport(ratio=1)
    expect(tab.get_by_role("group", name="Playback")).not_to_be_in_viewport()
    press(tab, "joints.csv")
    expect(tab.get_by_text("The disk is full.")).to_be_in_viewport(ratio=1)
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_dragging_past_a_plots_left_edge_stays_on_its_page(tab, url, job):
    job_id, result = job
    tab.route("**/exports/footage.mp4*", lambda route: None)  # never answered
    open_job(tab, url, job_id, replace(result, time_s=np.arange(ROWS) * 3.0))
    tab.get_by_role("slider").fill("6")  # at 18 s, so the plots show 17 s to 27 s
    plot = tab.locator(".u-over").first
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    drag(tab, *((box["x"] + x, box["y"] + 20) for x in (box["width"] / 2, 1, -5, -10, -15)))
    assert tab.get_by_role("slider").input_value() == "6"


def test_joints_and_angles_are_those_that_the_result_names(tab, url, job):
    job_id, result = job
    document = json.loads(replace(result, measures=None).to_json())
    document["joints"] += ["left_tail", "right_tail"]
    for track in (document["xyz_m"], document["radius90_m"], *(document["views"][0][k] for k in ("xy_px", "visible"))):
        for row in track:
            row += row[:2]
    document["angles_deg"] |= {"left_tail_wag": [5] * ROWS, "tail_curl": [7] * ROWS, "tail_twist": [None] * ROWS}
    tab.route("**/result", lambda route: route.fulfill(json=document))
    open_job(tab, url, job_id)
    assert np.allclose(drawn_px(tab, "right_tail"), result.views[0].xy_px[0, 1])
    expect(tab.get_by_role("row", name="Tail")).to_have_text(["Tail wag5° to 5°", "Tail curl7° to 7°"])
    tab.get_by_label("Angle", exact=True).first.select_option("tail_curl")
    expect(tab.locator(".readout").first).to_have_text("7°")


def test_a_result_of_format_1_opens(tab, url, job):
    stored = (Path(__file__).parents[1] / "released/0.1.0/result.json").read_bytes()
    tab.route("**/result", lambda route: route.fulfill(body=stored))
    open_job(tab, url, job[0])
    assert np.allclose(drawn_px(tab, "pelvis"), json.loads(stored)["views"][0]["xy_px"][0][0])
    expect(tab.get_by_role("row", name="Knee flexion")).to_be_visible()


def test_long_camera_names_show_where_they_differ(tab, url, job):
    job_id, result = job
    names = [f"2027-01-04_patient_17_overground_walk_{side}_synced" for side in ("front", "side")]
    open_job(tab, url, job_id, replace(result, views=[replace(result.views[0], name=name) for name in names]))
    expect(tab.get_by_label("Camera", exact=True).locator("option")).to_have_text(["…front…", "…side…"])


def test_several_cameras_get_a_picker(tab, client, saved, tmp_path):
    tab.set_input_files("#media", two_views(tmp_path))
    result = client.wait(capture(tab, end_s=0.1))
    expect(tab.locator(".footage video")).to_have_js_property("videoWidth", 644)
    tab.get_by_label("Camera", exact=True).select_option("wide")
    expect(tab.locator(".footage video")).to_have_js_property("videoWidth", 1280)
    assert np.allclose(drawn_px(tab, "head"), result.views[1].xy_px[0, result.joints.index("head")])
    _, content = saved(lambda: press(tab, "overlay.jpg"))
    assert Image.open(io.BytesIO(content)).size == (1288, 976)
