"""The form sends what was typed, dropped, marked and dragged."""

import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from clips import BACKGROUND, EXAMPLE, POSE, TRUE_PX, TRUTH, VIDEO, frames, write_video
from page.visitor import (
    PHONE,
    capture,
    drag,
    drawn_px,
    drop,
    form_sent,
    in_chromium_only,
    last_form,
    listed,
    on_screen,
    press,
    type_in,
)
from service.support import eventually

SIZE = (320, 240)
WRIST = TRUTH["joints"].index("left_wrist")
HEIGHT, START, END = "Height of the person", "Start (s)", "End (s)"

SHOWN_BACK = {
    HEIGHT: {
        **dict.fromkeys(["1,78", "178", "1m78", " 1.78 m ", "178cm", "1 m 78", "1780"], "1.78"),
        **dict.fromkeys(["5'10\"", "5\u201910\u201d", "5\u203210\u2033", "5 ft 10 in", "5'10", "70 in"], "1.778"),
        "6'": "1.829",
    },
    END: {"0,5": "0.5", "1:05": "65", "1:05,25": "65.25", "1:00:02": "3602", "12 s": "12", "0,125": "0.125"},
}
EXPLAINED = {
    HEIGHT: {"5.10": "feet", "70": "centimetres or inches", "1'78": "12 inches", "17.8": "0.5 to 2.6", "tall": "tall"},
    END: {"1,500": "1500 or 1.5", "1:5": "not a time", "1:75": "not a time", "-1": "not a time", "1e3": "not a time"},
}


def test_numbers_are_read_as_people_write_them_or_explained(tab):
    tab.set_input_files("#media", VIDEO)
    for label, cases in SHOWN_BACK.items():
        assert {text: type_in(tab, label, text).input_value() for text in cases} == cases
    for label, cases in EXPLAINED.items():
        for text, cause in cases.items():
            fault = tab.locator(f"#{type_in(tab, label, text).get_attribute('aria-describedby')}")
            assert cause in fault.inner_text()
    press(tab, "Capture motion")
    expect(tab.get_by_label(HEIGHT)).to_be_focused()

    tab.get_by_label(HEIGHT).fill("1,78")
    type_in(tab, START, "2")
    type_in(tab, END, "1")
    expect(tab.get_by_text("The end lies before the start")).to_be_visible()
    tab.get_by_label(END).fill("1:05")
    assert form_sent(tab)["options"] == {"height_m": 1.78, "start_s": 2, "end_s": 65}
    assert tab.evaluate("forms.length") == 1


def test_every_file_is_listed_and_is_sent_only_while_it_is(tab):
    drop(tab, cameras__toml=b"[cam]", truth__trc=b"PathFileType", mine__npz=b"PK\0", empty__jpg=b"\0")
    expect(tab.locator(".files li")).to_have_count(4)
    further = {"cameras.toml": "calibration", "truth.trc": "reference", "mine.npz": "model", "empty.jpg": "background"}
    assert listed(tab) == further
    press(tab, "Capture motion")
    expect(tab.locator(".compose .error")).to_have_text("Add a video or a photo.")

    tab.set_input_files("#media", VIDEO)
    drop(tab, other__c3d=b"\0")
    expect(tab.locator(".files li")).to_have_count(6)
    press(tab, "Capture motion")
    expect(tab.locator(".compose .error")).to_contain_text("truth.trc and other.c3d")
    tab.get_by_label("Use of other.c3d").select_option("Not used")
    assert set(form_sent(tab)) == {"media", "options", *further.values()}
    for name in further:
        press(tab, f"Remove {name}")
    assert form_sent(tab) == {"media": ["cam1.mp4"], "options": {}}


def test_json_goes_to_a_field_by_its_keys_and_files_follow_their_cameras(tab):
    opencap, coco = b'{"distortion": [], "intrinsicMat": []}', b'[{"image_id": 0, "keypoints": [1, 2, 1]}]'
    drop(tab, cam10__mp4=VIDEO.read_bytes(), cam2__mp4=VIDEO.read_bytes(), a_cam10_bg__png=b"\0", b_cam2_bg__png=b"\0")
    expect(tab.locator(".files li")).to_have_count(4)
    drop(tab, a__json=opencap, b__json=opencap, c__json=coco, d__zip=b"PK\0", e__json=b"{}", LICENSE=b"MIT")
    drop(tab, f__json=POSE.read_bytes(), g__json=b'{"height_m": 1.8, "cooling": 0.9}')
    expect(tab.locator(".files li")).to_have_count(12)
    expect(tab.get_by_label(HEIGHT)).to_have_value("1.8")
    expect(tab.locator(".files li", has_text="g.json")).to_contain_text("cooling: 0.9")
    assert form_sent(tab) == {
        "media": ["cam2.mp4", "cam10.mp4"],
        "background": ["b_cam2_bg.png", "a_cam10_bg.png"],
        "calibration": ["a.json", "b.json"],
        "keypoints": ["c.json", "d.zip"],
        "initial_pose": ["f.json"],
        "options": {"height_m": 1.8, "cooling": 0.9},
    }
    press(tab, "Remove g.json")
    assert form_sent(tab)["options"] == {}


@in_chromium_only  # Only its protocol can drop a folder.
def test_a_clips_folder_becomes_a_job(tab, client, tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "clip")
    (folder / "._cam1.mp4").write_bytes(b"\0")
    protocol, dragged = tab.context.new_cdp_session(tab), {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        protocol.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": dragged})
    result = client.wait(capture(tab))
    assert last_form(tab) == {
        "media": [VIDEO.name],
        "background": [BACKGROUND.name],
        "initial_pose": [POSE.name],
        "reference": ["truth.json"],
        "options": json.loads((folder / "options.json").read_text()) | {"end_s": 0},
    }
    assert result.metrics["reference"]


def test_a_mark_is_asked_for_again_when_start_changes(tab):
    tab.set_input_files("#media", VIDEO)
    tab.locator(".overlay").click()
    tab.get_by_label(START).fill("1")
    press(tab, "Capture motion")
    expect(tab.get_by_text("Click the person again")).to_be_in_viewport()
    tab.mouse.click(*on_screen(tab, (100, 80), SIZE))
    assert np.allclose(form_sent(tab)["options"]["subject"], (100, 80), atol=1)
    assert tab.evaluate("forms.length") == 1

    type_in(tab, START, "2")
    press(tab, "Keep the mark")
    tab.get_by_role("link", name="Jobs").click()
    tab.get_by_role("link", name="Capture").click()
    options = form_sent(tab)["options"]
    assert options["start_s"] == 2
    assert np.allclose(options["subject"], (100, 80), atol=1)


def test_only_dragged_joints_are_exact_and_the_pose_outlasts_a_change_of_start(tab, client, tmp_path):
    before = {job.id for job in client.jobs()}
    pair = np.concatenate([frames()[:8], frames()[:8]], axis=2)
    tab.set_input_files("#media", write_video(tmp_path / "pair.mp4", pair))
    type_in(tab, START, "0.1")
    right_px = TRUE_PX + np.array([320, 0])
    tab.mouse.click(*on_screen(tab, right_px[3, 0], (640, 240)))
    press(tab, "Set the initial pose")
    wrist_px, knee_px = drawn_px(tab, "left_wrist"), drawn_px(tab, "left_knee")
    assert np.allclose(wrist_px, right_px[3, WRIST], atol=15)
    tab.locator(".stage").scroll_into_view_if_needed()
    tab.mouse.click(*on_screen(tab, drawn_px(tab, "head"), (640, 240)))  # A tap is no drag.
    untouched = form_sent(tab)["initial_pose"]
    assert not untouched["exact"]
    assert len(untouched["xy_px"]) == tab.locator(".editing .joint:not(.unknown)").count()

    tab.locator(".stage").scroll_into_view_if_needed()
    moved_px = {"left_knee": np.add(knee_px, (10, -5)), "left_wrist": np.add(wrist_px, (3.2, 0))}
    drag(tab, *(on_screen(tab, point, (640, 240)) for point in (knee_px, moved_px["left_knee"])))
    tab.get_by_label("Left wrist").press("ArrowRight")
    press(tab, "Swap sides")
    swapped = form_sent(tab)["initial_pose"]  # Two joints would not tell the body's sides.
    assert (swapped["exact"], swapped["xy_px"].keys()) == (False, untouched["xy_px"].keys())
    assert np.allclose(swapped["xy_px"]["right_knee"], moved_px["left_knee"], atol=1)

    press(tab, "Swap sides")
    tab.get_by_label(START).fill("0.2")
    job_id = capture(tab, end_s=0.2)
    pose = last_form(tab)["initial_pose"]
    assert (pose["frame"], pose["exact"], pose["xy_px"].keys()) == (3, True, moved_px.keys())
    assert all(np.allclose(pose["xy_px"][name], moved_px[name], atol=1) for name in moved_px)
    assert np.allclose(client.wait(job_id).views[0].xy_px[0, 0], right_px[6, 0], atol=15)
    expect(tab.get_by_role("heading", name="Joint angles")).to_be_visible()  # One frame has a table, not plots.
    eventually(lambda: {job.id for job in client.jobs()} == before | {job_id})  # The trial is gone.


def test_on_a_phone_the_pose_fills_the_editor_which_zooms_and_pans(tab, tmp_path):
    tab.set_viewport_size(PHONE)
    wide = np.pad(frames()[:2], [(0, 0), (60, 60), (40, 280), (0, 0)], mode="edge")
    tab.set_input_files("#media", write_video(tmp_path / "wide.mp4", wide))
    press(tab, "Set the initial pose")

    def shown(joint):
        return np.array(on_screen(tab, drawn_px(tab, joint), (640, 360)))

    def tall_px():
        return np.linalg.norm(shown("head") - shown("left_ankle"))

    first_px = tall_px()
    assert first_px > 300
    press(tab, "Zoom in")
    assert tall_px() == pytest.approx(1.5 * first_px, rel=0.01)
    corner, head = np.array([30, tab.locator(".stage").bounding_box()["y"] + 30]), shown("head")
    drag(tab, corner.tolist(), np.add(corner, (20, 60)).tolist())
    assert np.allclose(shown("head") - head, (20, 60), atol=1)
    hip = shown("left_hip")
    drag(tab, hip.tolist(), np.add(hip, (30, 0)).tolist())
    assert np.allclose(shown("left_hip") - hip, (30, 0), atol=1)
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
