"""Rendering, side by side with a plain Pillow loop. The two take turns, and each one's best round counts.

python -m benchmarks.render PHOTO_FOLDER... [--only NAME...]
"""

import argparse
import compileall
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

from PIL import Image, ImageDraw

import scaffoldlang as sl
from benchmarks import pillow_loop
from scaffoldlang.cli.inputs import find_images
from scaffoldlang.core.picture import read_picture

ROUNDS = 3
SCAFFOLDC = [sys.executable, "-m", "scaffoldlang"]
IMPORTS = "import PIL.ImageDraw, PIL.ImageFont, jinja2.sandbox, lark, numpy, pydantic.fields, pydantic.main"


def race(*contenders: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    def seconds(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return [
        min(times)
        for times in zip(*([seconds(each) for each in contenders] for _ in range(rounds)), strict=True)
    ]


def command(*words: object) -> Callable[[], object]:
    return lambda: subprocess.run([*map(str, words)], capture_output=True, check=True)


def peak_megabytes(*words: object) -> int:
    """Of a command's largest process. A small one starts it, since a child inherits its parent's peak."""
    code = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    )
    return int(subprocess.check_output([sys.executable, "-c", code, *map(str, words)]))


def show(name: str, theirs: float, ours: float, note: str = "") -> None:
    print(f"{name:48} Pillow {theirs * 1e3:8.1f} ms  ours {ours * 1e3:8.1f} ms {theirs / ours:5.1f}x {note}")


def in_memory(name: str, images: list[Image.Image]) -> None:
    for title, spec in {"scaffold": sl.load("scaffold"), "dots {}": sl.parse("dots {}")}.items():
        theirs, ours = race(
            lambda: [pillow_loop.scaffold(image).size for image in images],
            lambda spec=spec: [spec.compile(image).image.size for image in images],
            rounds=5,
        )
        show(f"in memory, {name}, {title}", theirs / len(images), ours / len(images))


def folder(name: str, source: Path, spec: str = "scaffold", *flags: str) -> None:
    """Each round writes to new folders."""
    outs = [source.with_suffix(f".out{number}") for number in range(2 * ROUNDS)]
    theirs_outs, ours_outs = iter(outs[::2]), iter(outs[1::2])
    theirs, ours = race(
        lambda: command(sys.executable, pillow_loop.__file__, source, next(theirs_outs), *flags)(),
        lambda: command(*SCAFFOLDC, spec, source, "-o", f"{next(ours_outs)}/")(),
    )
    their_bytes, our_bytes = (sum(path.stat().st_size for path in out.iterdir()) for out in outs[:2])
    show(name, theirs, ours, f"files {our_bytes / their_bytes:.2f}x as large")


def filled(path: Path, files: Iterator[Path], count: int) -> Path:
    path.mkdir()
    for number, file in enumerate(islice(cycle(files), count)):
        shutil.copyfile(file, path / f"{number}{file.suffix}")
    return path


def saved(path: Path, images: list[Image.Image], suffix: str) -> Path:
    path.mkdir()
    for number, image in enumerate(images):
        image.save(path / f"{number}{suffix}")
    return path


def mosaic(images: list[Image.Image], size: tuple[int, int]) -> Image.Image:
    """A large picture with real detail all over."""
    large, tiles = Image.new("RGB", size), cycle(images)
    for x in range(0, size[0], 400):
        for y in range(0, size[1], 300):
            large.paste(next(tiles), (x, y))
    return large


def screenshot(photo: Image.Image) -> Image.Image:
    screen = Image.new("RGB", (3840, 2160), "#f6f6f6")
    screen.paste(photo.resize((1280, 960)), (2400, 200))
    pen = ImageDraw.Draw(screen)
    for row, line in enumerate(Path(__file__).read_text().splitlines()[:60]):
        pen.text((80, 60 + 34 * row), line, "#222222", pillow_loop.font(26))
    return screen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", help="JPEG photos of about 640 x 480")
    parser.add_argument(
        "--only", nargs="+", default=["memory", "jpeg", "png", "cold", "large", "space", "rss"]
    )
    args = parser.parse_args()
    for package in ("scaffoldlang", "renderers", "backends", "specs", "grammar"):  # as an install does
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    photos = find_images(args.folders)
    images = [Image.open(path).convert("RGB") for path in photos]
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        if "memory" in args.only:
            srgb = [read_picture(path).image.copy() for path in photos]
            in_memory("photo", srgb)
            in_memory("every size new", [srgb[n % len(srgb)].resize((540 + n, 480)) for n in range(200)])
            in_memory("colour profiles applied", images)
        if "jpeg" in args.only:
            folder("1,500 JPEGs", filled(work / "jpeg", iter(photos), 1500))
        if "png" in args.only:
            folder("300 PNGs", filled(work / "png", saved(work / "pngs", images, ".png").iterdir(), 300))
        if "cold" in args.only:
            one = command(*SCAFFOLDC, "scaffold", photos[0], "-o", work / "one.jpg")
            imports, ours = race(command(sys.executable, "-c", IMPORTS), one, rounds=20)
            print(f"cold start: imports {imports:.3f} s, one image {ours:.3f} s, {ours / imports:.2f}x")
        if "large" in args.only:
            large = [mosaic(images[start:], (4000, 3000)) for start in range(4)]
            in_memory("12 megapixels", large)
            folder("24 JPEGs of 12 megapixels", saved(work / "large", large * 6, ".jpg"))
            folder("24 PNG screenshots in 4K", saved(work / "4k", [*map(screenshot, images[:4])] * 6, ".png"))
        if "space" in args.only:
            folder(
                "25 variants of 20 JPEGs",
                filled(work / "space", iter(photos), 20),
                "ablations/matrix_size",
                "--space",
            )
        if "rss" in args.only:
            for count in (150, 3000):
                source = filled(work / f"rss{count}", iter(photos), count)
                peak = peak_megabytes(*SCAFFOLDC, "scaffold", source, "-o", work / "rss")
                print(f"peak memory, {count} JPEGs: {peak} MB")


if __name__ == "__main__":
    main()
