"""Pictures and helpers that many tests share."""

import base64
import io
from functools import lru_cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import scaffoldlang as sl

ROOT = Path(__file__).parents[1]
COFFEE = ROOT / "examples" / "coffee.jpg"
CAT = ROOT / "examples" / "cat.jpg"


@lru_cache(maxsize=4)
def photo(width=640, height=480):
    return Image.open(COFFEE).resize((width, height), Image.Resampling.NEAREST)


def flat(width=640, height=480, color="white"):
    return Image.new("RGB", (width, height), color)


def changed(before, after):
    """A mask of the pixels that differ."""
    return (np.asarray(before) != np.asarray(after)).any(axis=2)


def labels(out):
    return [anchor.label for anchor in out.scene.anchors]


def pictures(messages):
    """The decoded pictures of OpenAI chat messages."""
    parts = [part for m in messages if isinstance(m["content"], list) for part in m["content"]]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def problems(text):
    """The diagnostics of a spec that must not load."""
    with pytest.raises(sl.SpecError) as caught:
        sl.parse(text)
    return caught.value.diagnostics
