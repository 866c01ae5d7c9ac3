"""The pages of a PDF as pictures, through the `pdf` extra."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

from PIL import Image

from scaffoldlang.core.errors import PictureError
from scaffoldlang.core.sources import head_of

DPI = 144
MAX_DEFAULT_PIXELS = 16_000_000
"""Unless its resolution is named, a poster is drawn more coarsely than at `DPI`, to stay within this."""

_log = logging.getLogger(__name__)
_pdfium_lock = threading.Lock()
"""PDFium is not thread-safe, even for different documents."""


def is_pdf(file: IO[bytes]) -> bool:
    return head_of(file).lstrip().startswith(b"%PDF-")


def count_pages(file: IO[bytes]) -> int:
    with _document(file) as document:
        return len(document)


def check_page(page: int, count: int) -> None:
    if page > count:
        raise PictureError(f"there is no page {page}: the last is {count}")


def render(file: IO[bytes], page: int | None, dpi: int | None, max_pixels: int) -> Image.Image:
    """One page, counted from 1, as a viewer shows it: upright, on white, with its forms filled in."""
    with _document(file) as document:
        check_page(page or 1, len(document))
        if page is None and len(document) > 1:
            _log.warning("took page 1 of %d; name others as in `report.pdf#page=3`", len(document))
        document.init_forms()
        sheet = document[(page or 1) - 1]
        width, height = sheet.get_size()
        scale = (dpi or DPI) / 72
        if dpi is None:
            scale = min(scale, math.sqrt(MAX_DEFAULT_PIXELS / max(width * height, 1)))
        if math.ceil(width * scale) * math.ceil(height * scale) > max_pixels:
            raise PictureError(f"larger than the limit of {max_pixels // 10**6} megapixels; lower its `dpi`")
        with closing(sheet.render(scale=scale)) as bitmap:
            image: Image.Image = bitmap.to_pil().convert("RGB")
            return image


@contextmanager
def _document(file: IO[bytes]) -> Iterator[Any]:
    try:
        import pypdfium2
    except ImportError:
        raise PictureError('a PDF needs the `pdf` extra: pip install ".[pdf]" in the project') from None
    with _pdfium_lock:
        try:
            with closing(pypdfium2.PdfDocument(file)) as document:
                yield document
        except pypdfium2.PdfiumError as error:
            raise PictureError(f"the PDF cannot be read ({str(error).rstrip('.')})") from None
