"""Giving and forgetting the API key."""

import pytest
from playwright.sync_api import expect

from clips import VIDEO
from limbwise_service.client import Client
from page.visitor import KEY, OTHER_KEY, expect_row, press

pytestmark = pytest.mark.slow


@pytest.fixture(scope="session")
def six_jobs(url):
    with Client(url, OTHER_KEY) as other:
        for _ in range(6):
            other.cancel(other.submit(VIDEO).id)


def give_key(tab, key, remember=False):
    tab.get_by_label("Remember it").set_checked(remember)
    tab.get_by_label("API key").fill(key)
    tab.get_by_label("API key").press("Enter")


def test_it_asks_for_a_key_and_pages_through_that_keys_jobs(stranger, url, six_jobs):
    stranger.goto(url)
    press(stranger, "Cancel")
    expect(stranger.get_by_role("alert")).to_have_text("This server needs an API key.Try again")
    press(stranger, "Try again")
    give_key(stranger, KEY[::-1])
    expect(stranger.get_by_text("does not know that key")).to_be_visible()
    give_key(stranger, f" {OTHER_KEY} ")
    expect(stranger.locator(".jobs li")).to_have_count(5)
    press(stranger, "Show older jobs")
    expect(stranger.locator(".jobs li")).to_have_count(6)
    assert stranger.evaluate("localStorage.length") == 0


@pytest.mark.parametrize("remember", [False, True])
def test_forgetting_the_key_locks_every_tab(stranger, url, job, remember):
    stranger.goto(f"{url}/#/jobs/{job[0]}")
    give_key(stranger, KEY, remember)
    expect_row(stranger, 0)
    other = stranger.context.new_page()
    other.goto(url)
    if not remember:
        give_key(other, KEY)
    press(other, "Forget key")
    for tab in (other, stranger):
        expect(tab.get_by_role("dialog")).to_be_visible()
        expect(tab.locator(".viewers, .jobs li")).to_have_count(0)
    give_key(stranger, KEY)
    expect_row(stranger, 0)
