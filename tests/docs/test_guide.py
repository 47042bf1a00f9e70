"""The examples in docs/guide.md, run as they stand on the demo's hand-held walk."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from service.support import Command, clean_environment, require

GUIDE = (Path(__file__).parents[2] / "docs" / "guide.md").read_text()
DEMO = Path(str(files("limbwise_service") / "demo"))
pytestmark = pytest.mark.slow


def run(folder, section, language, address="localhost:8000"):
    [text] = [each for each in GUIDE.split("\n## ") if each.startswith(section)]
    [code] = re.findall(rf"```{language}\n(.*?)```", text.replace("localhost:8000", address), re.DOTALL)
    for name in ("walk.mp4", "squats.mp4"):
        shutil.copy(DEMO / "walk.mp4", folder / name)
    program = [sys.executable] if language == "python" else ["bash", "-euo", "pipefail"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = clean_environment(no_proxy="127.0.0.1") | {"PATH": path}
    return subprocess.check_output([*program, "-c", code], cwd=folder, env=environment, text=True)


def true_speed():
    """Along the walk's curve, after its slow first step."""
    truth = json.loads((DEMO / "truth.json").read_text())
    pelvis_m, time_s = np.array(truth["xyz_m"])[20::20, 0], truth["time_s"][20::20]
    return pytest.approx(np.linalg.norm(np.diff(pelvis_m, axis=0), axis=1).sum() / np.ptp(time_s), rel=0.05)


def test_measure_a_walk(tmp_path):
    assert float(re.search(r"Speed: ([\d.]+)", run(tmp_path, "Measure", "sh"))[1]) == true_speed()
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    assert float(run(tmp_path, "Measure", "python").split()[0]) == true_speed()


def test_a_walk_is_no_exercise(tmp_path):
    assert run(tmp_path, "Count", "python") == ""


def test_call_it_from_an_app(tmp_path):
    require(shutil.which("curl") and shutil.which("jq"), "curl and jq")
    server = Command(tmp_path, "serve", "--port", "0", "--workers", "1")
    try:
        assert float(run(tmp_path, "Call", "sh", server.url)) == true_speed()
    finally:
        server.stop()
