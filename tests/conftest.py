import os
import signal

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# A shell ignores Ctrl-C in a background job, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="Also run the tests that are marked slow, as CI does.")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only with --slow, or where CI is true")


def pytest_collection_modifyitems(config, items):
    if not (config.getoption("--slow") or os.environ.get("CI") == "true"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
