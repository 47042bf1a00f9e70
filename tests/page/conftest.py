import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from limbwise_service.client import Client
from page.visitor import KEY, OTHER_KEY, PATIENCE_MS
from service.support import Command, require

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    """For one module, since Playwright's event loop would get in the way of other tests' own."""
    require(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"])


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


@pytest.fixture
def stranger(browser):
    """A tab with no key. It must meet no script error or breach of the policy, and ask only its own server."""
    context = browser.new_context(viewport={"width": 1000, "height": 760}, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    tab, faults, asked = context.new_page(), [], []
    tab.on("pageerror", lambda error: faults.append(error.stack))
    tab.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    tab.on("request", lambda request: asked.append(request.url))
    yield tab
    context.close()
    assert faults == []
    assert [url for url in asked if KEY in url or not url.startswith(("http://127.0.0.1:", "blob:", "data:"))] == []


@pytest.fixture
def tab(stranger, url):
    stranger.add_init_script(f"sessionStorage.setItem('limbwise-key', '{KEY}')")
    stranger.goto(url)
    return stranger
