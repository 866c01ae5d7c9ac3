"""PDF: CairoSVG draws the marks over the photo, which goes in as a JPEG. Nothing else needs cairo."""

from typing import Any

from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.scene import Frame
from scaffoldlang.renderers.svg import to_svg

_MAX_SIDE = 32767
"""Of an image in cairo."""


def to_pdf(frame: Frame, photo: bool = True) -> bytes:
    try:
        from cairosvg.surface import PDFSurface, cairo
    except (OSError, ImportError):
        raise ScaffoldError(
            "PDF output needs the cairo library: `apt install libcairo2` (Debian, Ubuntu), "
            "`brew install cairo` (macOS) or `conda install cairo`. No other format needs it."
        ) from None
    stamps: dict[object, Any] = {}
    if photo:
        if max(frame.size) > _MAX_SIDE:
            raise InputError(f"PDF holds a photo of at most {_MAX_SIDE} px a side; use PNG")
        # Cairo embeds the attached file, and never looks at the surface's own pixels.
        stamps["photo"] = cairo.ImageSurface(cairo.FORMAT_RGB24, *frame.size)
        stamps["photo"].set_mime_data("image/jpeg", frame.prepared.encoded("jpeg"))

    class Page(PDFSurface):  # type: ignore[misc]
        """Left to itself, CairoSVG packs the photo again without loss, and parses each letter at each use."""

        context: Any

        def draw(self, node: Any) -> None:
            if node.tag == "use":
                x = float(node.pop("x"))
                self._stamp(self._letter(node), x)
                return
            if node.tag == "svg" and photo:
                self._stamp(stamps["photo"], 0)
            super().draw(node)

        def _letter(self, use: Any) -> Any:
            key = use.get_href(), *map(use.get, ("fill", "stroke", "stroke-width"))
            if key not in stamps:
                stamps[key] = cairo.RecordingSurface(cairo.CONTENT_COLOR_ALPHA, None)
                page, self.context = self.context, cairo.Context(stamps[key])
                super().draw(use)
                self.context = page
            return stamps[key]

        def _stamp(self, surface: Any, x: float) -> None:
            with self.context:
                self.context.set_source_surface(surface, x, 0)
                self.context.paint()

    pdf: bytes = Page.convert(to_svg(frame, photo=False).encode())
    stamps.clear()  # the class, which refers to them, is freed only by the garbage collector
    return pdf
