"""What a user does on the page."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from limbwise_service.problems import MEDIA_TYPE

KEY, OTHER_KEY = "page-key-0123456789abcdefghijklmnop", "other-key-0123456789abcdefghijklmno"
PATIENCE_MS = 300_000  # Only a hang reaches this. A first job compiles kernels.
PHONE = {"width": 390, "height": 740}
in_chromium_only = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
ROWS = 12  # of the `job` fixture
LEVELS = 20 * np.arange(ROWS) + 10

# Keeps each form that is sent, as [field, file name or text] pairs: a test cannot read a request that has files.
_RECORD_FORMS = """
window.forms = [];
const send = XMLHttpRequest.prototype.send;
XMLHttpRequest.prototype.send = function (form) {
  forms.push([...form].map(([field, value]) => [field, value.name ?? value]));
  send.call(this, form);
};
"""
_DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def with_key(tab, url):
    tab.add_init_script(f"if (location.host) sessionStorage.setItem('limbwise-key', '{KEY}'); {_RECORD_FORMS}")
    tab.goto(url)
    return tab


def press(tab, name):
    tab.get_by_role("button", name=name).click()


def type_in(tab, label, text):
    field = tab.get_by_label(label)
    field.fill(text)
    field.press("Enter")
    return field


def drop(tab, **contents):
    """Files by their names, with `__` for the dot."""
    tab.evaluate(_DROP, [[name.replace("__", "."), list(content)] for name, content in contents.items()])


def listed(tab):
    """The form's files, each with the field that it goes to."""
    pairs = "rows => rows.map(row => [row.querySelector('strong').textContent, row.querySelector('select').value])"
    return dict(tab.locator(".files li").evaluate_all(pairs))


def last_form(tab):
    """By field: its files' names, or its JSON."""
    form = {}
    for field, value in tab.evaluate("forms.at(-1)"):
        form[field] = json.loads(value) if value.startswith("{") else [*form.get(field, []), value]
    return form


def refuse_jobs(tab, detail="Refused for the test."):
    problem = json.dumps({"code": "invalid_options", "detail": detail})
    tab.route("**/v1/jobs", lambda route: route.fulfill(status=422, content_type=MEDIA_TYPE, body=problem))


def form_sent(tab):
    """What Capture sends, with no job to wait for."""
    refuse_jobs(tab)
    press(tab, "Capture motion")
    expect(tab.get_by_text("Refused for the test.")).to_be_visible()
    tab.unroute("**/v1/jobs")
    return last_form(tab)


def capture(tab, end_s=0):
    """Sends the form, and gives the job's id."""
    tab.get_by_label("End (s)").fill(str(end_s))
    press(tab, "Capture motion")
    return job_on_show(tab)


def job_on_show(tab):
    tab.wait_for_function("() => location.hash.startsWith('#/jobs/')")
    return tab.evaluate("location.hash").rpartition("/")[2]


def open_job(tab, url, job_id, result=None):
    """With `result` in place of the job's own, if given."""
    if result:
        tab.route("**/result", lambda route: route.fulfill(body=result.to_json()))
    tab.goto(f"{url}/#/jobs/{job_id}")
    expect_row(tab, 0)


def drag(tab, *points):
    """Through points on the screen."""
    tab.mouse.move(*points[0])
    tab.mouse.down()
    for point in points[1:]:
        tab.mouse.move(*point)
    tab.mouse.up()


def on_screen(tab, point_px, size):
    """Where a pixel of the picture is shown, from the stage's box alone."""
    box = tab.locator(".stage .overlay").bounding_box()
    corner, sides = np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])
    return (corner + sides / 2 + (np.add(point_px, 0.5) - np.divide(size, 2)) * (sides / size).min()).tolist()


def picture_of(locator):
    return np.array(Image.open(io.BytesIO(locator.screenshot())).convert("RGB"), int)


def drawn_px(tab, joint):
    outline = tab.locator(f".joint[data-joint={joint}] .core").get_attribute("d")
    return np.array(outline[1:].partition("L")[0].split(","), float)


def expect_row(tab, row):
    for panel in (".footage", ".scene"):
        expect(tab.locator(f"{panel} .stage")).to_have_attribute("data-row", str(row))


def expect_footage(tab):
    tab.wait_for_selector(".footage :is(video, img)")
    expect(tab.locator(".making")).to_be_hidden()
