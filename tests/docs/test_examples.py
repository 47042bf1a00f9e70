"""The examples in docs/clients.md, run as they stand against a server with a key."""

import json
import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from clips import frames, write_video
from limbwise.media import open_media
from page.conftest import browser, display, downloads  # noqa: F401
from page.visitor import KEY
from service.support import Command, clean_environment, require

CLIENTS = (Path(__file__).parents[2] / "docs" / "clients.md").read_text()
ROWS = 3
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("examples") / "walk.mp4", frames()[:ROWS]).parent


@pytest.fixture(scope="module")
def app_origin(folder):
    """A customer's own site."""
    (folder / "index.html").write_text("<input type=file>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


@pytest.fixture(scope="module")
def example(folder, app_origin):
    """Gives the example in a language, with the server's address in it."""
    settings = {"LIMBWISE_API_KEYS": KEY, "LIMBWISE_CORS_ORIGINS": app_origin}
    server = Command(folder, "serve", "--port", "0", "--workers", "1", **settings)

    def example(language):
        (code,) = re.findall(rf"```{language}\n(.*?)```", CLIENTS, re.DOTALL)
        return code.replace("http://localhost:8000", server.url)

    yield example
    server.stop()


def run(folder, *command):
    environment = clean_environment(LIMBWISE_API_KEY=KEY, no_proxy="127.0.0.1")
    ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_curl(example, folder):
    require(shutil.which("curl") and shutil.which("jq"), "curl and jq")
    assert '"succeeded"' in run(folder, "bash", "-euo", "pipefail", "-c", example("sh"))
    assert len(json.loads((folder / "walk.json").read_text())["time_s"]) == ROWS
    assert (folder / "walk.trc").read_text().startswith("PathFileType")
    assert len(open_media(folder / "overlay.mp4").time_s) == ROWS


def test_python(example, folder):
    printed = run(folder, sys.executable, "-c", example("python"))
    assert f"({ROWS}, 22, 3)" in printed
    assert "[['walk']" in printed
    assert (folder / "walk.glb").read_bytes().startswith(b"glTF")


def test_fetch_from_another_origin(example, folder, app_origin, browser):  # noqa: F811
    tab = browser.new_page()
    tab.goto(app_origin)
    tab.add_script_tag(content=example("js"))
    tab.set_input_files("input", folder / "walk.mp4")
    result = tab.evaluate("key => capture(document.querySelector('input').files[0], key)", KEY)
    assert (len(result["xyz_m"]), result["run"]["options"]["height_m"]) == (ROWS, 1.78)
