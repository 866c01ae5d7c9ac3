"""Encoding pixels so that thin lines and small labels stay sharp."""

import io
import os
import struct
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
MAX_SIDE = {"jpeg": 65500, "webp": 16383}
_FIRST_ROWS = 6
_SAMPLED_ROWS = 64


def encode(image: Image.Image, image_format: str, **options: Any) -> bytes:
    """`image` as a `png`, `jpeg`, `webp`, `tiff` or `bmp` file."""
    if image_format == "png":
        return _png(image)
    if max(image.size) > (most := MAX_SIDE.get(image_format, 2**31)):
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


def is_screen(image: Image.Image) -> bool:
    """Whether an RGB image is mostly flat colour and text, so that PNG is smaller than a sharp JPEG.

    PNG pays for each pixel that differs from the one above and the one to its left, however little. JPEG
    pays little for such grain, and much for hard edges. A few rows tell how much there is of each.
    """
    if min(image.size) < 2:
        return True
    if _changes(image, _FIRST_ROWS)[0] > 0.6:  # most photos are told at a glance
        return False
    changed, strong, hard = _changes(image, _SAMPLED_ROWS)
    return changed < 0.2 and changed - strong < 0.015 + 3 * hard


def _changes(image: Image.Image, count: int) -> list[float]:
    """In so many rows, the shares of pixels that differ from their neighbours at all, strongly, and hard."""
    width, height = image.size
    # Steps of the golden ratio do not fall in with evenly spaced lines of text.
    tops = sorted({int(at * 0.618034 % 1 * (height - 1)) for at in range(count)})
    rows = b"".join(image.crop((0, top, width, top + 2)).tobytes("raw", "G") for top in tops)
    pairs = np.frombuffer(rows, np.uint8).reshape(-1, 2, width).astype(np.int16)
    here = pairs[:, 1, 1:]
    change = np.minimum(np.abs(here - pairs[:, 0, 1:]), np.abs(here - pairs[:, 1, :-1]))
    return [int(np.count_nonzero(change > least)) / change.size for least in (0, 8, 32)]


def encode_screen(image: Image.Image) -> bytes:
    """A PNG file of an RGB screen. Without a filter, deflate finds the letters that repeat.

    libdeflate takes half the time of libpng's zlib for the same size, so the chunks are put together here.
    """
    import imagecodecs

    # Each row begins with its filter, 0; Pillow can put that byte only at a row's end.
    rows = b"\0" + memoryview(image.tobytes("raw", "RGB", 3 * image.width + 1))[:-1]
    header = struct.pack(">IIBBBBB", *image.size, 8, 2, 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + bytes(imagecodecs.deflate_encode(rows, 4)), b"IEND"
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return b"".join([b"\x89PNG\r\n\x1a\n", *framed])


def _buffer() -> IO[bytes]:
    """Pillow lets other threads run only while it encodes into a real file; Linux has those in memory."""
    return os.fdopen(os.memfd_create("picture"), "w+b") if hasattr(os, "memfd_create") else io.BytesIO()
