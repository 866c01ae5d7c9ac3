import pytest

from tests.backends.hf.helpers import FAMILIES, SMOLVLM

pytest.importorskip("matplotlib")

__all__ = ["FAMILIES", "SMOLVLM"]
