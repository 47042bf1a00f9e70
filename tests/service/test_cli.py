import contextlib
import csv
import json
import os
import pty
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from clips import frames, two_views, write_video
from limbwise import Result
from limbwise.inputs.options import Options
from limbwise.media import open_media
from limbwise.result import Notice
from limbwise_service.cli import app
from limbwise_service.cli.demo import EXAMPLE_FIELDS, EXAMPLE_MEDIA
from limbwise_service.cli.display import summary
from limbwise_service.cli.output import Drawing, check_outputs, folder_tasks, one_task
from limbwise_service.cli.run import do_task
from limbwise_service.cli.runners import LocalRunner
from limbwise_service.cli.table import split_table
from limbwise_worker.fields import FIELDS
from service.support import LIMBWISE, SHORT, clean_environment, submit, with_company

JOB = [EXAMPLE_MEDIA, "--no-detector", "--initial-pose", EXAMPLE_FIELDS["initial_pose"]]
JOB += ["--samples", "16", "--iterations", "3"]
SERVER_LIBRARIES = {"alembic", "celery", "fastapi", "fsspec", "httpx", "rich", "sqlalchemy", "uvicorn"}


@pytest.fixture
def limbwise(tmp_path):
    def call(*arguments, **variables):
        environment = clean_environment(**variables)
        return subprocess.run([*LIMBWISE, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True)

    return call


def error_line(ended):
    assert ended.returncode != 0
    (line,) = ended.stderr.splitlines()
    return line


def imported(ended):
    return set(re.findall(r"\| +(\w+)", ended.stderr))


def test_help_has_a_flag_for_everything_and_loads_nothing_heavy(limbwise):
    ended = limbwise("run", "--help", PYTHONPROFILEIMPORTTIME="1")
    for name in {*FIELDS, *Options.model_fields} - {"media"}:
        assert f"--{name.replace('_', '-')} " in ended.stdout
    assert "typer" in imported(ended)
    assert not imported(ended) & {"av", "cv2", "numba", "scipy", *SERVER_LIBRARIES}


@pytest.fixture(params=["here", "on a server"])
def where(request):
    return [] if request.param == "here" else ["--url", request.getfixturevalue("served").url]


def test_run_writes_each_output_and_sums_it_up(limbwise, tmp_path, where):
    flags = ["--options", json.dumps({"end_s": 0.1, "stride": 1, "seed": 7}), "--stride", "3", "--subject", "173,99"]
    files = ["--reference", EXAMPLE_FIELDS["reference"], "--background", EXAMPLE_FIELDS["background"]]
    outputs = ["-o", "out.json", "-o", "out.angles.csv", "-o", "out.MP4", "-o", "out.jpg", "--frame", "1"]
    (tmp_path / "out.json").write_text("old")
    ended = limbwise("run", *JOB, *flags, *files, *where, *outputs, PYTHONPROFILEIMPORTTIME="1")
    assert ended.returncode == 0, ended.stderr
    assert re.search(
        r"2 of 2 frames.*E2D.*Height: 1.\d\d m, assumed.*Warning height_assumed: .*Replaced out.json.*Wrote out.MP4",
        ended.stdout,
        re.DOTALL,
    )
    options = Result.from_json((tmp_path / "out.json").read_bytes()).run["options"]
    assert (options["stride"], options["seed"], options["subject"]) == (3, 7, [173, 99])
    assert "left_knee_flexion" in (tmp_path / "out.angles.csv").read_text()
    assert len(open_media(tmp_path / "out.MP4").time_s) == 2
    Result.from_json((tmp_path / "out.json").read_bytes()).save(tmp_path / "second.jpg", media=EXAMPLE_MEDIA, frame=1)
    drawn, expected = (np.array(Image.open(tmp_path / name), float) for name in ("out.jpg", "second.jpg"))
    assert np.abs(drawn - expected).mean() < 0.1
    assert imported(ended) & SERVER_LIBRARIES <= ({"httpx", "rich"} if where else set())


def test_a_folder_is_several_jobs_and_none_replaces_anothers_output(limbwise, tmp_path, where):
    (clips := tmp_path / "clips").mkdir()
    for name, first in (("coco.mp4", 0), ("walk.MOV", 0), ("walk.mp4", 4)):
        write_video(clips / name, frames()[first : first + 1 + (name == "coco.mp4")])
    for name in ("broken.mp4", "notes.txt", "._walk.mp4"):
        (clips / name).write_text("no video")
    command = ["run", "clips", *JOB[1:], *where, "-o", "out"]
    ended = limbwise(*command)
    assert "broken.mp4" in error_line(ended)
    assert "3 of 4 jobs succeeded" in ended.stdout
    written = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert written.keys() == {"coco.json", "walk.MOV.json", "walk.mp4.json", "measures.csv"}
    assert {row[0] for row in csv.reader(written["measures.csv"].decode().splitlines()[1:])} == {
        "coco.mp4",
        "walk.MOV",
        "walk.mp4",
    }
    views = {name: Result.from_json(content).views[0] for name, content in written.items() if "walk" in name}
    assert (views["walk.MOV.json"].xy_px != views["walk.mp4.json"].xy_px).any()

    assert limbwise(*command).stderr.count("--overwrite") == 3
    assert written == {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    write_video(clips / "walk.mp4", frames()[8:12])  # another recording under the same name
    assert "result of another file" in limbwise(*command).stderr
    assert "walk.mp4" not in (tmp_path / "out" / "measures.csv").read_text()


def test_a_folders_table_has_every_saved_result_and_replaces_only_a_table(tmp_path, capsys):
    for name in ("=walk.mp4", "other.mp4", "unfinished.mp4"):
        (tmp_path / name).touch()
    table, outputs = split_table([tmp_path / "out" / "all_measures.csv"])
    tasks = folder_tasks(tmp_path, outputs, [])
    shutil.copy(Path(__file__).parents[1] / "released/0.1.0/result.json", tmp_path / "out" / "=walk.json")
    (tmp_path / "out" / "other.json").write_text("{}")
    table.path.write_text("mine")
    table.write(tasks, overwrite=False)
    assert table.path.read_text() == "mine"
    table.write(tasks, overwrite=True)
    assert {row["file"] for row in csv.DictReader(table.path.read_text().splitlines())} == {"'=walk.mp4"}
    assert "leaves out other.mp4" in capsys.readouterr().err
    table.write(tasks, overwrite=False)
    assert "Wrote" in capsys.readouterr().out
    assert split_table([Path("out")])[0].path == Path("out/measures.csv")
    assert split_table([Path("out/angles.csv")]) == (None, [Path("out/angles.csv")])


@given(st.sets(st.from_regex(r"[aA](\.mp4|\.mov|\.b){0,2}\.(mp4|mov)", fullmatch=True), min_size=1, max_size=5))
def test_a_folders_outputs_are_distinct_or_refused(names):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(typer.BadParameter):
        for name in names:
            Path(folder, name).touch()
        tasks = folder_tasks(Path(folder), [Path(folder), Path(folder, "b.mp4")], [])
        check_outputs(tasks, [])
        paths = [*(path for task in tasks for path in task.outputs), *{task.media[0] for task in tasks}]
        outputs = [str(path).lower() for task in tasks for path in task.outputs]
        assert all([str(path).lower() for path in paths].count(output) == 1 for output in outputs)


def test_several_files_are_the_cameras_of_one_job(limbwise, tmp_path):
    ended = limbwise("run", *two_views(tmp_path), "--view", "1", "-o", "second.jpg")
    assert "from 2 cameras" in ended.stdout, ended.stderr
    assert open_media(tmp_path / "second.jpg").size == (1288, 976)


def test_an_export_that_fails_does_not_cost_the_result(limbwise, tmp_path):
    no_driver = {"__EGL_VENDOR_LIBRARY_FILENAMES": "none.json"}
    ended = limbwise("run", *JOB, "--end-s", "0", "--body", "-o", "body.jpg", **no_driver)
    assert "The result is in body.jpg.result.json" in error_line(ended)
    assert len(Result.from_json((tmp_path / "body.jpg.result.json").read_bytes()).time_s) == 1


def test_rerun_changes_only_what_is_given_and_a_wrong_person_does_not_cost_the_result(
    limbwise, tmp_path, served, client
):
    first = submit(client, SHORT | {"end_s": 0})
    poses = f"[{EXAMPLE_FIELDS['initial_pose'].read_text()}]"
    ended = limbwise("rerun", first, "--url", served.url, "--seed", "5", "--initial-pose", poses, "--person", "3")
    assert re.search(r"Person 3 was not fitted.* The result is in result.json.result.json", error_line(ended))
    options = Result.from_json((tmp_path / "result.json.result.json").read_bytes()).run["options"]
    assert (options["seed"], options["height_m"]) == (5, 1.78)


def test_a_person_is_written_alone_and_the_summary_lists_everyone(tmp_path, capsys):
    group = with_company(Result.from_json((Path(__file__).parents[1] / "released/0.1.0/result.json").read_bytes()))
    runner = LocalRunner({})
    runner.run = lambda *_: replace(group, format=2, others=tuple(replace(each, format=2) for each in group.others))
    do_task(runner, one_task([EXAMPLE_MEDIA], [tmp_path / "alone.json"]), Drawing(0, False, 0, person=1))
    alone = Result.from_json((tmp_path / "alone.json").read_bytes())
    assert (alone.person, alone.others) == (1, ())
    np.testing.assert_allclose(alone.xyz_m, group.others[0].xyz_m, atol=1e-4)
    states = re.findall(r"Person (\d): .*; (.*)\.", capsys.readouterr().out)
    assert states == [("0", "fitted"), ("1", "shown here"), ("2", "not fitted")]


def test_an_output_may_not_be_an_input(limbwise, tmp_path):
    video = write_video(tmp_path / "walk.mp4", frames()[:1])
    assert "also an input" in error_line(limbwise("run", video, "-o", "walk.mp4"))


def test_a_terminal_gets_a_bar_with_the_time_left(tmp_path):
    script = """if True:
        import time
        from limbwise_service.cli.display import progress_bar
        with progress_bar() as show:
            for done in range(5):
                show("[detecting]", done, 600)
                time.sleep(0.1)"""
    screen, terminal = pty.openpty()
    subprocess.run([sys.executable, "-c", script], stderr=terminal, env={"TERM": "xterm"}, check=True)
    shown = re.sub(r"\x1b\[[\d;?]*\w", "", os.read(screen, 1 << 16).decode())
    os.close(screen), os.close(terminal)
    assert re.search(r"\[detecting\] .* 4/600 \d+:\d\d:\d\d left", shown)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "missing.mp4"], "missing.mp4: No such file"),
        (["run", "\x1b[2J.mp4"], "error: ?[2J.mp4: No such file"),
        (["run", EXAMPLE_FIELDS["reference"]], "not a photo or video"),
        (["run", "."], "holds no photo or video"),
        (["run", *JOB, "-o", "a.json", "-o", "A.json"], "also an output"),
        (["run", *JOB, "--view", "1", "-o", "overlay.mp4"], "view must be"),
        (["run", *JOB, "--body"], "apply to overlays"),
        (["run", *JOB, "--frame", "1", "-o", "overlay.mp4"], "applies to pictures"),
        (["run", *JOB, "--subject", "1300,left"], "--subject"),
        (["run", *JOB, "--stride", "0"], "options.stride"),
        (["run", *JOB, "--stride", "many"], "--stride"),
        (["run", *JOB, "--options", "{stride: 4}"], "not valid JSON"),
        (["run", *JOB, "-o", "result.xls"], ".trc"),
        (["run", *JOB, "-o", "nowhere/result.json"], "cannot be written"),
        (["serve", "--host", "192.0.2.1"], "no API keys"),
        (["worker", "--queue", "tpu"], "the queues are cpu"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(limbwise, tmp_path, arguments, cause):
    assert cause in error_line(limbwise(*arguments))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["MAX_FRAMES", "RENDERER", "DATABASE_URL", "STORAGE_URL", "BROKER_URL"])
def test_a_bad_setting_is_named(limbwise, name):
    variable = f"LIMBWISE_{name}"
    assert variable in error_line(limbwise("api", "--port", "0", **{variable: "nonsense://"}))


def test_a_taken_port_and_an_absent_server_get_one_line(limbwise):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))  # ours, and deaf
        port = held.getsockname()[1]
        assert "No answer" in error_line(limbwise("run", *JOB, "--url", f"http://127.0.0.1:{port}"))
        assert "already in use" in error_line(limbwise("serve", "--port", str(port)))


def test_run_says_what_it_waits_for_and_ctrl_c_cancels_the_job(http, start):
    command = start("run", *JOB, "--url", str(http.base_url))
    command.says("No live worker")
    command.process.send_signal(signal.SIGINT)
    assert command.process.wait() == 130
    job_id = re.search(r"Job (\w+)", command.output)[1]
    assert http.get(f"/v1/jobs/{job_id}").json()["status"] == "cancelled"


@pytest.mark.parametrize(
    "words",
    [["--subject", "1300,680"], ["--subject=1300,680"], ["--subject", "1300,", "680"], ["--subject", "1300", "680"]],
)
def test_a_pixel_is_read_with_a_comma_or_a_space(words):
    given = typer.main.get_command(app).commands["run"].make_context("run", [*words, "a,b.mp4"]).params
    assert (given["subject"], list(map(str, given["media"]))) == ((1300, 680), ["a,b.mp4"])


def test_the_summary_gives_the_height_and_each_warnings_code_and_times():
    result = Result.from_json((Path(__file__).parents[1] / "released/0.1.0/result.json").read_bytes())
    warnings = [Notice("person_not_found", "Not found.", (0, 1, 2, 4)), Notice("media_cut_off", "Cut off.")]
    assert summary(replace(result, warnings=warnings)).splitlines()[-3:] == [
        "Height: 1.78 m.",
        "Warning person_not_found (0.00-0.20 s, 0.40 s; 4 of 5 frames): Not found.",
        "Warning media_cut_off: Cut off.",
    ]
