"""A search on disk. Its folder is the run folder of the held-out test, with the race in a folder inside."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from scaffoldlang.client.budget import Budget
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.files import write_whole
from scaffoldlang.evaluation.run.folder import ELSEWHERE, RunFolder, read_versioned
from scaffoldlang.evaluation.run.journal import Journal
from scaffoldlang.evaluation.run.manifest import UNLESS_SAME, Manifest

FORMAT = 1
"""Covers the terms, the rounds and the ledger."""
KIND = "scaffoldlang search"
BEST, RACE, TERMS = "best.scaf", "race", "search.json"


class Ledger(Budget):
    """A budget that holds over all starts of a search: each call is written down before it is made."""

    def __init__(self, journal: Journal[str, Any], limit: int) -> None:
        super().__init__(limit, journal.get("calls", 0))
        self._journal = journal

    def spend(self) -> None:
        super().spend()
        self._journal.append({"key": "calls", "value": self.spent})


class SearchFolder:
    def __init__(self, test: RunFolder, race: RunFolder, budget: int) -> None:
        self.test, self.race = test, race
        self.rounds = race.journal("rounds.jsonl")
        """What each finished round came to, by its number; and then the `finish`."""
        self.ledger = Ledger(race.journal("ledger.jsonl"), budget)

    @classmethod
    @contextmanager
    def open(
        cls, out: str | os.PathLike[str], manifest: Manifest, terms: dict[str, Any], same_functions: bool
    ) -> Iterator["SearchFolder"]:
        """Raises InputError if `out` holds anything but a search with this model and these `terms`."""
        with RunFolder.open(out, same_functions=same_functions) as test:
            if os.path.lexists(file := test.path / TERMS):
                _admit(test, manifest, read_versioned(file, KIND, FORMAT, dict, TERMS), terms)
            elif test.manifest or any(os.path.lexists(test.path / name) for name in (BEST, RACE)):
                what = "a run" if test.manifest else f"a {BEST} or a {RACE} folder, but no search"
                raise InputError(f"{test.path} holds {what}; {ELSEWHERE}")
            entry = {"kind": KIND, "format": FORMAT, **terms}
            write_whole(file, json.dumps(entry, indent=2).encode())
            with RunFolder.open(test.path / RACE) as race:
                race.save(manifest)
                yield cls(test, race, terms["budget"])


def _admit(test: RunFolder, manifest: Manifest, stored: dict[str, Any], terms: dict[str, Any]) -> None:
    """A search that got no reply, as with a mistyped server, gives way to any other."""
    with RunFolder.open(test.path / RACE, write=False) as race:
        begun = any(key in race for key in race.records)
        conflict = race.manifest and race.manifest.conflict(manifest, test.same_functions)
    for name, value in terms.items():
        if (old := stored.get(name)) == value:
            continue
        if name != "functions":
            differs = "differ" if name == "rivals" else "differs"
            conflict = f"its {name} {f'is {old}' if isinstance(value, int | float) else differs}"
        elif not test.same_functions:
            conflict = conflict or f"its judge or `score` is another function{UNLESS_SAME}"
    if conflict and (begun or test.manifest):
        raise InputError(f"{test.path} holds a different search: {conflict}; {ELSEWHERE}")
    if not (begun or test.manifest):
        for name in ("rounds.jsonl", "ledger.jsonl"):
            (test.path / RACE / name).unlink(missing_ok=True)
