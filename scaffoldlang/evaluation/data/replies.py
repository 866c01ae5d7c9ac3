"""Replies that were saved elsewhere, and the items that they answer."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.cells import RowError, as_text, folded, is_empty, shown
from scaffoldlang.evaluation.data.problems import Problems
from scaffoldlang.evaluation.data.row import Row
from scaffoldlang.evaluation.item import Item

_REPLY_COLUMNS = ("reply", "response", "prediction", "model_prediction", "output", "filtered_resps")
_LIKE_A_REPLY = re.compile(r"(^|_)(pred|repl|resp|output|generat|completion|model_(ans|out|cap|desc))")
_NOT_A_REPLY = re.compile(r"(_id|_?tokens|_time|_check|_ms|_length)$")
# In a data file these hold the truth or the question, so they are taken only where nothing else fits.
LAST_RESORT = ("text", "answer", "caption", "description")
_VERDICT_COLUMNS = ("verdict", "gpt4v_output_gpt_check")


@dataclass(frozen=True, slots=True)
class SavedReply:
    text: str
    keys: Mapping[str, str]
    where: str
    question: str = ""
    verdict: str | None = None
    """A judge's reply, if the file holds one."""
    column: str = ""
    """The column that `text` was taken from."""


def saved_replies(rows: Iterable[Row]) -> Iterator[SavedReply]:
    """The first row decides which column holds the replies."""
    column = ""
    for row in rows:
        column = column or _reply_column(row)
        value = row.cells.get(column)
        if isinstance(value, list) and len(value) == 1 and column == "filtered_resps":
            value = value[0]
        if isinstance(value, list | dict):
            value = json.dumps(value, ensure_ascii=False)
        text = "" if is_empty(value) else as_text(value)
        question = row.text("question", "prompt", default="")
        verdict = row.text(*_VERDICT_COLUMNS, default="") or None
        yield SavedReply(text, row.keys, row.where, question, verdict, column)


def _reply_column(row: Row) -> str:
    likely = [name for name in row.cells if _LIKE_A_REPLY.search(name) and not _NOT_A_REPLY.search(name)]
    if named := [name for name in _REPLY_COLUMNS if name in row.cells]:
        return named[0]
    fitting = likely or [name for name in LAST_RESORT if name in row.cells]
    if len(fitting) == 1:
        return fitting[0]
    if fitting == ["text", "answer"]:  # the question and its reply, or a reply and its truth
        return "text" if row.get("question", "prompt") else "answer"
    found = ", ".join(shown(name) for name in list(row.cells)[:20])
    raise InputError(f"{row.where}: which of {found} holds the reply? Name it with --reply-column")


def pair(items: Sequence[Item], replies: Sequence[SavedReply]) -> dict[str, SavedReply]:
    """Each answered item's reply, by the item's id.

    Replies are matched by an id column, by the image's name, or else by order. A reply that repeats its
    question must agree with the item on it.
    """
    named = list(replies[0].keys)
    shared = [name for name in named if name in items[0].keys]
    key = next(iter(shared or [name for name in named if name in ("id", "question_id", "index")]), None)
    if key is None:
        return _by_order(items, replies)
    waiting: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        waiting[item.keys.get(key, item.id)].append(item)
    problems, paired = Problems(), {}
    for reply in replies:
        with problems.at(reply.where):
            if (value := reply.keys.get(key, "")) not in waiting:
                raise RowError(f"no item has the `{key}` {shown(value)}")
            if not (sharing := waiting[value]):
                raise RowError(f"a reply too many for the `{key}` {shown(value)}")
            paired[sharing.pop(_asked(sharing, reply)).id] = reply
    problems.check()
    return paired


def _by_order(items: Sequence[Item], replies: Sequence[SavedReply]) -> dict[str, SavedReply]:
    if len(items) != len(replies):
        raise InputError(
            f"there are {len(replies):,} replies to {len(items):,} questions;"
            " replies with no `id` are matched by order, so there must be one for each"
        )
    problems = Problems()
    for item, reply in zip(items, replies, strict=True):
        with problems.at(reply.where):
            _asked([item], reply)
    problems.check()
    return {item.id: reply for item, reply in zip(items, replies, strict=True)}


def _asked(items: Sequence[Item], reply: SavedReply) -> int:
    """Which of `items` the reply answers. A prompt may add to the question, as with an instruction."""
    if reply.question in ("", items[0].question) or not (asked := _plain(reply.question)):
        return 0
    questions = enumerate(_plain(item.question) for item in items)
    fits = [(abs(len(own) - len(asked)), index) for index, own in questions if own in asked or asked in own]
    if not fits:
        raise RowError(f"answers {shown(reply.question)}, but the data asks {shown(items[0].question)}")
    return min(fits)[1]


@lru_cache(maxsize=4096)
def _plain(question: str) -> str:
    return re.sub(r"\W+", "", folded(question)).replace("imange", "image")  # a typo in POPE's first release
