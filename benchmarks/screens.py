"""Marks on screens, beside supervision's: content hidden, labels astray, labels read, and time.

python -m benchmarks.screens [FOLDER...] [--save FOLDER]

A folder holds pairs of NAME.png and NAME.marks.json. With none, pages are shot in Chromium.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

import scaffoldlang as sl
from benchmarks.legibility import read_labels
from benchmarks.pages import Screen, shoot
from scaffoldlang.compiler.layout import _fit, _latest_fit
from scaffoldlang.core.geometry import Box

_SPEC = sl.load("set_of_mark")


class Marked(NamedTuple):
    image: Image.Image
    labels: list[str]
    label_boxes: list[Box]
    regions: list[Box]


def ours(screen: Screen) -> Marked:
    out = _SPEC.compile(screen.image, marks=screen.marks)
    anchors = out.scene.anchors
    boxes = [anchor.label_box for anchor in anchors if anchor.label_box]
    return Marked(out.image, [a.label for a in anchors], boxes, [a.region for a in anchors])


def _ours_afresh(screen: Screen) -> Image.Image:
    """An agent never sees the same regions twice, so no layout may be reused."""
    _fit.cache_clear()
    _latest_fit.cache_clear()
    return _SPEC.compile(screen.image, marks=screen.marks).image


class Supervision:
    """Its box and label annotators at their least obtrusive: 1 px lines, small text and tight plates."""

    def __init__(self, like: Marked, smart: bool = True) -> None:
        import supervision as sv

        self._like = like
        self._detections = sv.Detections(np.array(like.regions, float), class_id=np.arange(len(like.labels)))
        self._boxes = sv.BoxAnnotator(thickness=1)
        self._labels = sv.LabelAnnotator(text_scale=0.35, text_padding=1, smart_position=smart)

    def annotate(self, scene: Any) -> Any:
        boxed = self._boxes.annotate(scene.copy(), self._detections)
        return self._labels.annotate(boxed, self._detections, self._like.labels)

    def marked(self, image: Image.Image) -> Marked:
        """It does not say where its labels went, so they are noted as it draws them."""
        boxes, draw = list[Box](), self._labels.draw_rounded_rectangle

        def noting(**arguments: Any) -> Any:
            x0, y0, x1, y1 = map(int, arguments["xyxy"])
            boxes.append(Box(x0, y0, x1 + 1, y1 + 1))
            return draw(**arguments)

        self._labels.draw_rounded_rectangle = noting
        annotated = self.annotate(image)
        del self._labels.draw_rounded_rectangle
        return self._like._replace(image=annotated, label_boxes=boxes)


def _window(box: Box) -> tuple[slice, slice]:
    x0, y0, x1, y1 = (max(0, end) for end in box.pixels())
    return slice(y0, y1), slice(x0, x1)


def hidden(source: Image.Image, marked: Marked) -> float:
    """The share of the content that is changed or lies in a label's box.

    Content is each pixel whose grey differs by over 40 from its left or upper neighbour's, except within
    2 px of a region's border.
    """
    grey = np.asarray(source.convert("L"), int)
    content = (abs(np.diff(grey, axis=0, prepend=grey[:1])) > 40) | (
        abs(np.diff(grey, prepend=grey[:, :1])) > 40
    )
    for x0, y0, x1, y1 in marked.regions:
        for side in ((x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1)):
            content[_window(Box(*side).grow(2, 2))] = False
    covered = (np.asarray(source) != np.asarray(marked.image)).any(axis=2)
    for box in marked.label_boxes:
        covered[_window(box)] = True
    return float((content & covered).sum() / max(1, content.sum()))


def astray(marked: Marked) -> int:
    """How many labels have their centre outside their region, and in another that does not contain it."""
    return sum(
        not own.holds(box.center) and any(o.holds(box.center) and not o.encloses(own) for o in marked.regions)
        for box, own in zip(marked.label_boxes, marked.regions, strict=True)
    )


def _milliseconds(work: Callable[[], object], repeats: int = 9) -> float:
    """The least CPU time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def _screens(folders: Sequence[Path]) -> Iterator[Screen]:
    for path in (path for folder in folders for path in sorted(folder.glob("*.png"))):
        marks = json.loads(path.with_suffix(".marks.json").read_text())
        yield Screen(path.stem, Image.open(path).convert("RGB"), marks)


def _figures(screen: Screen, marked: Marked, ocr: bool) -> str:
    sample = slice(None, None, 1 + len(marked.labels) // 200)
    texts = read_labels(marked.image, marked.label_boxes[sample]) if ocr else []
    read = f"{np.mean(np.equal(texts, marked.labels[sample])):.1%}" if ocr else "-"
    return f"{hidden(screen.image, marked):.2%} | {astray(marked)} | {read}"


def _row(screen: Screen, save: Path | None, ocr: bool) -> str:
    mine = ours(screen)
    theirs, quick = Supervision(mine).marked(screen.image), Supervision(mine, smart=False)
    if save:
        save.mkdir(parents=True, exist_ok=True)
        mine.image.save(save / f"{screen.name}.png")
        theirs.image.save(save / f"{screen.name}.supervision.png")
    array = np.array(screen.image)  # its quickest way: no conversion, and no `smart_position`
    works = lambda: _ours_afresh(screen), lambda: quick.annotate(screen.image), lambda: quick.annotate(array)
    times = " | ".join(f"{_milliseconds(work):.1f}" for work in works)
    figures = " | ".join(_figures(screen, marked, ocr) for marked in (mine, theirs))
    return f"| {screen.name} | {len(mine.labels)} | {figures} | {times} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--save", type=Path, help="a folder for the marked screens")
    parser.add_argument("--no-ocr", action="store_true", help="leave Tesseract out")
    args = parser.parse_args()
    print(
        "| Screen | Labels | Hidden | Astray | Read | supervision: hidden | astray | read "
        "| Ours, ms | supervision on a Pillow image, ms | on an array, ms |"
    )
    print("|---" * 11 + "|")
    for screen in _screens(args.folders) if args.folders else list(shoot()):
        print(_row(screen, args.save, not args.no_ocr), flush=True)


if __name__ == "__main__":
    main()
