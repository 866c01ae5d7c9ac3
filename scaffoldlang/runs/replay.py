"""Taking a stored conversation through its replies again, with no call.

A run may grow only if this release would send what its folder holds: otherwise one table would mix replies to
different requests.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from scaffoldlang.compiler.conversation import Conversation
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Reply, ReplyStatus
from scaffoldlang.core.progress import progress
from scaffoldlang.core.version import __version__
from scaffoldlang.evaluation.item import Item
from scaffoldlang.runs.arm import Arm, Conditions
from scaffoldlang.runs.executors.local import SharedPictures
from scaffoldlang.runs.plan import Placement
from scaffoldlang.runs.record import FIRST_RELEASE, Record, RecordKey, describe
from scaffoldlang.runs.store import ELSEWHERE, RunFolder

_SAMPLED = 2
"""Of each arm's records from this very release, so many are checked: a plug-in may have changed."""


def replay(out: Conversation, record: Record) -> Iterator[Conversation]:
    """The conversation before each of the record's turns and, if it gets that far, after the last."""
    yield out
    for at, turn in enumerate(record.turns, 1):
        ending = (
            record.status if at == len(record.turns) and record.status in ("refused", "truncated") else "ok"
        )
        if out.done:
            return
        status = _status(turn.get("status", ending))
        yield (out := out.next(Reply(turn["reply"], status, probabilities=turn.get("probabilities"))))


def sends_the_same(arm: Arm, replayed: Sequence[Conversation], record: Record) -> bool:
    """Whether the `replay` of `record` makes the requests that it holds replies to."""
    return (
        len(replayed) > len(record.turns)
        and not _is_redrawn(arm, record)
        and all(
            turn.get(name, now) == now
            for out, turn in zip(replayed, record.turns, strict=False)
            for name, now in describe(out.request).items()
        )
    )


def _is_redrawn(arm: Arm, record: Record) -> bool:
    """The first release kept no digest of its pixels. Only those of a `marks` block have changed since."""
    return record.version == FIRST_RELEASE and arm.labels_regions


def check_growth(
    folder: RunFolder,
    arms: Mapping[str, Arm],
    placed: Callable[[Collection[str]], Iterable[tuple[Item, Placement]]],
    conditions: Conditions,
) -> None:
    """Raises InputError unless these arms still make the requests that the folder has replies to.

    `placed` gives the items with some ids. Replies that another release read are read again, as new ones are.
    """
    checked: dict[str, list[RecordKey]] = {}
    sampled = Counter[str]()
    for key in folder.records:
        if key.arm in arms and (record := folder.records[key]).is_answer:
            if _is_redrawn(arms[key.arm], record):
                raise _cannot_grow(folder, record, "draws other labels on its regions")
            sampled[key.arm] += record.version == __version__
            if record.version != __version__ or sampled[key.arm] <= _SAMPLED:
                checked.setdefault(key.item, []).append(key)
    reread = []
    with progress(len(checked), "item") as advance:
        for item, placement in placed(checked) if checked else ():
            pictures = SharedPictures(item.images)
            for key in (key for key in checked[item.id] if key.input == placement.input):
                record = folder.records[key]
                if key.arm in placement.undrawable:
                    raise _cannot_grow(folder, record, f"cannot draw item `{item.id}`")
                turns = list(
                    replay(arms[key.arm].start(item, pictures.read(), conditions, placement.enlarge), record)
                )
                if not (sends_the_same(arms[key.arm], turns, record) and turns[-1].done):
                    raise _cannot_grow(
                        folder, record, f"sends another prompt or picture for item `{item.id}`"
                    )
                if record.version != __version__:
                    reread.append(
                        replace(Record.of(key, turns[-1]), usage=record.usage, seconds=record.seconds)
                    )
            advance(1)
    for record in reread if folder.writable else ():
        folder.records[record.key] = record


def _cannot_grow(folder: RunFolder, record: Record, why: str) -> InputError:
    return InputError(
        f"{folder.path} cannot grow: its replies are from scaffoldlang {record.version}, and the arm"
        f" `{record.arm}` now {why}. `scaffoldc rescore` still reports what it holds; to ask"
        f" more, {ELSEWHERE}"
    )


def _status(word: str) -> ReplyStatus:
    return "refused" if word == "refused" else "truncated" if word == "truncated" else "ok"
