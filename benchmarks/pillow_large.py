"""What people write today for large inputs: plain Pillow, with the defaults, and no care for overlaps.

python -m benchmarks.pillow_large photo|dots|grid IMAGE OUT
python -m benchmarks.pillow_large marks IMAGE OUT MARKS_FILE
python -m benchmarks.pillow_large sequence FOLDER OUT_FOLDER
"""

import base64
import io
import json
import sys
from pathlib import Path

from PIL import Image, ImageDraw

from benchmarks.pillow_loop import font, scaffold

SIDE = 40
"""The rows, and the columns, of the dense dots and the dense grid."""


def data_url(image: Image.Image) -> str:
    image.save(buffer := io.BytesIO(), "jpeg")
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def messages(path: Path) -> list[str]:
    """The original and the overlay."""
    photo = Image.open(path)
    return [data_url(photo), data_url(scaffold(photo))]


def zoom(path: Path) -> list[str]:
    """The same with 8 x 10 dots, and then both again, two spacings each way round (3,4)."""
    photo = Image.open(path)
    both, x, y = [photo, scaffold(photo, 8, 10)], photo.width / 11, photo.height / 9
    return [*map(data_url, both), *(data_url(each.crop((2 * x, y, 6 * x, 5 * y))) for each in both)]


def frame(path: Path, t: int) -> Image.Image:
    return scaffold(Image.open(path), prefix=f"{t},")


def dots(photo: Image.Image) -> Image.Image:
    return scaffold(photo, SIDE, SIDE, font_size=photo.width // 170)


def grid(photo: Image.Image) -> Image.Image:
    image = photo.convert("RGB")
    pen, across, down = ImageDraw.Draw(image), image.width / SIDE, image.height / SIDE
    for step in range(1, SIDE):
        pen.line((step * across, 0, step * across, image.height), "black", image.width // 400)
        pen.line((0, step * down, image.width, step * down), "black", image.width // 400)
    for number in range(SIDE**2):
        corner = int(number % SIDE * across) + 5, int(number // SIDE * down) + 5
        pen.text(corner, str(number + 1), "black", font(image.width // 130))
    return image


def marks(photo: Image.Image, regions: list[dict]) -> Image.Image:
    image = photo.convert("RGB")
    pen, width, face = ImageDraw.Draw(image), image.width // 400, font(image.width // 80)
    for number, region in enumerate(regions, 1):
        if "box" in region:
            pen.rectangle(region["box"], outline="yellow", width=width)
            points = region["box"][:2], region["box"][2:]
        else:
            points = [tuple(point) for point in region["polygon"]]
            pen.line([*points, points[0]], "yellow", width)
        centre = [sum(axis) // len(points) for axis in zip(*points, strict=True)]
        pen.rectangle(pen.textbbox(centre, str(number), face, "mm"), "white")
        pen.text(centre, str(number), "black", face, "mm")
    return image


def save(image: Image.Image, path: Path) -> None:
    """An SVG or a PDF holds the marks as pixels, since Pillow has no vectors."""
    if path.suffix == ".svg":
        size, url = f'width="{image.width}" height="{image.height}"', data_url(image)
        path.write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {size}><image href="{url}"/></svg>')
    else:
        image.save(path)


def main(kind: str, source: Path, out: Path, *marks_file: Path) -> None:
    if kind == "sequence":
        for t, path in enumerate(sorted(source.iterdir()), 1):
            frame(path, t).save(out / path.name)
    else:
        draw = {"photo": scaffold, "dots": dots, "grid": grid, "marks": marks}[kind]
        save(draw(Image.open(source), *(json.loads(file.read_text()) for file in marks_file)), out)


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
