"""A search on disk. Its folder is the run folder of the held-out test, with the race in a folder inside."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel

from scaffoldlang.client.budget import Budget, BudgetSpentError
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.run_files import SEARCH
from scaffoldlang.runs.experiment import Experiment
from scaffoldlang.runs.journal import Journal
from scaffoldlang.runs.manifest import UNLESS_SAME, Manifest
from scaffoldlang.runs.store import ELSEWHERE, RunFolder, inside, read_versioned

FORMAT = 2
"""Covers the terms, the rounds and the ledger."""
KIND = "scaffoldlang search"
BEST, RACE, ROUNDS, LEDGER = "best.scaf", "race", "rounds.jsonl", "ledger.jsonl"


class Terms(BaseModel):
    """What a search is, besides the manifest of its race."""

    kind: str = KIND
    format: int = FORMAT
    space: str
    space_name: str
    rivals: list[tuple[str, str]]
    """Each one's name and text."""
    data: str
    """A digest."""
    budget: int
    holdout: float
    max_calls: int | None = None
    presets: bool = True
    proposer: dict[str, Any] | None = None
    """What tells that model from others."""
    rules: str = ""
    """A digest of what else steers the race: the presets' texts and the version of its rules.

    Format 1 has none. Its rounds hold only variants of the space, so any rules can go on from them.
    """


class Ledger(Budget):
    """A budget that holds over all starts of a search: each call is written down before it is made.

    A judge's reply that holds no verdict counts only against the start that paid for it, so that a search can
    go on once its judge is mended.
    """

    def __init__(self, journal: Journal[str, Any], limit: int) -> None:
        super().__init__(limit, journal.get("calls", 0))
        self._journal = journal
        self.reserved = 0
        """Calls that are kept for the held-out test."""
        self.wasted = 0
        """By this start."""
        self.forgives = True

    @property
    def total(self) -> int:
        return self.spent + int(self._journal.get("wasted", 0))

    def spend(self) -> None:
        assert self.limit
        if self.spent + max(self.reserved, self.wasted) >= self.limit:
            raise BudgetSpentError(f"the budget of {self.limit:,} calls is spent")
        self._journal["calls"] = self.spent = self.spent + 1

    def refund(self) -> None:
        self._journal["calls"] = self.spent = self.spent - 1

    def waste(self) -> None:
        if self.forgives:
            self._journal["wasted"] = self._journal.get("wasted", 0) + 1
            self.wasted += 1
            self.refund()


class SearchFolder:
    def __init__(self, test: RunFolder, race: RunFolder, terms: Terms) -> None:
        self.test, self.race, self.terms = test, race, terms
        self.rounds = race.journal(ROUNDS)
        """What each finished round came to, by its number; each reply of the proposer; and the `finish`."""
        self.ledger = Ledger(race.journal(LEDGER), terms.budget)

    @classmethod
    @contextmanager
    def open(
        cls, out: str | os.PathLike[str], experiment: Experiment, terms: Terms
    ) -> Iterator[tuple["SearchFolder", Experiment]]:
        """The folder, and the experiment as it goes on there.

        Raises InputError if `out` holds anything else.
        """
        with RunFolder.open(out) as test:
            is_search = os.path.lexists(test.path / SEARCH)
            if not is_search and (test.manifest or any(os.path.lexists(test.path / n) for n in (BEST, RACE))):
                what = "a run" if test.manifest else f"a {BEST} or a {RACE} folder, but no search"
                raise InputError(f"{test.path} holds {what}; {ELSEWHERE}")
            if not is_search:
                test.write(SEARCH, terms.model_dump_json(indent=2).encode())
            with RunFolder.open(inside(test.path, RACE)) as race:
                stored, experiment = _read_terms(test, race), experiment.admitted(race, "search")
                if not experiment.inherited:  # one that got no reply, as with a mistyped server, gives way
                    for name in (ROUNDS, LEDGER):
                        (race.path / name).unlink(missing_ok=True)
                elif conflict := _conflict(stored, terms) or _other_scoring(experiment.inherited, experiment):
                    report = ", or report that one with `scaffoldc rescore`" * bool(test.manifest)
                    raise InputError(f"{test.path} holds a different search: {conflict}; {ELSEWHERE}{report}")
                folder = cls(test, race, terms)
                if folder.rounds and "finish" not in folder.rounds and stored.rules not in ("", terms.rules):
                    raise InputError(
                        f"{test.path} holds a race that another release of scaffoldlang began, with other"
                        f" rules or presets, so it cannot go on; finish it with that release, or {ELSEWHERE}"
                    )
                test.write(SEARCH, terms.model_dump_json(indent=2).encode())
                race.save(experiment.stored)
                yield folder, experiment

    @classmethod
    @contextmanager
    def reopen(cls, test: RunFolder) -> Iterator["SearchFolder"]:
        """The search whose held-out test is in `test`, to be read."""
        with RunFolder.open(test.path / RACE, write=False) as race:
            yield cls(test, race, _read_terms(test, race))


def _read_terms(test: RunFolder, race: RunFolder) -> Terms:
    def read(entry: dict[str, Any]) -> Terms:
        # Format 1 kept the space's name only in its arms', and the marks in the rivals' texts.
        if entry["format"] == 1:
            names = (key.arm for key in race.records if key.arm not in ("plain", "cot"))
            entry["space_name"] = re.sub(r"\[.*| #2$", "", next(names, "spec"))
            entry["rivals"] = [(name, text.partition("// marks: ")[0]) for name, text in entry["rivals"]]
        return Terms.model_validate(entry)

    return read_versioned(test.path / SEARCH, KIND, FORMAT, read, SEARCH)


def _conflict(old: Terms, new: Terms) -> str | None:
    for name in ("budget", "holdout", "max_calls"):
        if getattr(old, name) != getattr(new, name):
            return f"its {name} is {getattr(old, name)}"
    changes = {"space": "its space differs", "rivals": "its rivals differ", "data": "its data differs"}
    changes |= {"presets": f"the presets {'race' if old.presets else 'do not race'}"}
    changes |= {"proposer": "its proposer differs"}
    return next((words for name, words in changes.items() if getattr(old, name) != getattr(new, name)), None)


def _other_scoring(old: Manifest, experiment: Experiment) -> str | None:
    """Unlike a run's, a race's scores are stored, since they decide its course."""
    new = experiment.manifest
    ours, theirs = (json.loads(each.task.model_dump_json(exclude={"judge"})) for each in (old, new))
    unrecorded = ("metric", "box_format") if old.version != new.version else ()
    judges = [each.task.judge and (each.task.judge.identity or "a function") for each in (old, new)]
    if judges[0] != judges[1] or any(ours[k] != theirs[k] and (ours[k] or k not in unrecorded) for k in ours):
        return "its scoring differs"
    if not experiment.settings.same_functions and any(
        old.changed_function(r, new) for r in ("judge", "score")
    ):
        return f"its judge or `score` is another function{UNLESS_SAME}"
    return None
