"""Checks against outside data, which is kept in a `shared` folder beside the repository."""

from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no `shared` folder beside the repository")
    return folder
