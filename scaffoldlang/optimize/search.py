"""A search: hold clusters out, race the variants on the rest, and test the winner once."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from scaffoldlang.client.budget import BudgetSpentError, CostLimitError
from scaffoldlang.client.client import Client
from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.progress import progress
from scaffoldlang.optimize.candidates import PLAIN, Candidates
from scaffoldlang.optimize.course import Finish, guest_of
from scaffoldlang.optimize.loop import SearchLoop
from scaffoldlang.optimize.proposer import Proposer
from scaffoldlang.optimize.results import SearchResults, search_results
from scaffoldlang.optimize.split import Split, affordable, most_calls_within, split
from scaffoldlang.optimize.store import Ledger, SearchFolder, Terms
from scaffoldlang.runs.evaluator import Evaluator
from scaffoldlang.runs.experiment import Experiment, outcomes
from scaffoldlang.runs.plan import digest_of
from scaffoldlang.runs.results import GO_ON, Spent
from scaffoldlang.runs.sampling import shuffled
from scaffoldlang.runs.settings import NamedModel

_RULES = 2
"""Raised whenever the same replies would give another race."""


class Search:
    """`whole` is `plain` on all the data. Raises InputError if the budget or the data is too small."""

    def __init__(
        self,
        candidates: Candidates,
        whole: Experiment,
        budget: int,
        holdout: float,
        max_calls: int | None = None,
        presets: bool = True,
        proposer: NamedModel | None = None,
    ) -> None:
        self._candidates, self._whole, self._proposer, rivals = candidates, whole, proposer, candidates.rivals
        clusters, settings = whole.dataset.clusters, whole.settings
        self._clusters = [clusters[name] for name in shuffled(clusters, settings.seed)]
        self._sizes, self._budget, self._holdout = list(map(len, self._clusters)), budget, holdout
        self._most_calls = min(max_calls or budget, most_calls_within(self._sizes, budget))
        self._dearest = min(max_calls or candidates.most_calls, self._most_calls)
        """The calls for an item that the test is planned for, and that a preset or a proposal may make."""
        if presets:
            item = next(iter(whole.dataset))
            has_regions = any(each is not None for each in (item.marks, settings.marks, settings.regions))
            candidates.invite_presets(item, has_regions, max_calls or candidates.most_calls)
        # An item of the test costs the winner's calls, and those of `plain`, the rivals and the judge.
        self._besides = 1 + sum(arm.calls for arm in rivals) + (2 + len(rivals)) * bool(whole.judge)
        self._split = self._shares(self._dearest)
        self._terms = Terms(
            space=str(candidates.space),
            space_name=candidates.space.space_name,
            rivals=[(arm.name, str(arm.specs[0])) for arm in rivals],
            data=whole.dataset.digest
            if len(whole.dataset) == len(whole.whole)
            else digest_of([whole.dataset.digest, self._clusters]),
            budget=budget,
            holdout=holdout,
            max_calls=max_calls,
            presets=presets,
            proposer=(proposer.entry(None).identity or {"model": "a function"}) if proposer else None,
            rules=digest_of([_RULES, *(str(candidates.spec(number)) for number in candidates.seeded)]),
        )
        if rivals:  # one that cannot be used must not be found out after the race
            self._test_of(whole, Finish(standings=[(PLAIN, 0)], dropped=[], rounds=0)).plan()

    @contextmanager
    def run(
        self, out: str | os.PathLike[str], allow_missing: bool
    ) -> Iterator[tuple[SearchResults, Evaluator, Experiment]]:
        """Gives the results, with the evaluator and the experiment of the test, while `out` is open."""
        with (
            self._whole.placed() as placed,
            SearchFolder.open(out, placed, self._terms) as (folder, experiment),
        ):
            evaluator, ledger = experiment.evaluator(folder.race, folder.ledger), folder.ledger
            ledger.forgives = not allow_missing
            proposing = self._proposing(ledger)
            experiment.warn(0)
            with experiment.learning_state(folder.race):
                with progress(self._terms.budget - ledger.spent, "call") as advance:
                    evaluator.advance = lambda record: advance(len(record.turns))
                    finish = self._race(folder, experiment, evaluator, allow_missing, proposing)
                    test = self._test_of(experiment, finish, [item.id for item, _ in folder.test.items()])
                    test = replace(test, inherited=folder.test.manifest or folder.race.manifest)
                    evaluator = evaluator.into(folder.test)
                    remarks = self._test(folder, test, evaluator)
                results = test.conclude(evaluator, remarks)
            results = replace(results, spent=Spent.total([results.spent, Spent.of(proposing, None)]))
            yield search_results(results, folder, self._candidates.space), evaluator, test

    def _proposing(self, ledger: Ledger) -> Client | None:
        if not self._proposer:
            return None
        settings = self._whole.settings
        return Client(
            self._proposer.backend, cache=settings.cache, budget=ledger, cost_limit=settings.cost_limit
        )

    def _shares(self, calls: int) -> Split:
        """For a winner that makes so many calls for an item."""
        prices = self._besides + 1, self._besides + min(calls, self._dearest)
        return split(self._sizes, self._budget, prices, self._holdout)

    def _race(
        self,
        folder: SearchFolder,
        whole: Experiment,
        evaluator: Evaluator,
        allow_missing: bool,
        proposing: Client | None,
    ) -> Finish:
        if "finish" not in folder.rounds:
            clusters = self._clusters[self._split.held :][: self._shares(1).raced]
            proposer = Proposer(proposing, whole.settings.seed, self._dearest) if proposing else None
            loop = SearchLoop(
                self._candidates,
                whole,
                clusters,
                evaluator,
                folder,
                self._most_calls,
                allow_missing,
                proposer,
            )
            try:
                folder.rounds["finish"] = loop.run(self._shares)
            except CostLimitError as error:
                raise ScaffoldError(f"the search stopped, since {error}; the same command goes on") from None
            folder.ledger.reserved = 0
        finish: Finish = folder.rounds["finish"]
        return finish

    def _test_of(self, whole: Experiment, finish: Finish, begun: Sequence[str] = ()) -> Experiment:
        """A dear winner may be tested on fewer of the held-out clusters than a cheap one.

        A test that has `begun` keeps its items. The fallback costs nothing: its requests are the others'.
        """
        number = finish["standings"][0][0]
        winner = guest_of(finish, number) or self._candidates.arm(number)
        held, price = (
            self._clusters[: self._split.held],
            self._besides + finish.get("calls", [winner.calls])[0],
        )
        calls = math.floor(finish.get("test_calls", self._split.test_calls) / finish.get("overhead", 1))
        ids = begun or [
            item for ids in held[: affordable(self._sizes[: len(held)], price, calls)] for item in ids
        ]
        arms = self._candidates.tested(winner, finish.get("threshold"))
        return replace(whole, arms=arms, dataset=whole.dataset.select(ids))

    def _test(self, folder: SearchFolder, test: Experiment, evaluator: Evaluator) -> list[str]:
        """An ordinary run on the held-out items. Gives why it stopped, if it did."""
        if model := evaluator.model:  # a kill loses the calls in flight, and must not take most of the test
            model.concurrency = min(model.concurrency, -(-self._shares(1).test_calls // 4))
        plan = test.plan(folder.test)
        test.lacking(evaluator, plan)
        try:
            test.ask(evaluator, plan)
        except CostLimitError as error:
            return [f"stopped, since {error}"]
        except BudgetSpentError:
            if folder.ledger.wasted:
                return [f"the judge's second tries used up the budget; {GO_ON}"]
            asked = [each.item.id for each in outcomes(evaluator, test.stored) if not each.unfinished]
            if asked:
                replace(test, dataset=test.dataset.select(asked)).plan(folder.test)
            folder.rounds["cut_short"] = True
        return []
