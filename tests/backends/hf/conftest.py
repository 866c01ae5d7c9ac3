from functools import cache

import pytest


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives a new backend on the tiny model of a family."""
    from scaffoldlang.backends.hf.backend import HFBackend
    from tests.backends.hf.tiny import save

    folder = cache(lambda family: save(family, tmp_path_factory.mktemp(family)))

    def backend(family="qwen2_5_vl", **settings):
        return HFBackend(folder(family), **{"dtype": "float32", "max_new_tokens": 12, **settings})

    return backend
