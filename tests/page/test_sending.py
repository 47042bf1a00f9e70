"""From choosing files to a job."""

import json
import re
from fractions import Fraction

import numpy as np
from playwright.sync_api import expect

from clips import BACKGROUND, TRUE_PX, TRUTH, VIDEO, frames, write_video
from limbwise_service.client import Client
from page.visitor import KEY, OTHER_KEY, capture, drawn_px, expect_footage, job_on_show, on_screen, press
from service.support import Command, eventually

SIZE = (320, 240)
AUTHORIZED = {"authorization": f"Bearer {KEY}"}
WRIST = TRUTH["joints"].index("left_wrist")


def test_one_click_reaches_a_moving_skeleton(tab, client):
    tab.emulate_media(reduced_motion="no-preference")
    press(tab, "Try the example")
    expect(tab.get_by_role("progressbar")).to_be_visible()
    expect_footage(tab)
    row = tab.locator(".scene .stage").get_attribute("data-row")
    expect(tab.locator(".scene .stage")).not_to_have_attribute("data-row", row)
    press(tab, "Pause")
    aligned_mm = client.result(job_on_show(tab)).metrics["reference"]["aligned_mm"]
    expect(tab.locator(".figures div", has_text="Aligned error")).to_contain_text(f"{aligned_mm:.0f} mm")


def test_a_server_without_keys_or_weights_still_offers_a_pose_and_runs_the_example(stranger, tmp_path):
    (tmp_path / "file").touch()
    server = Command(tmp_path, "serve", "--port", "0", "--workers", "1", LIMBWISE_MODEL_DIR="file/no-folder")
    try:
        stranger.goto(server.url)
        stranger.set_input_files("#media", VIDEO)
        press(stranger, "Set the initial pose")
        expect(stranger.get_by_text("The detector proposed no pose")).to_be_visible()
        expect(stranger.locator(".editing .joint")).to_have_count(15)
        press(stranger, "Remove cam1.mp4")
        press(stranger, "Try the example")
        expect(stranger.locator(".scene canvas")).to_be_visible()
        with Client(server.url) as client:
            (job,) = client.jobs()
            assert client.result(job.id).run["options"]["detector"] is False
    finally:
        server.stop()


def test_a_click_chooses_the_person_even_where_pixels_are_not_square(tab, client, tmp_path):
    stored_width = 960  # Chromium shows it 960 x 360, and the API 640 x 240.
    pair = np.concatenate([frames()[:2], frames()[:2]], axis=2)[:, :, np.arange(stored_width) * 640 // stored_width]

    def squeeze(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(640, stored_width)

    tab.set_input_files("#media", write_video(tmp_path / "pair.mp4", pair, prepare=squeeze))
    expect(tab.get_by_text("Click the one to follow")).to_be_visible()
    right_px = TRUE_PX[0, 0] + (320, 0)
    tab.mouse.click(*on_screen(tab, right_px, (640, 240)))
    tab.get_by_label("Height of the person").fill("1.78")
    result = client.wait(capture(tab))
    assert result.run["options"]["height_m"] == 1.78
    assert np.allclose(result.run["options"]["subject"], right_px, atol=2)
    assert np.allclose(result.views[0].xy_px[0, 0], right_px, atol=15)


def test_a_proposed_pose_is_moved_by_mouse_and_keys_and_sent_for_its_frame(tab, client):
    tab.add_init_script(
        """const append = FormData.prototype.append;
        FormData.prototype.append = function (name, value) { window[name] = value; append.call(this, name, value); }"""
    )
    tab.reload()
    before = {job.id for job in client.jobs()}
    tab.set_input_files("#media", VIDEO)
    tab.get_by_label("Start (s)").fill("0.99")
    tab.keyboard.press("Enter")
    press(tab, "Set the initial pose")
    proposed_px = drawn_px(tab, "left_wrist")
    assert np.allclose(proposed_px, TRUE_PX[30, WRIST], atol=15)

    knee_px = drawn_px(tab, "left_knee")
    tab.mouse.move(*on_screen(tab, knee_px, SIZE))
    tab.mouse.down()
    tab.mouse.move(*on_screen(tab, np.add(knee_px, (20, -10)), SIZE))
    tab.mouse.up()
    tab.get_by_label("Left wrist").press("Shift+ArrowRight")
    press(tab, "Swap sides")
    job_id = capture(tab, end_s=1)
    pose = json.loads(tab.evaluate("initial_pose"))
    assert pose["frame"] == 30
    assert np.allclose(pose["xy_px"]["right_knee"], np.add(knee_px, (20, -10)), atol=1)
    assert np.allclose(pose["xy_px"]["right_wrist"], np.add(proposed_px, (12.8, 0)))
    expect(tab.get_by_role("heading", name="Joint angles")).to_be_visible()  # One frame has a table, not plots.
    assert eventually(lambda: {job.id for job in client.jobs()} == before | {job_id})  # The trial is gone.


def test_a_video_that_the_browser_cannot_decode_is_shown_before_and_after(tab, tmp_path):
    tab.set_input_files("#media", write_video(tmp_path / "old.avi", frames()[:3], codec="mpeg4"))
    expect(tab.locator(".stage img")).to_have_js_property("naturalWidth", 320)
    capture(tab, end_s=1)
    expect(tab.locator(".footage video")).to_have_js_property("videoWidth", 320)


def test_errors_are_told_in_words_and_the_form_keeps_its_files(tab, tmp_path):
    name = "<img src=x onerror=alert(1)>.mp4"
    tab.set_input_files("#media", {"name": name, "mimeType": "video/mp4", "buffer": b"no video"})
    expect(tab.get_by_role("alert").filter(has_text="not a photo or video")).to_be_visible()
    press(tab, f"Remove {name}")

    tab.set_input_files("#media", write_video(tmp_path / name, np.zeros_like(frames()[:2])))
    capture(tab)
    expect(tab.get_by_role("heading", name="This job failed")).to_be_visible()
    expect(tab.get_by_role("alert")).to_contain_text(re.compile("person|nobody", re.IGNORECASE))
    expect(tab.get_by_role("heading", level=1)).to_have_text(name.removesuffix(".mp4"))
    tab.get_by_role("link", name="Change it and try again").click()
    expect(tab.get_by_role("list", name="Cameras")).to_contain_text(name)


def test_an_upload_whose_answer_is_lost_is_repeated_under_the_same_key(tab):
    keys = []

    def drop_the_first(route):
        keys.append(route.request.headers["idempotency-key"])
        route.abort() if len(keys) == 1 else route.continue_()

    tab.route("**/v1/jobs", drop_the_first)
    tab.set_input_files("#media", VIDEO)
    capture(tab)
    assert keys == [keys[0]] * 2


def test_a_job_is_cancelled_listed_and_deleted(tab, client):
    tab.set_input_files("#media", {"name": "doomed.mp4", "mimeType": "video/mp4", "buffer": VIDEO.read_bytes()})
    job_id = capture(tab, end_s=4)
    press(tab, "Cancel job")
    expect(tab.get_by_role("heading", name="This job was cancelled")).to_be_visible()
    tab.get_by_role("link", name="Jobs").click()
    expect(tab.get_by_role("link", name="doomed")).to_contain_text("Cancelled")
    press(tab, "Delete doomed")
    tab.keyboard.press("Escape")
    assert client.job(job_id).status == "cancelled"
    press(tab, "Delete doomed")
    tab.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(tab.get_by_role("link", name="doomed")).to_have_count(0)
    assert job_id not in {job.id for job in client.jobs()}


def test_it_asks_for_a_key_and_pages_through_that_keys_jobs(stranger, url):
    with Client(url, OTHER_KEY) as other:
        for _ in range(6):
            other.cancel(other.submit(VIDEO).id)
    stranger.goto(url)
    stranger.get_by_label("API key").fill(KEY[::-1])
    stranger.keyboard.press("Enter")
    expect(stranger.get_by_text("does not know that key")).to_be_visible()
    stranger.get_by_label("API key").fill(f" {OTHER_KEY} ")
    stranger.keyboard.press("Enter")
    expect(stranger.locator(".jobs li")).to_have_count(5)
    press(stranger, "Show older jobs")
    expect(stranger.locator(".jobs li")).to_have_count(6)
    assert stranger.evaluate("localStorage.length") == 0
    press(stranger, "Forget key")
    expect(stranger.get_by_role("dialog")).to_be_visible()


def test_the_reference_opens_with_no_internet_and_sends_only_what_was_filled_in(stranger, url):
    stranger.route("**/v1/jobs", lambda route: route.continue_(headers=route.request.headers | AUTHORIZED))
    stranger.goto(f"{url}/docs")
    stranger.locator(".opblock-post").first.click()
    press(stranger, "Try it out")
    field = "tr[data-property-name={}]".format
    expect(stranger.locator(field("initial_pose"))).to_contain_text("xy_px")
    stranger.locator(f"{field('media')} button").click()
    stranger.set_input_files(f"{field('media')} input", BACKGROUND)
    press(stranger, "Execute")
    expect(stranger.locator(".live-responses-table tbody .response-col_status")).to_have_text("202")
    expect(stranger.locator(".curl-command")).not_to_contain_text("initial_pose")


def test_only_the_pages_own_files_are_served(stranger, url):
    for path in ("page/..%2Fclient.py", "example/..%2Fclient.py", "page/js", "page/%00"):
        assert stranger.request.get(f"{url}/{path}").status == 404
