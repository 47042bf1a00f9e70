"""Loads end with what they were for, and outlast a lost connection."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from clips import frames, write_video
from page.visitor import ROWS, drawn_px, expect_footage, expect_row, open_job, press

pytestmark = pytest.mark.slow
# Switches camera at the worst moment: a camera's footage has come, and its video is about to report that it has loaded.
SWITCH_WHILE_LOADING = """() => {
  const [picker, create] = [document.querySelector("[aria-label=Camera]"), document.createElement.bind(document)];
  const next = () => {
    picker.selectedIndex++;
    picker.dispatchEvent(new Event("change"));
  };
  window.videos = [];
  document.createElement = (tag) => {
    const node = create(tag);
    if (tag === "video" && videos.push(node) < 3) node.addEventListener("durationchange", next, { once: true });
    return node;
  };
  next();
}"""
# The body of the next reply for a path breaks off, as when a connection drops in mid-download.
BREAK_BODY = """(path) => {
  const real = fetch;
  fetch = async (address, options) => {
    const reply = await real(address, options);
    if (reply.status !== 200 || !address.includes(path)) return reply;
    fetch = real;
    return new Response(new ReadableStream({ pull: (stream) => stream.error(new TypeError("network error")) }));
  };
}"""


def test_after_quick_switches_only_the_last_camera_plays(tab, url, job, tmp_path):
    job_id, result = job
    first = result.views[0]
    views = [replace(first, name=f"cam{view + 1}", xy_px=first.xy_px + view) for view in range(4)]
    videos = [write_video(tmp_path / f"{view}.mp4", frames()[:30, :, : 320 - 16 * view]) for view in range(4)]
    tab.route("**/exports/footage.mp4*", lambda route: route.fulfill(path=videos[int(route.request.url[-1])]))
    open_job(tab, url, job_id, replace(result, views=views, time_s=np.arange(ROWS) / 30))
    expect_footage(tab)
    press(tab, "Play")
    tab.evaluate(SWITCH_WHILE_LOADING)
    tab.wait_for_function("() => videos.length === 3 && !videos[2].paused")
    tab.get_by_role("slider").fill("4")
    expect_row(tab, 4)
    expect(tab.locator(".footage video")).to_have_js_property("videoWidth", 320 - 16 * 3)
    assert np.allclose(drawn_px(tab, "head"), views[3].xy_px[4, result.joints.index("head")])
    assert tab.evaluate("videos.map((video) => [video.paused, video.readyState > 0])") == [
        [True, False],
        [True, False],
        [True, True],
    ]


def test_the_list_the_result_the_footage_and_a_download_wait_for_the_connection(tab, job, saved):
    def interrupted(pattern, act):
        """`act` meets no server, until the page says so."""
        tab.route(re.compile(pattern), lambda route: route.abort())
        act()
        expect(tab.get_by_text("Trying again")).to_be_visible()
        tab.unroute_all()

    interrupted(r"/v1/jobs\?", tab.get_by_role("link", name="Jobs").click)
    expect(tab.locator(".jobs li").first).to_be_visible()
    interrupted(r"/result$|\.js$", lambda: tab.evaluate(f"location.hash = '#/jobs/{job[0]}'"))
    expect_footage(tab)
    interrupted(r"footage\.mp4", tab.reload)
    expect_footage(tab)
    saved(lambda: interrupted(r"joints\.csv", lambda: press(tab, "joints.csv")))
    tab.evaluate(BREAK_BODY, "angles.csv")
    assert saved(lambda: press(tab, "angles.csv"))[1].count(b"\n") == ROWS + 1


def test_footage_that_is_refused_can_be_tried_again(tab, url, job):
    tab.route("**/exports/footage.mp4*", lambda route: route.fulfill(status=403))
    open_job(tab, url, job[0])
    expect(tab.get_by_role("alert")).to_contain_text("403")
    tab.unroute_all()
    press(tab, "Try again")
    expect_footage(tab)
