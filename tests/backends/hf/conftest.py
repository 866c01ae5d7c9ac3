from functools import cache
from importlib.util import find_spec

import pytest


@pytest.fixture(autouse=True)
def own_memos(tmp_path_factory, monkeypatch):
    folder = str(tmp_path_factory.mktemp("memos"))
    monkeypatch.setenv("HF_ASSETS_CACHE", folder)
    if find_spec("huggingface_hub"):
        monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", folder)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives a new backend on the tiny model of a family."""
    from scaffoldlang.backends.hf.backend import HFBackend
    from tests.backends.hf.tiny import save

    folder = cache(lambda family: save(family, tmp_path_factory.mktemp(family)))

    def backend(family="qwen2_5_vl", **settings):
        return HFBackend(folder(family), **{"dtype": "float32", "max_new_tokens": 12, **settings})

    return backend
