"""The gallery's data: what was asked and answered, with pictures for the items that matter most.

A page must open quickly however large the run, so text and pictures each have a budget, and what an arm
fixed or broke has the first claim on both.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

from scaffoldlang.evaluation.item import Item
from scaffoldlang.report import PICTURED
from scaffoldlang.report.pictures import Thumbnail, places
from scaffoldlang.report.sheets import as_text
from scaffoldlang.runs.compare import Comparison, change
from scaffoldlang.runs.evaluator import Outcome
from scaffoldlang.runs.grader import Graded
from scaffoldlang.runs.record import Record
from scaffoldlang.runs.sampling import shuffled

MOST_REPLIES = 40_000
_UNCHANGED_SHARE = 8
_PAIRS_EACH = 3
"""The most arms, on average, that an item has pictures of."""
_TEXT_BYTES = 8_000_000
_PICTURE_BYTES = 8_000_000
_LONGEST_TEXT = 20_000

Pair = tuple[str, int]
"""An item's id and an arm's number."""


def choose(comparison: Comparison, seed: int, pictured: int) -> tuple[list[Pair], list[Pair]]:
    """What the gallery shows, most telling first, and which of that gets pictures.

    The arms take turns, and so do fixed and broken items.
    """
    count, scores = len(comparison.arms), comparison.scores
    changed: dict[tuple[int, str], list[str]] = {}
    others: dict[tuple[int, bool], list[str]] = {}
    for item in shuffled(scores, seed):
        for arm in range(min(1, count - 1), count):
            if (word := change(scores[item][arm] - scores[item][0])) != "same":
                changed.setdefault((arm, word), []).append(item)
            else:
                others.setdefault((arm, scores[item][arm] == 1), []).append(item)

    def in_turn(kinds: Mapping[Any, list[str]]) -> Iterable[Pair]:
        rounds = zip_longest(*kinds.values())
        return ((i, kind[0]) for row in rounds for i, kind in zip(row, kinds, strict=True) if i is not None)

    first = list(islice(in_turn(changed), MOST_REPLIES))
    rest = list(islice(in_turn(others), MOST_REPLIES - len(first)))
    # By default, few pictures are spent on items that no arm changed.
    wanted = chain(first, rest[: pictured // _UNCHANGED_SHARE] if pictured == PICTURED else rest)
    items, head = set[str](), list[Pair]()
    for item, arm in wanted:
        if (item in items or len(items) < pictured) and (
            item not in items or len(head) < _PAIRS_EACH * pictured
        ):
            items.add(item)
            head.append((item, arm))
    return list(dict.fromkeys(chain(head, first, rest))), head


def within_room(pairs: Sequence[Pair], urls_of: Callable[[Pair], Iterable[str]], pictured: int) -> list[Pair]:
    """The first of `pairs` whose pictures fit in a page. A user who names a number gets them all."""
    urls, room = set[str](), _PICTURE_BYTES if pictured == PICTURED else math.inf
    for at, (item, arm) in enumerate(pairs):
        if room <= 0:
            return list(pairs[:at])
        new = {*urls_of((item, 0)), *urls_of((item, arm))} - urls
        urls, room = urls | new, room - sum(map(len, new))
    return list(pairs)


def arms_by_item(pairs: Iterable[Pair]) -> dict[str, set[int]]:
    """Each with the baseline, which its card shows too."""
    arms: dict[str, set[int]] = {}
    for item, arm in pairs:
        arms.setdefault(item, {0}).add(arm)
    return arms


class Gallery:
    """Collects the page's data. Texts and pictures are numbered, so that each is in the page once."""

    def __init__(self, shown: Sequence[Pair], pictured: Sequence[Pair], repeats: int) -> None:
        shown = shown[: MOST_REPLIES // repeats]
        self._arms: dict[str, list[int]] = {}
        for item, arm in shown:
            self._arms.setdefault(item, [0]).extend([arm] * (arm > 0))
        self._pictured = arms_by_item(pictured)
        self._rank = {item: rank for rank, item in enumerate(self._arms)}
        self._items: dict[int, list[Any]] = {}
        self._texts: dict[str, int] = {}
        self._urls: dict[str, int] = {}
        self._text_room = _TEXT_BYTES // max(1, len(shown) * repeats)
        self._shortened = False

    def add(self, outcome: Outcome, pictures_of: Callable[[Record], list[list[Thumbnail]] | None]) -> None:
        item, scores = outcome.item, outcome.scores
        if item.id not in self._arms:
            return
        # An item with pictures is one that people read, so its texts are kept at length.
        longest = _LONGEST_TEXT if item.id in self._pictured else min(_LONGEST_TEXT, self._text_room // 2)
        arms = {}
        for arm in self._arms[item.id]:
            repeats = list(zip(outcome.records[arm], outcome.graded[arm], strict=True))
            wanted = arm in self._pictured.get(item.id, ())
            pictures = pictures_of(repeats[0][0]) if wanted else None
            replies = [
                self._reply(item, *each, None if n else pictures, longest) for n, each in enumerate(repeats)
            ]
            arms[arm] = [round(scores[arm], 4), change(scores[arm] - scores[0]), replies]
        question, truth = (self._text(text, longest) for text in (item.question, _truth(item)))
        marks = list(places(item.truth)) if item.answer.is_spatial else 0
        self._items[self._rank[item.id]] = [item.id, question, truth, ", ".join(item.categories), marks, arms]

    def to_json(self) -> dict[str, Any]:
        """See `report.js` for the meaning of each position."""
        items = [self._items[rank] for rank in sorted(self._items)]
        return {
            "texts": list(self._texts),
            "urls": list(self._urls),
            "items": items,
            "shortened": self._shortened,
        }

    def _reply(
        self, item: Item, record: Record, each: Graded, pictures: list[list[Thumbnail]] | None, longest: int
    ) -> Any:
        turns = []
        for turn, thumbnails in zip_longest(record.turns, pictures or ()):
            # Prompts differ from item to item in one paragraph or two.
            prompt = [self._text(part, max(2000, longest)) for part in turn["prompt"].split("\n\n")]
            turns.append([prompt, self._text(turn["reply"], longest), *map(self._picture, thumbnails or ())])
        answer = each.response.answer
        note = f"Judge: {each.verdict}" if each.verdict else record.detail
        marks = list(places(answer)) if item.answer.is_spatial else 0
        texts = (
            self._text(text, longest)
            for text in ("unjudged" if each.unjudged else each.response.status, as_text(answer), note)
        )
        return [round(each.grade["score"], 4), *texts, marks, *turns]

    def _text(self, text: str, longest: int) -> int:
        if len(text) > longest:  # the answer is usually at the end
            self._shortened = True
            text = f"{text[: longest // 2]} [\u2026] {text[-(longest // 2) :]}"
        return self._texts.setdefault(text, len(self._texts))

    def _picture(self, thumbnail: Thumbnail) -> list[Any]:
        return [
            self._urls.setdefault(thumbnail["url"], len(self._urls)),
            thumbnail["size"],
            thumbnail["transform"],
        ]


def _truth(item: Item) -> str:
    """With the text of the choice that a letter stands for."""
    truth = as_text(item.truth)
    if item.choices and len(truth) == 1 and 0 <= (index := ord(truth) - ord("A")) < len(item.choices):
        return f"({truth}) {item.choices[index]}"
    return truth
