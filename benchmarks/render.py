"""Rendering, side by side with a plain Pillow loop. The two take turns, and each one's best round counts.

python -m benchmarks.render PHOTO_FOLDER... [--only GROUP...]
"""

import argparse
import compileall
import json
import math
import random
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
from benchmarks import pillow_large, pillow_loop
from scaffoldlang.cli.inputs import find_images
from scaffoldlang.core.picture import read_picture

ROUNDS = 3
ROW_SECONDS = 15
"""A row that has taken this long gets no further round."""
SCAFFOLDC = [sys.executable, "-m", "scaffoldlang"]
PILLOW_LARGE = [sys.executable, "-m", "benchmarks.pillow_large"]
IMPORTS = "import PIL.ImageDraw, PIL.ImageFont, jinja2.sandbox, lark, numpy, pydantic.fields, pydantic.main"


def race(*contenders: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    def seconds(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    times: list[list[float]] = []
    while len(times) < rounds and sum(map(sum, times)) < ROW_SECONDS:
        times.append([seconds(each) for each in contenders])
    return [min(each) for each in zip(*times, strict=True)]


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
    print(f"{name:52} Pillow {theirs * 1e3:8.1f} ms  ours {ours * 1e3:8.1f} ms {theirs / ours:5.1f}x {note}")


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


def filled(path: Path, files: Iterator[Path], total: int) -> Path:
    path.mkdir()
    for number, file in enumerate(islice(cycle(files), total)):
        shutil.copyfile(file, path / f"{number}{file.suffix}")
    return path


def saved(path: Path, images: list[Image.Image], suffix: str) -> Path:
    path.mkdir()
    for number, image in enumerate(images):
        image.save(path / f"{number:02}{suffix}")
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


def regions(kind: str, size: tuple[int, int]) -> list[dict]:
    """500 of them, 20 to 200 px across; `crowded` boxes are a third of that, on a ninth of the picture."""
    rng, scale, found = random.Random(0), 1 / 3 if kind == "crowded boxes" else 1, []
    for _ in range(500):
        x, y = (side / 2 + scale * rng.uniform(-1, 1) * (side / 2 - 100) for side in size)
        dx, dy = (scale * rng.uniform(10, 100) for _ in "xy")
        corners = ((rng.uniform(0.7, 1), math.tau * corner / 32) for corner in range(32))
        polygon = [[x + dx * far * math.cos(turn), y + dy * far * math.sin(turn)] for far, turn in corners]
        found.append(
            {"polygon": polygon} if kind == "polygons" else {"box": [x - dx, y - dy, x + dx, y + dy]}
        )
    return found


class Groups:
    """Each public method prints one group of rows."""

    def __init__(self, photos: list[Path], work: Path) -> None:
        self._photos, self._work = photos, work
        self._images = [Image.open(path).convert("RGB") for path in photos]

    def memory(self) -> None:
        srgb = [read_picture(path).image.copy() for path in self._photos]
        in_memory("photo", srgb)
        in_memory("every size new", [srgb[n % len(srgb)].resize((540 + n, 480)) for n in range(200)])
        in_memory("colour profiles applied", self._images)
        in_memory("12 megapixels", self._twelve_megapixels())

    def jpeg(self) -> None:
        folder("1,500 JPEGs", filled(self._work / "jpeg", iter(self._photos), 1500))

    def png(self) -> None:
        pngs = saved(self._work / "pngs", self._images, ".png")
        folder("300 PNGs", filled(self._work / "png", pngs.iterdir(), 300))

    def cold(self) -> None:
        one = command(*SCAFFOLDC, "scaffold", self._photos[0], "-o", self._work / "one.jpg")
        imports, ours = race(command(sys.executable, "-c", IMPORTS), one, rounds=10)
        print(f"cold start: imports {imports:.3f} s, one image {ours:.3f} s, {ours / imports:.2f}x")

    def large(self) -> None:
        jpegs = saved(self._work / "jpegs", self._twelve_megapixels(), ".jpg")
        folder("24 JPEGs of 12 megapixels", filled(self._work / "large", jpegs.iterdir(), 24))
        screens = saved(self._work / "screens", [*map(screenshot, self._images[:4])], ".png")
        folder("24 PNG screenshots in 4K", filled(self._work / "4k", screens.iterdir(), 24))

    def space(self) -> None:
        source = filled(self._work / "space", iter(self._photos), 20)
        folder("25 variants of 20 JPEGs", source, "ablations/matrix_size", "--space")

    def rss(self) -> None:
        for total in (150, 3000):
            source = filled(self._work / f"rss{total}", iter(self._photos), total)
            peak = peak_megabytes(*SCAFFOLDC, "scaffold", source, "-o", self._work / "rss")
            print(f"peak memory, {total} JPEGs: {peak} MB")

    def huge(self) -> None:
        mosaic(self._images, (8660, 5774)).save(path := self._work / "huge.jpg", quality=90)
        for suffix in ("jpg", "png", "svg", "pdf"):
            self._commands(f"50 megapixels to .{suffix}", ["photo", path], ["scaffold", path], suffix)
        spec, zoom = sl.load("scaffold"), sl.load("scaffold_zoom")

        def both_turns() -> object:
            first = zoom.compile(path)
            return first.messages, first.next("[[(3,4)]]").messages

        messages = race(lambda: pillow_large.messages(path), lambda: spec.compile(path).messages)
        show("Python, 50 megapixels to messages", *messages)
        show(
            "Python, 50 megapixels, both turns of a zoom", *race(lambda: pillow_large.zoom(path), both_turns)
        )

    def sequence(self) -> None:
        frames = [image.resize((1280, 720)) for image in islice(cycle(self._images), 64)]
        source, spec = saved(self._work / "frames", frames, ".jpg"), sl.load("scaffold_sequence")
        (out := self._work / "sequence").mkdir()
        theirs, ours = race(
            command(*PILLOW_LARGE, "sequence", source, out),
            command(*SCAFFOLDC, "scaffold_sequence", source, "--together", "-o", out),
        )
        show("command, 64 frames of 1280 x 720", theirs, ours)
        paths = sorted(source.iterdir())
        theirs, ours = race(
            lambda: [pillow_large.data_url(pillow_large.frame(path, t)) for t, path in enumerate(paths, 1)],
            lambda: spec.compile(paths).messages,
        )
        show("Python, 64 frames to messages", theirs, ours)

    def dense(self) -> None:
        """In Python, every round has a picture of a new size, so that no layout is reused."""
        image = mosaic(self._images, (2560, 1440))
        image.save(path := self._work / "dense.jpg")
        sizes = [image.crop((0, 0, image.width, image.height - less)) for less in range(ROUNDS)]

        def in_python(name: str, plain: Callable[..., object], spec: sl.Spec, *marks: list[dict]) -> None:
            theirs, ours, given = iter(sizes), iter(sizes), marks[0] if marks else None
            times = race(
                lambda: plain(next(theirs), *marks), lambda: spec.compile(next(ours), marks=given).image
            )
            show(f"Python, {name}", *times)

        for kind in ("boxes", "polygons", "crowded boxes"):
            marks, file = regions(kind, image.size), self._work / "marks.json"
            file.write_text(json.dumps(marks))
            self._commands(f"500 {kind}", ["marks", path, file], ["set_of_mark", path, "--marks", file])
            in_python(f"500 {kind}", pillow_large.marks, sl.load("set_of_mark"), marks)
        for kind, keys in {"dots": "color: binary", "grid": "labels: numbers"}.items():
            (file := self._work / "dense.scaf").write_text(f"{kind} {{ rows: 40, cols: 40, {keys} }}")
            self._commands(f"40 x 40 {kind}", [kind, path], [file, path])
            in_python(f"40 x 40 {kind}", getattr(pillow_large, kind), sl.load(file))

    def _twelve_megapixels(self) -> list[Image.Image]:
        return [mosaic(self._images[start:], (4000, 3000)) for start in range(4)]

    def _commands(self, name: str, theirs: list[object], ours: list[object], suffix: str = "jpg") -> None:
        """One picture to one file, start-up included."""
        outs = [self._work / f"{owner}.{suffix}" for owner in ("theirs", "ours")]
        times = race(
            command(*PILLOW_LARGE, *theirs[:2], outs[0], *theirs[2:]),
            command(*SCAFFOLDC, *ours, "-o", outs[1]),
        )
        show(
            f"command, {name}",
            *times,
            f"file {outs[1].stat().st_size / outs[0].stat().st_size:.2f}x as large",
        )


def main() -> None:
    groups = [name for name in vars(Groups) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", help="JPEG photos of about 640 x 480")
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    args = parser.parse_args()
    for package in ("scaffoldlang", "renderers", "backends", "specs", "grammar"):  # as an install does
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    with tempfile.TemporaryDirectory() as work:
        bench = Groups(find_images(args.folders), Path(work))
        for group in args.only:
            getattr(bench, group)()


if __name__ == "__main__":
    main()
