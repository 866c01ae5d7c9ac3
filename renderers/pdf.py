"""PDF, through CairoSVG. Nothing else needs the system's cairo."""

from scaffoldlang.core.errors import ScaffoldError


def to_pdf(svg: str) -> bytes:
    try:
        import cairosvg
    except (OSError, ImportError):
        raise ScaffoldError(
            "PDF output needs the cairo library: `apt install libcairo2` (Debian, Ubuntu), "
            "`brew install cairo` (macOS) or `conda install cairo`. No other format needs it."
        ) from None
    pdf: bytes = cairosvg.svg2pdf(bytestring=svg.encode())
    return pdf
