"""What a user does on the page."""

import re

import numpy as np
from playwright.sync_api import expect

KEY, OTHER_KEY = "page-key-0123456789abcdefghijklmnop", "other-key-0123456789abcdefghijklmno"
PATIENCE_MS = 180_000  # Only a hang reaches this. A first job compiles kernels.


def press(tab, name):
    tab.get_by_role("button", name=name).click()


def capture(tab, end_s=0):
    """Sends the form, and gives the job's id."""
    tab.get_by_label("End (s)").fill(str(end_s))
    press(tab, "Capture motion")
    return job_on_show(tab)


def job_on_show(tab):
    tab.wait_for_url(re.compile(r"#/jobs/\w+"))
    return tab.url.rpartition("/")[2]


def on_screen(tab, point_px, size):
    """Where a pixel of the picture is shown, from the stage's box alone."""
    box = tab.locator(".stage .sheet").bounding_box()
    corner, sides = np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])
    return (corner + sides / 2 + (np.add(point_px, 0.5) - np.divide(size, 2)) * (sides / size).min()).tolist()


def drawn_px(tab, joint):
    outline = tab.locator(f".joint[data-joint={joint}] .core").get_attribute("d")
    return np.array(outline[1:].partition("L")[0].split(","), float)


def expect_row(tab, row):
    for panel in (".footage", ".scene"):
        expect(tab.locator(f"{panel} .stage")).to_have_attribute("data-row", str(row))


def expect_footage(tab):
    tab.wait_for_selector(".footage :is(video, img)")
    expect(tab.locator(".making")).to_be_hidden()
