"""The API's reference at /docs, and the page's files. Text is typed, since in Firefox React misses a `fill`."""

import json
from contextlib import suppress

import httpx
import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from clips import BACKGROUND
from page.visitor import KEY, press
from service.support import eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def reference(stranger, url):
    stranger.goto(f"{url}/docs")
    press(stranger, "Authorize")
    stranger.locator(".auth-container input").press_sequentially(KEY)
    press(stranger, "Apply credentials")
    stranger.locator(".close-modal").click()
    return stranger


def try_out(reference, operation):
    call = reference.locator(f".opblock[id$={operation}]")
    call.locator(".opblock-summary-control").click()
    press(call, "Try it out")
    return call


def execute_and_download(call):
    """Swagger UI takes in typed text a moment late, and until then refuses the call."""
    link = call.get_by_role("link", name="Download")

    def answered():
        press(call, "Execute")
        with suppress(PlaywrightTimeout):
            link.wait_for(timeout=5000)
        return link.count()

    eventually(answered)
    link.click()


def test_it_opens_with_no_internet_and_sends_only_what_was_filled_in(reference):
    call, field = try_out(reference, "create_job"), "tr[data-property-name={}]".format
    expect(call.locator(field("initial_pose"))).to_contain_text("xy_px")
    press(call.locator(field("media")), "Add a file")
    call.locator(f"{field('media')} input").set_input_files(BACKGROUND)
    press(call, "Execute")
    expect(call.locator(".live-responses-table tbody .response-col_status")).to_have_text("202")
    expect(call.locator(".curl-command")).not_to_contain_text("initial_pose")


def test_a_long_result_and_a_video_arrive_whole(reference, client, job, saved, tmp_path):
    document = json.loads(job[1].to_json())
    long = json.dumps(document | {"xyz_m": document["xyz_m"] * 200}).encode()
    reference.route("**/result", lambda route: route.fulfill(body=long, content_type="application/json"))
    call = try_out(reference, "read_result")
    call.locator("tr[data-param-name=id] input").press_sequentially(job[0])
    assert saved(lambda: execute_and_download(call))[1] == long
    assert call.locator(".live-responses-table *").count() < 100  # Highlighting makes an element of each number.

    client.export(job[0], "overlay.mp4", tmp_path / "overlay.mp4")
    call = try_out(reference, "read_export")
    call.locator("tr[data-param-name=id] input").press_sequentially(job[0])
    call.locator("tr[data-param-name=name] select").select_option("overlay.mp4")
    video = saved(lambda: execute_and_download(call))
    assert video == (f"walk_{job[0][:8]}_overlay.mp4", (tmp_path / "overlay.mp4").read_bytes())


def test_only_the_pages_own_files_are_served(url):
    for path in ("page/..%2Fclient.py", "example/..%2Fclient.py", "page/js", "page/%00"):
        assert httpx.get(f"{url}/{path}", trust_env=False).status_code == 404
