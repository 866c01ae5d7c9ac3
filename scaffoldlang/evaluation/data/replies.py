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

_REPLY_COLUMNS = (
    "reply",
    "response",
    "prediction",
    "model_prediction",
    "output",
    "filtered_resps",
    "raw_response",
)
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
    split: str = ""
    """A file may hold the replies to several splits. Those to a split that the data lacks are left out."""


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
        yield SavedReply(text, row.keys, row.where, question, verdict, column, row.text("split", default=""))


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

    Replies are matched by an id column, by the image's name, or else by order. Among items that share
    that key, the image's path and the question decide. A reply that repeats its question must agree with
    the item on it.
    """
    if (keys := _pairing_keys(items, replies)) is None:
        return _by_order(items, replies)
    ours, theirs = keys
    sharing: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        sharing[item.keys.get(ours, item.id)].append(item)
    candidates = {value: _Candidates(group) for value, group in sharing.items()}
    wanted = {reply.split for reply in replies if reply.keys.get(theirs) in sharing}
    problems, paired = Problems(), {}
    ties: dict[str, tuple[SavedReply, Sequence[Item]]] = {}
    for reply in (reply for reply in replies if reply.split in wanted or not reply.split or not wanted):
        with problems.at(reply.where):
            if (value := reply.keys.get(theirs, "")) not in sharing:
                raise RowError(f"no item has the `{theirs}` {shown(value)}")
            fitting = candidates[value].fitting(reply)
            if (free := next((item for item in fitting if item.id not in paired), None)) is None:
                raise RowError(f"a reply too many for the `{theirs}` {shown(value)}")
            paired[free.id] = reply
            if len(fitting) > 1:
                ties.setdefault(fitting[0].id, (reply, fitting))
    problems.check()
    in_order = list(paired) == [item.id for item in items if item.id in paired]
    for reply, tied in ties.values():
        if not _interchangeable(tied) and not (in_order and all(item.id in paired for item in tied)):
            problems.add(
                reply.where,
                f"several questions share this reply's `{theirs}`, and replies are missing or in another"
                " order; give each reply its `id` or its `question`",
            )
    problems.check()
    return paired


def _pairing_keys(items: Sequence[Item], replies: Sequence[SavedReply]) -> tuple[str, str] | None:
    """The items' key and the replies' key that hold the same values. None if only the order is left."""
    named = list(replies[0].keys)
    if shared := [name for name in named if name in items[0].keys]:
        return shared[0], shared[0]
    if not (theirs := next((name for name in named if name in ("id", "question_id", "index")), None)):
        return None
    values = {reply.keys.get(theirs) for reply in replies}

    def matches(ours: str) -> int:
        return len(values.intersection(item.keys.get(ours, item.id) for item in items))

    return max([theirs, *items[0].keys], key=matches), theirs


class _Candidates:
    """Items that share the key by which replies name them."""

    def __init__(self, items: list[Item]) -> None:
        self._by_ending: dict[tuple[str, ...], list[Item]] = {(): items}
        self._by_question: dict[tuple[str, ...], dict[str, list[Item]]] = {}
        for item in items if len(items) > 1 else ():
            for ending in _endings(item.keys):
                self._by_ending.setdefault(ending, []).append(item)

    def fitting(self, reply: SavedReply) -> Sequence[Item]:
        """Those whose image's path ends most like the reply's, and of these the ones that it answers."""
        ending = next((ending for ending in _endings(reply.keys) if ending in self._by_ending), ())
        items = self._by_ending[ending]
        if not reply.question or (len(items) == 1 and reply.question == items[0].question):
            return items
        if ending not in self._by_question:
            self._by_question[ending] = defaultdict(list)
            for item in items:
                self._by_question[ending][_plain(item.question)].append(item)
        questions, asked = self._by_question[ending], _plain(reply.question)
        if not asked or asked in questions:
            return questions.get(asked, items)
        # A prompt may add to the question, as with an instruction.
        gaps = {own: abs(len(own) - len(asked)) for own in questions if own in asked or asked in own}
        if not gaps:
            raise RowError(f"answers {shown(reply.question)}, but the data asks {shown(items[0].question)}")
        least = min(gaps.values())
        return [item for own, gap in gaps.items() if gap == least for item in questions[own]]


def _endings(keys: Mapping[str, str]) -> list[tuple[str, ...]]:
    """The ways in which the image's path ends, the longest first."""
    parts = tuple(part for part in keys.get("image_path", "").split("/") if part not in ("", "."))
    return [parts[start:] for start in range(len(parts))]


def _interchangeable(items: Sequence[Item]) -> bool:
    return len({ascii((i.question, i.choices, i.truth, i.keys.get("image_path"))) for i in items}) == 1


def _by_order(items: Sequence[Item], replies: Sequence[SavedReply]) -> dict[str, SavedReply]:
    if len(items) != len(replies):
        raise InputError(
            f"there are {len(replies):,} replies to {len(items):,} questions;"
            " replies with no `id` are matched by order, so there must be one for each"
        )
    problems = Problems()
    for item, reply in zip(items, replies, strict=True):
        with problems.at(reply.where):
            _Candidates([item]).fitting(reply)
    problems.check()
    return {item.id: reply for item, reply in zip(items, replies, strict=True)}


@lru_cache(maxsize=4096)
def _plain(question: str) -> str:
    return re.sub(r"\W+", "", folded(question)).replace("imange", "image")  # a typo in POPE's first release
