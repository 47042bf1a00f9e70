"""From a wrong frame to a new job, with no upload."""

import numpy as np
import pytest
from playwright.sync_api import expect

from page.visitor import expect_row, in_chromium_only, job_on_show, open_job, press

pytestmark = pytest.mark.slow


@in_chromium_only  # It runs two jobs, and the editor's other tests run in both browsers.
def test_corrections_are_exact_poses_on_played_frames_and_earlier_ones_are_kept(tab, url, client, job):
    def edit(row):
        tab.get_by_role("slider").fill(str(row))
        press(tab, "Correct this frame")
        expect(tab.locator(".editing")).to_be_visible()

    def run(button="Run again"):
        before = job_on_show(tab)
        tab.get_by_role("dialog").get_by_role("button", name=button).click()
        tab.wait_for_function("(id) => !location.hash.endsWith(id)", arg=before)
        return job_on_show(tab)

    job_id, result = job
    wrist = result.joints.index("left_wrist")
    open_job(tab, url, job_id)
    edit(2)
    press(tab, "Run again")
    expect(tab.get_by_text("Nothing is corrected yet")).to_be_visible()
    tab.get_by_label("Left wrist").press("Shift+ArrowRight")
    second = run()
    (pose,) = client.poses(second)
    assert (pose["frame"], pose["exact"], list(pose["xy_px"])) == (
        5,
        True,
        ["left_wrist"],
    )  # The job starts at frame 3.
    assert np.allclose(pose["xy_px"]["left_wrist"], result.views[0].xy_px[2, wrist] + (12.8, 0))
    assert np.allclose(client.wait(second).views[0].xy_px[2, wrist], pose["xy_px"]["left_wrist"], atol=2)

    tab.locator(".corrected button").click()
    expect_row(tab, 2)
    edit(2)
    expect(tab.locator(".editing .dragged")).to_have_attribute("data-joint", "left_wrist")
    expect(tab.get_by_role("button", name="Run without this correction")).to_be_visible()
    tab.keyboard.press("Escape")
    edit(7)
    press(tab, "Swap sides")
    third = run()
    client.delete(second)
    kept, swapped = client.poses(third)
    assert (kept, swapped["frame"], len(swapped["xy_px"])) == (pose, 10, 15)
    assert tab.evaluate("forms.length") == 0
    client.delete(third)
