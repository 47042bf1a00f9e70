import json
import re
import signal
import socket
import subprocess

import pytest

from limbwise import Result
from limbwise.inputs.options import Options
from limbwise_service.cli.demo import EXAMPLE_FIELDS, EXAMPLE_MEDIA
from limbwise_worker.fields import FIELDS
from service.support import LIMBWISE, clean_environment

JOB = [EXAMPLE_MEDIA, "--no-detector", "--initial-pose", EXAMPLE_FIELDS["initial_pose"]]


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


def test_help_has_a_flag_for_everything_and_loads_nothing_heavy(limbwise):
    ended = limbwise("run", "--help", PYTHONPROFILEIMPORTTIME="1")
    for name in {*FIELDS, *Options.model_fields} - {"media"}:
        assert f"--{name.replace('_', '-')} " in ended.stdout
    imported = set(re.findall(r"\| +(\w+)", ended.stderr))
    assert "typer" in imported
    assert not imported & {"av", "celery", "cv2", "fastapi", "httpx", "numba", "scipy", "sqlalchemy"}


@pytest.mark.parametrize("on_server", [False, True])
def test_run_writes_the_result_and_sums_it_up(limbwise, tmp_path, request, on_server):
    where = ["--url", request.getfixturevalue("served").url] if on_server else []
    flags = ["--options", json.dumps({"end_s": 0.1, "stride": 1, "seed": 7}), "--stride", "3"]
    files = ["--reference", EXAMPLE_FIELDS["reference"], "--background", EXAMPLE_FIELDS["background"]]
    ended = limbwise("run", *JOB, *flags, *files, *where, "--subject", "173", "100", "-o", "out.json")
    assert ended.returncode == 0, ended.stderr
    assert "2 of 2 frames" in ended.stdout
    assert "E2D" in ended.stdout
    options = Result.from_json((tmp_path / "out.json").read_bytes()).run["options"]
    assert (options["stride"], options["seed"], options["subject"]) == (3, 7, [173, 100])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "missing.mp4"], "missing.mp4: No such file"),
        (["run", EXAMPLE_FIELDS["reference"]], "not a photo or video"),
        (["run", EXAMPLE_MEDIA, EXAMPLE_MEDIA], "one camera"),
        (["run", *JOB, "--stride", "0"], "options.stride"),
        (["run", *JOB, "--stride", "many"], "--stride"),
        (["run", *JOB, "--options", "{stride: 4}"], "not valid JSON"),
        (["run", *JOB, "-o", "result.csv"], ".json"),
        (["run", *JOB, "-o", "nowhere/result.json"], "cannot be written"),
        (["serve", "--host", "192.0.2.1"], "no API keys"),
        (["worker", "--queue", "tpu"], "cpu and gpu"),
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
