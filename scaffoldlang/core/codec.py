"""Encoding pixels so that thin lines and small labels stay sharp."""

import io
import zlib
from typing import Any

from PIL import Image

from scaffoldlang.core.errors import InputError

# Chroma subsampling turns a 1 px red line brown, so JPEG goes without and WebP is lossless.
_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"compress_level": 1, "compress_type": zlib.Z_RLE},
    "jpeg": {"quality": 95, "subsampling": 0},
    "webp": {"lossless": True, "method": 0, "quality": 0},
}
_MAX_SIDE = {"jpeg": 65500, "webp": 16383}


def encode(image: Image.Image, image_format: str) -> bytes:
    """`image` as a `png`, `jpeg` or `webp` file."""
    if max(image.size) > (most := _MAX_SIDE.get(image_format, 2**31)):
        raise InputError(f"{image_format.upper()} holds at most {most} px a side; use PNG")
    buffer = io.BytesIO()
    image.save(buffer, image_format, **_OPTIONS[image_format])
    return buffer.getvalue()
