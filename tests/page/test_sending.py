"""From choosing files to a job."""

import re
from fractions import Fraction

import numpy as np
import pytest
from playwright.sync_api import expect

from clips import TRUE_PX, VIDEO, frames, write_video
from limbwise.media import open_media
from limbwise_service.client import Client
from page.visitor import (
    capture,
    drawn_px,
    drop,
    expect_footage,
    form_sent,
    in_chromium_only,
    job_on_show,
    last_form,
    listed,
    on_screen,
    picture_of,
    press,
    refuse_jobs,
)
from service.support import Command, eventually

pytestmark = pytest.mark.slow
# Holds back the answer to an upload, which the server has by then queued, until `answer()` is called.
HOLD_ANSWER = """
const send = XMLHttpRequest.prototype.send;
XMLHttpRequest.prototype.send = function (form) {
  const onload = this.onload;
  this.onload = () => ([window.answer, window.queued] = [onload, JSON.parse(this.response)]);
  send.call(this, form);
};
void 0;
"""


def held_job(tab):
    tab.wait_for_function("() => window.answer")
    return tab.evaluate("queued.id")


def test_one_click_reaches_a_moving_skeleton(tab, client):
    tab.evaluate("void (matchMedia = () => ({ matches: false }))")  # no wish for reduced motion
    press(tab, "Try the example")
    expect(tab.get_by_role("progressbar")).to_be_visible()
    expect_footage(tab)
    for rows in (r"1\d\d", r"[1-9]\d"):  # near the end, and then in the second pass
        expect(tab.locator(".scene .stage")).to_have_attribute("data-row", re.compile(f"^{rows}$"))
    press(tab, "Pause")
    aligned_mm = client.result(job_on_show(tab)).metrics["reference"]["aligned_mm"]
    expect(tab.locator(".figures div", has_text="Aligned error")).to_contain_text(f"{aligned_mm:.0f} mm")


@in_chromium_only  # No browser would run it differently.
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
        expect(stranger.get_by_text("tracked by the samplers")).to_be_visible()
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


def test_a_mark_on_a_turned_video_is_in_the_apis_pixels(tab, tmp_path):
    def squeeze_and_turn(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(1, 2)
        stream.set_display_rotation(90)

    video = write_video(tmp_path / "turned.mp4", frames()[:2], prepare=squeeze_and_turn)
    tab.set_input_files("#media", video)
    tab.mouse.click(*on_screen(tab, (200, 40), open_media(video).size))
    assert np.allclose(form_sent(tab)["options"]["subject"], (200, 40), atol=1)


def test_a_turn_shows_in_the_preview_the_editor_and_the_footage(tab, client, tmp_path):
    def shown_grey(selector):
        """Of the picture's top left corner, which alone is white."""
        tab.wait_for_selector(selector)
        x, y = map(int, on_screen(tab, (25, 25), (320, 240)))
        return picture_of(tab)[y, x].min()

    upright = frames()[:1].copy()
    upright[:, :50, :50] = 255
    tab.set_input_files("#media", write_video(tmp_path / "sideways.mp4", np.rot90(upright, 1, (1, 2))))
    tab.locator(".overlay").click()
    tab.get_by_label("Turn").select_option("90° clockwise")
    expect(tab.get_by_text("Click the one to follow")).to_be_visible()  # The mark was in the other picture.
    assert shown_grey(".stage canvas") > 245
    press(tab, "Set the initial pose")
    assert np.allclose(drawn_px(tab, "pelvis"), TRUE_PX[0, 0], atol=15)
    tab.get_by_label("Fit").select_option("Everyone")
    options = client.wait(capture(tab)).run["options"]
    assert (options["rotate_deg"], options["people"]) == (90, "all")
    expect_footage(tab)
    assert shown_grey(".footage img") > 245


def test_a_video_that_the_browser_cannot_decode_is_shown_before_and_after(tab, tmp_path):
    tab.set_input_files("#media", write_video(tmp_path / "old.avi", frames()[:3], codec="mpeg4"))
    expect(tab.locator(".stage img")).to_have_js_property("naturalWidth", 320)
    capture(tab, end_s=1)
    expect(tab.locator(".footage video")).to_have_js_property("videoWidth", 320)


def test_a_bad_file_has_one_error_however_often_it_is_sent(tab):
    tab.set_input_files("#media", {"name": "bad.mp4", "mimeType": "video/mp4", "buffer": b"no video"})
    error = tab.get_by_role("alert").filter(has_text="not a photo or video")
    expect(error).to_be_visible()
    press(tab, "Capture motion")
    tab.wait_for_function("() => forms.length === 2 && document.querySelector('.sending').hidden")
    expect(error).to_be_in_viewport()  # which takes only one


def test_a_job_that_fails_says_why_in_the_pages_words_and_gives_its_form_back(tab, tmp_path):
    name = "<img src=x onerror=alert(1)>.mp4"
    tab.set_input_files("#media", write_video(tmp_path / name, np.zeros_like(frames()[:2])))
    tab.locator(".overlay").click()
    tab.get_by_label("Height of the person").fill("1.5")
    capture(tab)
    expect(tab.get_by_role("heading", name="This job failed")).to_be_visible()
    expect(tab.get_by_role("alert")).to_contain_text("at the mark")
    assert not re.search(r"\w[_.]\w|`", tab.get_by_role("alert").inner_text())
    expect(tab.get_by_role("heading", level=1)).to_have_text(name.removesuffix(".mp4"))
    tab.get_by_role("link", name="Change it and try again").click()
    expect(tab.get_by_text("The marked person will be followed")).to_be_visible()
    assert listed(tab) == {name: "media"}
    expect(tab.get_by_label("Height of the person")).to_have_value("1.5")


def test_a_frame_that_the_browser_has_late_is_still_shown(tab):
    tab.evaluate("""() => {
        const Real = VideoFrame;
        let refusals = 3;
        window.VideoFrame = function (video) {
            if (refusals-- > 0) throw new DOMException("Invalid source state", "InvalidStateError");
            return new Real(video);
        };
    }""")
    tab.set_input_files("#media", VIDEO)
    expect(tab.locator(".stage video")).to_be_visible()


def test_a_refusal_names_the_pages_controls(tab):
    refuse_jobs(tab, "start_s and end_s select no frame of my_end_s.mp4. options.subject lies outside.")
    tab.set_input_files("#media", VIDEO)
    press(tab, "Capture motion")
    told = "“Start” and “End” select no frame of my_end_s.mp4. The mark lies outside."
    expect(tab.locator(".compose .error")).to_have_text(told)


def test_the_next_video_is_a_new_job_even_while_the_first_runs(tab, client):
    tab.set_input_files("#media", VIDEO)
    tab.get_by_label("Height of the person").fill("1.5")
    first_id = capture(tab, end_s=4)
    tab.get_by_role("link", name="Jobs").click()
    client.delete(first_id)
    drop(tab, second__mp4=VIDEO.read_bytes())
    second_id = capture(tab)
    assert client.job(second_id).views == ["second"]
    assert "height_m" not in last_form(tab)["options"]


def test_cancelling_while_the_files_are_checked_leaves_no_job(tab, client):
    tab.evaluate(HOLD_ANSWER)
    tab.set_input_files("#media", VIDEO)
    press(tab, "Capture motion")
    job_id = held_job(tab)
    expect(tab.get_by_text("Checking the files")).to_be_visible()
    press(tab, "Cancel upload")
    expect(tab.locator(".sending")).to_be_hidden()
    tab.evaluate("answer()")
    eventually(lambda: job_id not in {job.id for job in client.jobs()})
    expect(tab.get_by_role("button", name="Capture motion")).to_be_visible()


def test_an_upload_that_ends_on_another_screen_leaves_the_user_there(tab):
    tab.evaluate(HOLD_ANSWER)
    tab.set_input_files("#media", VIDEO)
    tab.get_by_label("End (s)").fill("0")
    press(tab, "Capture motion")
    job_id = held_job(tab)
    tab.get_by_role("link", name="Jobs").click()
    expect(tab.get_by_role("heading", name="Jobs", exact=True)).to_be_visible()
    expect(tab.get_by_role("button", name="Cancel upload")).to_be_visible()
    tab.evaluate("answer()")
    tab.get_by_role("link", name="Open it").click()
    assert job_on_show(tab) == job_id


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


def test_deleting_a_job_that_is_already_gone_removes_its_row(tab, client):
    job = client.cancel(client.submit(VIDEO).id)
    tab.get_by_role("link", name="Jobs").click()
    expect(tab.get_by_role("heading", name="Jobs", exact=True)).to_be_visible()
    row = tab.locator(".jobs li", has=tab.locator(f"[href$='{job.id}']"))
    row.get_by_role("button").click()
    client.delete(job.id)
    tab.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)
    expect(tab.get_by_role("alert")).to_have_count(0)
