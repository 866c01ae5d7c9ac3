"""Which file format a suffix names, and a frame as a file of that format."""

from pathlib import Path

from PIL import Image

from scaffoldlang.core.codec import encode
from scaffoldlang.core.errors import InputError, suggest
from scaffoldlang.core.scene import Frame
from scaffoldlang.renderers.raster import overlay
from scaffoldlang.renderers.seal import sealed

RASTER = {
    ".png": "png",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".webp": "webp",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".bmp": "bmp",
}
FORMATS = RASTER | {".svg": "svg", ".pdf": "pdf"}


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"cannot write `{path}`: the formats are {', '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


def image_to_bytes(image: Image.Image, file_format: str) -> bytes:
    """Pixels as a sealed file of a raster format."""
    return sealed(encode(image, file_format), file_format)


def to_bytes(frame: Frame, file_format: str, photo: bool = True) -> bytes:
    """A frame as a sealed file."""
    if file_format in RASTER.values():
        if not photo:
            raise InputError("only SVG and PDF can hold the overlay without the photo")
        return image_to_bytes(overlay(frame), file_format)
    if file_format not in FORMATS.values():
        raise InputError(
            f"unknown format `{file_format}`: {suggest(file_format, dict.fromkeys(FORMATS.values()))}"
        )
    from scaffoldlang.renderers.pdf import to_pdf
    from scaffoldlang.renderers.svg import to_svg

    return sealed(
        to_svg(frame, photo).encode() if file_format == "svg" else to_pdf(frame, photo), file_format
    )
