"""The script that people write today: open, 36 dots and labels with ImageDraw, save with the defaults.

python benchmarks/pillow_loop.py FOLDER OUT_FOLDER
"""

import sys
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

FONT = Path(__file__).parents[1] / "scaffoldlang/core/fonts/LiberationSans-Regular.ttf"


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT, size)


def scaffold(
    photo: Image.Image, rows: int = 6, cols: int = 6, prefix: str = "", font_size: int = 0
) -> Image.Image:
    image = photo.convert("RGB")
    pen, (width, height) = ImageDraw.Draw(image), image.size
    font_size = font_size or width // 40
    radius = font_size / 6
    for row in range(1, rows + 1):
        for col in range(1, cols + 1):
            x, y = col * width // (cols + 1), row * height // (rows + 1)
            color = "black" if sum(image.getpixel((x, y))) >= 382.5 else "white"
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), color)
            pen.text((x + 3, y), f"({prefix}{row},{col})", color, font(font_size))
    return image


def main(folder: Path, out: Path, sizes: range) -> None:
    out.mkdir(exist_ok=True)
    for path in sorted(folder.iterdir()):
        for rows in sizes:
            for cols in sizes:
                scaffold(Image.open(path), rows, cols).save(out / f"{rows}x{cols}-{path.name}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), range(3, 8) if "--space" in sys.argv else range(6, 7))
