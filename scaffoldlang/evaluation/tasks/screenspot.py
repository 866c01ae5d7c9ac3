"""ScreenSpot (Cheng et al. 2024), its v2 (Wu et al. 2024) and Pro (Li et al. 2025): click on a screen."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.boxes import as_box
from scaffoldlang.evaluation.data.cells import RowError, as_numbers
from scaffoldlang.evaluation.data.replies import SavedReply, saved_replies
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.data.source import Source
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.tasks.click import Grounding
from scaffoldlang.evaluation.tasks.metrics import Number, mean_of_parts

_FILES = ("screenspot_*.json", "annotations/*.json", "data/*.parquet", "ScreenSpot*.tsv", "*.json")
_FOLDERS = ("images", "../images", "screenspot_imgs", "screenspotv2_image")
_INSTRUCTION = ("instruction", "prompt_to_evaluate", "question")
_PLATFORM = re.compile("mobile|desktop|web")
_SOURCES = (
    dict.fromkeys(("ios", "android"), "mobile")
    | dict.fromkeys(("windows", "macos"), "desktop")
    | dict.fromkeys(("gitlab", "shop", "forum", "tool"), "web")
)


class ScreenSpot(Grounding):
    def prepare(self, source: Source) -> None:
        if len({file.stem.endswith("_v2") for file in source.glob(_FILES[0])}) > 1:
            raise InputError(
                f"{source}: holds both ScreenSpot and ScreenSpot-v2; keep each in its own folder"
            )
        self._several = len(source.glob("ScreenSpot*.tsv")) > 1
        if not self.options.box_format and (row := next(self.rows(replace(source, photos=False)), None)):
            self.options = replace(self.options, box_format=_box_format(row))

    def rows(self, source: Source) -> Iterator[Row]:
        return source.rows(*_FILES)

    def items(self, row: Row) -> Iterator[Item]:
        box, size = self.truth_of(row, row.need("bbox"), _FOLDERS)
        instruction, kind = row.text(*_INSTRUCTION), row.text("data_type", "ui_type", default="").lower()
        platform, field = _platform(row), row.text("group", default="").lower()
        parts = [part for part in (platform, field) if part]
        yield Item(
            id=f"{row.file.stem}:{row.id}" if self._several and row.file else row.id,  # each counts from 0
            question=_question(instruction),
            answer=self._answer,
            truth=box,
            images=row.images(under=_FOLDERS),
            fields={"instruction": instruction, "platform": platform},
            categories=tuple(
                dict.fromkeys([*parts, kind, *(f"{p}/{kind}" for p in parts)] if kind else parts)
            ),
        ).of_size(size)

    def saved_replies(self, source: Source) -> Iterator[SavedReply]:
        return saved_replies(map(self._as_asked, source.rows()))

    def _as_asked(self, row: Row) -> Row:
        """Pro's result files hold each click in pixels too, which serves when the model is not named."""
        instruction = "" if row.get("lang") == "cn" else row.text(*_INSTRUCTION, default="")
        cells = {**row.cells, "question": instruction and _question(instruction), "prompt": ""}
        if not self.options.profile and {"pred", "raw_response"} <= cells.keys():
            point = None
            with suppress(RowError):
                point = as_numbers(cells["pred"], 2)
            cells.setdefault("reply", f"[[({point[0]:f}, {point[1]:f})]]" if point else "")
        return replace(row, cells=cells)

    def metrics(self, totals: Mapping[str, Number]) -> dict[str, Number]:
        metrics = super().metrics(totals)
        return metrics | mean_of_parts(metrics, "mean_accuracy", rf"({_PLATFORM.pattern})/\w+/accuracy")


def _question(instruction: str) -> str:
    return f'Where on the screen should one click to follow this instruction? "{instruction}"'


def _box_format(row: Row) -> str:
    """Each edition has its own: the numbers alone cannot always tell."""
    with suppress(RowError):  # reported when the items are read
        if (box := as_box(row.get("bbox"))) and box.is_fractional:
            return "xyxy_fraction"
    return "xyxy" if "ui_type" in row.cells else "xywh"


def _platform(row: Row) -> str:
    """Mobile, desktop or web; in Pro, the operating system."""
    named = _PLATFORM.search(row.file.stem.lower()) if row.file else None
    stated = row.text("platform", default="").lower()
    return stated or _SOURCES.get(row.text("data_source", default="").lower(), named[0] if named else "")
