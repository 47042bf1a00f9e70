import os
import shutil
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from clips import frames, write_video
from limbwise_service.client import Client
from page.visitor import KEY, LEVELS, OTHER_KEY, PATIENCE_MS, ROWS, with_key
from service.support import Command, eventually, require

expect.set_options(timeout=PATIENCE_MS)

# Before a screenshot in Firefox, Playwright adds the style `body {}`, which the page's policy refuses by this hash.
SCREENSHOT_STYLE = "sha256-YjaKGiklmzC6wjXA513HAMmzus8VE61XCOT+SmwNZWA="


@pytest.fixture(scope="session")
def display():
    """Firefox has WebGL only with an X display, even when it is headless."""
    require(shutil.which("Xvfb"), "Xvfb")
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)])
def browser(request, downloads):
    """For one module, since Playwright's event loop would get in the way of other tests' own.

    It asks for reduced motion, so a result opens paused.
    """
    path = shutil.which(request.param)
    require(path, request.param)
    if request.param == "chromium":
        settings = {"args": ["--enable-unsafe-swiftshader", "--force-prefers-reduced-motion"]}
    else:
        settings = {
            "channel": "moz-firefox",  # Mozilla's own build, driven by WebDriver BiDi
            "env": os.environ | {"DISPLAY": request.getfixturevalue("display")},
            "firefox_user_prefs": {"ui.prefersReducedMotion": 1, "webgl.force-enabled": True},
        }
    with sync_playwright() as playwright:
        launched = getattr(playwright, request.param).launch(executable_path=path, downloads_path=downloads, **settings)
        yield launched
        launched.close()


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    """A server with keys, so that any call which forgets the key fails."""
    arguments = ("serve", "--port", "0", "--workers", "1")
    command = Command(tmp_path_factory.mktemp("page"), *arguments, LIMBWISE_API_KEYS=f"{KEY},{OTHER_KEY}")
    yield command.url
    command.stop()


@pytest.fixture(scope="session")
def client(url):
    with Client(url, KEY) as client:
        yield client


@pytest.fixture(scope="session")
def job(client, tmp_path_factory):
    """An id and a result. Its frames come at uneven times, and each row's has a grey of its own in the corner."""
    pictures = frames()[: ROWS + 3].copy()
    pictures[3:, :48, :48] = LEVELS[:, None, None, None]
    stamps_ms = np.cumsum([0, *np.resize([20, 70, 33], ROWS + 2)])
    video = write_video(tmp_path_factory.mktemp("viewing") / "walk.mp4", pictures, stamps_ms=stamps_ms)
    job = client.submit(video, options={"start_s": stamps_ms[3] / 1000})
    return job.id, client.wait(job.id)


@pytest.fixture
def stranger(browser):
    """A tab with no key. It must meet no script error or breach of the policy, and ask only its own server."""
    # "null" leaves the browser's own setting alone.
    context = browser.new_context(viewport={"width": 1000, "height": 760}, reduced_motion="null")
    context.set_default_timeout(PATIENCE_MS)
    tab, faults, asked = context.new_page(), [], []
    tab.on("pageerror", lambda error: faults.append(error.stack))
    tab.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    tab.on("request", lambda request: asked.append(request.url))
    yield tab
    context.close()
    assert [fault for fault in faults if SCREENSHOT_STYLE not in fault] == []
    assert [url for url in asked if KEY in url or not url.startswith(("http://127.0.0.1:", "blob:", "data:"))] == []


@pytest.fixture
def saved(stranger, browser, downloads):
    """`saved(act)` gives the name and the bytes of the file that `act` downloads."""

    def from_event(act):
        with stranger.expect_download() as download:
            act()
        return download.value.suggested_filename, download.value.path().read_bytes()

    def from_folder(act):
        """Playwright does not hear of a blob that Firefox saves. Its file is empty until it is whole."""
        before = set(downloads.iterdir())
        act()

        def whole():
            stranger.wait_for_timeout(1)  # lets routes be answered
            new = set(downloads.iterdir()) - before
            return next((path for path in new if path.suffix != ".part" and path.stat().st_size), None)

        path = eventually(whole)
        content = path.read_bytes()
        path.unlink()  # or a later one of that name would get a number
        return path.name, content

    return from_event if browser.browser_type.name == "chromium" else from_folder


@pytest.fixture
def tab(stranger, url):
    return with_key(stranger, url)
