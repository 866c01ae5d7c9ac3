"""A seeded set of items, in memory or as files."""

import json
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from PIL import Image

from scaffoldlang.core.codec import encode
from scaffoldlang.core.errors import InputError, suggest
from scaffoldlang.core.files import write_whole
from scaffoldlang.core.geometry import Size, tidy
from scaffoldlang.core.progress import progress
from scaffoldlang.evaluation.synth.kinds import KINDS, Plan, Puzzle, reading_order
from scaffoldlang.evaluation.synth.shapes import Figure, paint
from scaffoldlang.evaluation.synth.slots import MIN_PITCH, lay_out

MAX_ITEMS = 100_000
MAX_OBJECTS = 500
MAX_OBJECTS_IN_ALL = 5_000_000
MAX_SIDE = 8192
_BATCH = 64


class Synthetic:
    """The endless series of items of one kind."""

    def __init__(
        self,
        kind: str,
        *,
        objects: int | None = None,
        seed: int = 0,
        size: Size | None = None,
        patch: int | None = None,
    ) -> None:
        if kind not in KINDS:
            raise InputError(f"unknown kind `{kind}`; {suggest(kind, KINDS)}")
        self.kind, self.seed = kind, seed
        usual = KINDS[kind]
        if objects is not None:
            _require("--objects", objects, usual.fewest, MAX_OBJECTS)
        if patch is not None:
            _require("--patch", patch, MIN_PITCH, 512)
        if size is None:
            patch = patch or usual.patch
            size = (11 * patch, 12 * patch) if patch and not usual.pitch else usual.size
        if not isinstance(size, tuple | list) or len(size) != 2:
            raise InputError(f"--size is a width and a height, such as (640, 480), not {size!r}")
        for side in size:
            _require("each side of --size", side, 64, MAX_SIDE)
        self.size: Size = (size[0], size[1])
        self.levels = usual.levels if objects is None else (objects,)
        self._lattice = lay_out(self.size, max(self.levels), patch, usual.pitch)

    def item(self, index: int) -> Puzzle:
        plan = Plan(f"{self.kind} {self.seed}", index, self.size, self._lattice, self.levels)
        return KINDS[self.kind].make(plan)

    def record(self, index: int) -> dict[str, Any]:
        """A row of `data.jsonl`, with Pillow images in place of paths."""
        item = self.item(index)
        return self._record(index, item, [paint(frame, self.size) for frame in item.frames])

    def _record(self, index: int, item: Puzzle, images: Sequence[str | Image.Image]) -> dict[str, Any]:
        return {
            "id": f"{self.kind}-{index:05}",
            **dict(zip(("image", "image_2"), images, strict=False)),
            "question": item.question,
            "answer": item.answer,
            **item.fields,
            **dict(zip(("boxes", "boxes_2"), map(_boxes, item.frames), strict=False)),
        }

    def write(self, out: str | os.PathLike[str], n: int) -> Path:
        """Writes the first `n` items. Files that are there already must be the very ones it would write."""
        _require("--n", n, 1, min(MAX_ITEMS, MAX_OBJECTS_IN_ALL // max(self.levels)))
        folder = Path(out)
        for path in (folder, folder / "images"):
            if os.path.lexists(path) and not path.is_dir():
                raise InputError(f"{path} is not a folder; name another with -o")

        def pictures(index: int, item: Puzzle) -> dict[str, Sequence[Figure]]:
            names = (f"images/{self.kind}-{index:05}{suffix}.png" for suffix in ("", "-2"))
            return dict(zip(names, item.frames, strict=False))

        def png(figures: Sequence[Figure]) -> bytes:
            return encode(paint(figures, self.size), "png")

        def line(index: int) -> bytes:
            item = self.item(index)
            frames = pictures(index, item)
            for name, figures in frames.items():
                if os.path.lexists(folder / name):
                    _require_same(folder / name, png(figures))
            return json.dumps(self._record(index, item, list(frames))).encode() + b"\n"

        def save(index: int) -> None:
            for name, figures in pictures(index, self.item(index)).items():
                if not os.path.lexists(folder / name):
                    write_whole(folder / name, png(figures))

        table = folder / "data.jsonl"
        lines = b"".join(map(line, _counted(n)))
        if done := os.path.lexists(table):
            _require_same(table, lines)
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool, progress(n, "item") as advance:
            for start in range(0, n, _BATCH):
                advance(len(list(pool.map(save, range(n)[start : start + _BATCH]))))
        if not done:  # last, so that a table never names a missing picture
            write_whole(table, lines)
        return table


def synth(
    kind: str,
    out: str | os.PathLike[str],
    *,
    n: int = 100,
    objects: int | None = None,
    seed: int = 0,
    size: Size | None = None,
    patch: int | None = None,
) -> Path:
    """Writes `n` items of `kind` into the folder `out`, and returns the path of its `data.jsonl`.

    `objects` is the number in each picture. With `patch`, each object is centred in one square of that side.
    """
    return Synthetic(kind, objects=objects, seed=seed, size=size, patch=patch).write(out, n)


def _counted(n: int) -> Iterator[int]:
    with progress(n, "item") as advance:
        for index in range(n):
            yield index
            advance(1)


def _boxes(figures: Sequence[Figure]) -> list[dict[str, Any]]:
    return [
        {"box": tidy(box), "shape": look.shape, "color": look.color}
        for box, look in sorted(figures, key=reading_order)
    ]


def _require(name: str, value: int, low: int, high: int) -> None:
    if not (hasattr(value, "__index__") and low <= value <= high):
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")


def _require_same(path: Path, data: bytes) -> None:
    try:
        same = path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not same:
        raise InputError(f"{path} exists and would change; nothing was written. Name another folder with -o")
