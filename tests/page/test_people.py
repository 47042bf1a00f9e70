"""A result with company, contacts, a moving camera and measures."""

import json
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from limbwise.geometry.camera import Camera
from limbwise.result import Notice
from page.visitor import ROWS, expect_row, in_chromium_only, on_screen, open_job, picture_of, press
from service.support import with_company

pytestmark = in_chromium_only  # They use nothing of a browser that the other tests do not.


def asked(tab, pattern, name):
    """The request that a button makes. It is never answered."""
    tab.route(pattern, lambda route: None)
    with tab.expect_request(pattern) as request:
        press(tab, name)
    return request.value


def test_a_click_picks_whose_plots_and_downloads_are_shown(tab, url, job):
    job_id, result = job
    group = with_company(replace(result, warnings=[Notice("several_people", "Set people to all.")]))
    open_job(tab, url, job_id, group)

    def expect_chosen(person):
        expect(tab.get_by_role("button", name=f"Person {person}")).to_have_attribute("aria-pressed", "true")
        expect(tab.locator(".person:not(.other)")).to_have_attribute("data-person", str(person))
        shown_deg = float(tab.locator(".readout .left b").first.inner_text().rstrip("°"))
        assert abs(shown_deg - group.everyone[person].angles_deg["left_knee_flexion"][0]) <= 0.5

    expect_chosen(0)
    tab.mouse.click(*on_screen(tab, group.others[0].views[0].xy_px[0, 0], (320, 240)))
    expect_chosen(1)
    expect(tab.get_by_role("button", name="Correct this frame")).to_be_disabled()
    assert asked(tab, "**/markers.trc*", "markers.trc").url.endswith("?person=1")
    tab.get_by_label("Put everyone").check()
    assert "person" not in asked(tab, "**/motion.glb*", "motion.glb").url

    canvas = tab.locator(".scene canvas")
    pixels = picture_of(canvas)
    grey = np.argwhere((np.ptp(pixels, axis=2) < 35) & (pixels.min(2) > 100))  # Whoever is not chosen is grey.
    y, x = np.median(grey[grey[:, 1] < 0.42 * pixels.shape[1]][:, :2], axis=0)
    canvas.click(position={"x": x, "y": y})
    expect_chosen(0)

    expect(tab.get_by_label("People")).to_contain_text("Also seen, but not fitted:Person 2")
    assert asked(tab, "**/rerun", "Run again with everyone").post_data_json["options"]["people"] == "all"


def test_contacts_the_cameras_path_and_a_turn_are_shown(tab, url, job):
    job_id, result = job
    view, rows = result.views[0], np.arange(ROWS)
    translation = np.add(view.camera["translation"], np.outer(rows, [0.2, 0, 0]))
    path = {"rotation": np.tile(view.camera["rotation"], (ROWS, 1)), "translation": translation}
    run = result.run | {"options": result.run["options"] | {"rotate_deg": 180}}
    warnings = [Notice("maybe_turned", "Set rotate_deg."), Notice("scene_cut", "A cut.", (4,))]
    changes = {"contact": {"left_heel": rows < 4}, "views": [replace(view, camera_path=path)], "warnings": warnings}
    open_job(tab, url, job_id, replace(result, run=run, **changes))

    def green_px():
        red, green, blue = picture_of(tab.locator(".scene canvas")).transpose(2, 0, 1)
        return ((green - red > 60) & (green - blue > 25)).sum()

    expect(tab.locator(".joint.contact")).to_have_attribute("data-joint", "left_heel")
    assert green_px() > 10
    tab.get_by_role("slider").fill("4")
    expect_row(tab, 4)
    expect(tab.locator(".flag")).to_have_text("Cut in the video")
    assert tab.locator(".joint.contact").count() == green_px() == 0

    placed_m = tab.evaluate(
        """async (view) => {
          const [{ cameraMark }, { Matrix4 }] = [await import("/page/js/result/cameras.js"), await import("three")];
          const { mark, path, move } = cameraMark(view, new Matrix4());
          move(7);
          return [mark.position.toArray(), [...path.geometry.attributes.position.array.slice(21, 24)]];
        }""",
        json.loads(replace(result, **changes).to_json())["views"][0],
    )
    assert np.allclose(placed_m, Camera.from_fields(changes["views"][0].camera_at(7)).position_m, atol=1e-4)
    expect(tab.locator(".warnings p").first).to_have_text("Set “Turn”.")
    turn = asked(tab, "**/rerun", "90°").post_data_json
    assert turn == {"options": {"rotate_deg": 90, "subject": None}, "initial_pose": None}


def test_measures_are_cards_marks_and_curves(tab, url, job):
    job_id, result = job
    time_s, flag = result.time_s.tolist(), "height_assumed"
    values = [{"side": "right", "value": 0.684, "error90": 0.001, "flags": [flag]}]
    rows = [{"name": "step_length_m", "label": "<b>Step</b>", "unit": "m", "digits": 2, "values": values}]
    rows.append(rows[0] | {"label": "Speed", "unit": "m/s", "values": [values[0] | {"side": None, "flags": []}]})
    card = {"kind": "gait", "title": "Walking", "detail": "", "start_s": time_s[2], "end_s": time_s[9], "rows": rows}
    cycle = {"mean": np.linspace(0, 60, 51).tolist(), "sd": None, "error90": 5, "strides": 2}
    gait = {
        "events": [{"side": "left", "kind": "foot_strike", "time_s": time_s[3] + 0.005}],
        "cycles_deg": {"right_knee_flexion": cycle},
        "stance_pct": {"left": None, "right": 60},
    }
    repetitions = [{"start_s": time_s[5], "peak_s": time_s[6], "end_s": time_s[8]}]
    measures = {"cards": [card], "flags": {flag: "No height."}, "gait": gait, "repetitions": repetitions, "jumps": []}
    tab.set_viewport_size({"width": 360, "height": 740})
    open_job(tab, url, job_id, with_company(replace(result, measures=measures)))
    expect(tab.locator(".measure tbody :is(th, td)")).to_have_text(["<b>Step</b> (m)", "\u2013", "0.68 ±0.01*"])
    expect(tab.locator(".measure .figures")).to_have_text("Speed0.68 ±0.01 m/s")
    expect(tab.locator(".measure")).to_contain_text("* No height.")
    expect(tab.locator(".events .foot_strike")).to_have_attribute("d", "M3 0H3V1H3z")
    expect(tab.locator(".events .repetition")).to_have_attribute("d", "M5 0H8V1H5z")
    top = picture_of(tab.locator(".plots .u-over").first)[2]
    violet = np.flatnonzero(np.abs(top - (0xB7, 0x9C, 0xFF)).max(1) < 10) / len(top)
    assert np.allclose(violet[[0, -1]], (result.time_s[[5, 8]] - time_s[0]) / np.ptp(time_s), atol=0.02)
    curve = picture_of(tab.locator(".cycles .u-over"))
    first, last = (np.argmax(curve[:, x, 0] - curve[:, x, 2]) for x in (5, -5))
    assert first - last > len(curve) / 2  # The right side's orange rises over the cycle.
    tab.locator(".measure button").click()
    expect_row(tab, 2)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
