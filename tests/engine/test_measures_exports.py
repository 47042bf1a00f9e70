"""The measures as a table, as a report and as C3D events, and their definitions in the docs."""

import csv
from dataclasses import replace
from pathlib import Path

import c3d
import numpy as np
import pytest
from pypdf import PdfReader

from clips import write_video
from limbwise import LimbwiseError, Result
from limbwise.body.pose import Pose
from limbwise.exports.measures_csv import write_many
from limbwise.measures.estimates import FLAGS
from limbwise.result import Notice
from motions import CASES, as_format_1
from movements import jump, jumping_pose, measured, pulses, squats, squatting_pose, times, walk, walking_pose

NAMES = [
    "=1+1",
    "<b>&$x$ (a\\",
    "Überprüfung ходьба",
    "歩行 걷기 😀",
    "المشي 2 הליכה",
    "चलना เดิน",
    "x" * 300,
    "a\udc80\n",
]


def named(result, name):
    return replace(result, views=[replace(result.views[0], name=name)])


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def text_of(result, path, **arguments):
    result.save(path, **arguments)
    return " ".join(page.extract_text() for page in PdfReader(path).pages)


def test_the_table_has_each_number_with_its_unit_error_and_flags(tmp_path):
    time_s = times(5)
    result = measured(time_s, walking_pose(time_s, (0.5, 0.6)), warnings=[Notice("height_assumed", "")])
    result.save(tmp_path / "walk_measures.csv")
    rows, gait = table(tmp_path / "walk_measures.csv"), result.measures["gait"]
    [row] = [row for row in rows if (row["measure"], row["side"]) == ("step_length_m", "right")]
    assert (row["activity"], row["unit"], row["flags"]) == ("Walking", "m", "height_assumed")
    assert (float(row["value"]), float(row["error90"])) == (
        gait["step_length_m"]["right"],
        gait["error90"]["step_length_m"]["right"],
    )
    assert [float(row["value"]) for row in rows if row["activity"] == "Gait event"] == [
        each["time_s"] for each in gait["events"]
    ]
    squats(3).save(tmp_path / "measures.csv")
    assert [row["item"] for row in table(tmp_path / "measures.csv") if row["measure"] == "depth_m"] == [
        "",
        "1",
        "2",
        "3",
    ]


def test_one_table_holds_everyone_in_many_files_and_names_stay_text(tmp_path):
    pair = replace(jump(), others=(replace(squats(2), person=4),))
    write_many(
        zip(["=SUM(A1),\n", "歩行.mp4", "-photo"], [pair, walk(), CASES["photo"].result], strict=True),
        tmp_path / "a.csv",
    )
    rows = table(tmp_path / "a.csv")
    assert [(row["file"], row["person"], row["activity"]) for row in rows if row["measure"] in ("count", "")] == [
        ("'=SUM(A1),\n", "0", "Jump"), ("'=SUM(A1),\n", "4", "Squats"),
        ("歩行.mp4", "0", "Walking"), ("'-photo", "0", ""),
    ]  # fmt: skip
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_the_report_has_key_frames_numbers_curves_and_limits(tmp_path):
    result = walk(step_m=(0.5, 0.6))
    video = write_video(tmp_path / "a.mp4", np.broadcast_to(np.uint8([0, 200, 0]), (150, 240, 320, 3)))
    text = text_of(result, tmp_path / "a.pdf", media=video)
    for words in (
        "Walking",
        "0.50",
        "0.60",
        "Knee flexion (°)",
        "Range of motion",
        "not a diagnosis",
        FLAGS["unseen_joints"],
    ):
        assert words in text
    assert "Squats" not in text
    images = PdfReader(tmp_path / "a.pdf").pages[0].images
    assert np.median(images[0].image, (0, 1)) == pytest.approx([0, 200, 0], abs=12) and len(images) == 4


def test_a_whole_session_still_takes_two_pages_and_says_what_is_left_out(tmp_path):
    part_s = times(5, 15)
    parts = [walking_pose(part_s), *[squatting_pose(part_s, pulses(part_s, [0.3, 2.6]))] * 12, jumping_pose(part_s)]
    cuts = [Notice("scene_cut", "", tuple(range(75, 14 * 75, 75)))]
    result = measured(times(70, 15), Pose.from_rows(np.vstack([part.rows for part in parts])), warnings=cuts)
    text = text_of(result, tmp_path / "a.pdf")
    assert len(PdfReader(tmp_path / "a.pdf").pages) == 2 and "Depth of the dip" in text
    assert f"{12 - text.count('Peak knee flexion')} more of the activities" in text


def test_a_name_in_any_script_stays_text_in_the_report(tmp_path):
    result = jump()
    for name in NAMES:
        text, stored = text_of(named(result, name), tmp_path / "a.pdf"), name[:200].replace("\udc80\n", "  ")
        reader = PdfReader(tmp_path / "a.pdf")
        assert reader.metadata.title == f"Movement report: {stored}"
        assert stored.encode("utf-16-be").hex().encode() in reader.pages[0].get_contents().get_data()
        assert name not in NAMES[:3] or all(word in text for word in name.split())


def test_an_old_result_is_measured_on_the_spot_and_a_photo_is_refused(tmp_path):
    old = Result.from_json(as_format_1(replace(squats(3), radius90_m=np.nan * squats(3).radius90_m)).to_json())
    assert old.measures is None and "3 repetitions" in text_of(old, tmp_path / "a.pdf")
    for name in ("a.pdf", "measures.csv"):
        with pytest.raises(LimbwiseError, match="single picture has no measures"):
            CASES["photo"].result.save(tmp_path / name)


def test_c3d_has_the_events_as_gait_programs_spell_them(tmp_path):
    ezc3d = pytest.importorskip("ezc3d")
    result = walk(75)
    result.save(tmp_path / "a.c3d")
    group, events = ezc3d.c3d(str(tmp_path / "a.c3d"))["parameters"]["EVENT"], result.measures["gait"]["events"]
    assert len(events) > group["USED"]["value"][0] == 255
    times_s = np.hstack([(60, 1) @ group[name]["value"] for name in ("TIMES", "TIMES2")])
    np.testing.assert_allclose(times_s, [each["time_s"] for each in events], atol=1e-4)
    assert group["CONTEXTS"]["value"] == [each["side"].title() for each in events[:255]]
    assert group["LABELS"]["value"] == [
        {"foot_strike": "Foot Strike", "foot_off": "Foot Off"}[each["kind"]] for each in events[:255]
    ]


def test_c3d_holds_as_many_events_as_its_parameters_have_room_for(tmp_path):
    events = [{"side": "right", "kind": "foot_strike", "time_s": number / 4} for number in range(9000)]
    result = jump()
    replace(result, measures=result.measures | {"gait": {"events": events}}).save(tmp_path / "a.c3d")
    with (tmp_path / "a.c3d").open("rb") as file, pytest.warns(UserWarning, match="(?i)analog"):
        reader = c3d.Reader(file)
        assert "Takeoff" in map(str.strip, reader.get("EVENT:LABELS").string_array)
        assert reader.get("EVENT:USED9").int16_value == 255 and len(list(reader.read_frames())) == len(result.time_s)


def test_the_docs_define_every_number_and_flag():
    docs = (Path(__file__).parents[2] / "docs" / "measures.md").read_text()
    hops = measured(times(4), jumping_pose(times(4), [1, 2]))
    cards = [card for result in (walk(8), walk(4, stance=0.35), squats(), hops) for card in result.measures["cards"]]
    names = {row["name"] for card in cards for row in card["rows"] if not row["name"].endswith("_range_deg")}
    assert len(names) > 30 and [name for name in (*names, *FLAGS) if f"`{name}`" not in docs] == []
