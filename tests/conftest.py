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


def pytest_runtest_setup(item):
    if item.get_closest_marker("model") and not (find_spec("torch") and find_spec("transformers")):
        pytest.skip("needs the `local` extra")
