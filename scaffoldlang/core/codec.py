"""Encoding pixels so that thin lines and small labels stay sharp."""

import io
import os
import zlib
from typing import IO, Any

import numpy as np
from PIL import Image

from scaffoldlang.core.errors import InputError

# Chroma subsampling turns a 1 px red line brown, so JPEG goes without and WebP is lossless.
_OPTIONS: dict[str, dict[str, Any]] = {
    "jpeg": {"quality": 90, "subsampling": 0},
    "webp": {"lossless": True, "method": 0, "quality": 0},
    "tiff": {},
    "bmp": {},
}
_MAX_SIDE = {"jpeg": 65500, "webp": 16383}


def encode(image: Image.Image, image_format: str, **options: Any) -> bytes:
    """`image` as a `png`, `jpeg`, `webp`, `tiff` or `bmp` file."""
    if image_format == "png":
        return _png(image)
    if max(image.size) > (most := _MAX_SIDE.get(image_format, 2**31)):
        raise InputError(f"{image_format.upper()} holds at most {most} px a side; use PNG")
    with _buffer() as buffer:
        image.save(buffer, image_format, **_OPTIONS[image_format] | options)
        buffer.seek(0)
        return buffer.read()


def _png(image: Image.Image) -> bytes:
    """Pillow tries every filter on every row; one fixed filter takes half the time."""
    import imagecodecs

    return bytes(
        imagecodecs.png_encode(
            np.asarray(image), level=1, strategy=zlib.Z_RLE, filter=imagecodecs.PNG.FILTER.UP
        )
    )


def _buffer() -> IO[bytes]:
    """Pillow lets other threads run only while it encodes into a real file; Linux has those in memory."""
    return os.fdopen(os.memfd_create("picture"), "w+b") if hasattr(os, "memfd_create") else io.BytesIO()
