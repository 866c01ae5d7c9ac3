import os
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

from tests.authoring.watching import CHROMIUM, chromium

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=1500)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def own_call_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SCAFFOLDLANG_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return _unskipped((yield), needs_gpu=item.get_closest_marker("gpu"))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _unskipped((yield), needs_gpu=False)


def _unskipped(report, needs_gpu):
    """CI installs all that the tests need, so there a skipped test is a failure, except for want of a GPU."""
    if report.skipped and os.environ.get("SCAFFOLDLANG_NO_SKIPS") and not needs_gpu:
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


def pytest_runtest_setup(item):
    if item.get_closest_marker("model") and not (find_spec("torch") and find_spec("transformers")):
        pytest.skip("needs the `local` extra")
