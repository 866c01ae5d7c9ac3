"""A search: hold clusters out, race the variants on the rest, and test the winner once."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from scaffoldlang.client.budget import BudgetSpentError, CostLimitError
from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.progress import progress
from scaffoldlang.optimize.candidates import PLAIN, Candidates
from scaffoldlang.optimize.loop import Finish, SearchLoop
from scaffoldlang.optimize.results import SearchResults, search_results
from scaffoldlang.optimize.split import affordable, split
from scaffoldlang.optimize.store import SearchFolder, Terms
from scaffoldlang.runs.evaluator import Evaluator
from scaffoldlang.runs.experiment import Experiment, outcomes
from scaffoldlang.runs.plan import digest_of
from scaffoldlang.runs.results import GO_ON
from scaffoldlang.runs.sampling import shuffled


class Search:
    """`whole` is `plain` on all the data. Raises InputError if the budget or the data is too small."""

    def __init__(self, candidates: Candidates, whole: Experiment, budget: int, holdout: float) -> None:
        self._candidates, self._whole, rivals = candidates, whole, candidates.rivals
        clusters = whole.dataset.clusters
        self._clusters = [clusters[name] for name in shuffled(clusters, whole.settings.seed)]
        # An item of the test costs the winner's calls, and those of `plain`, the rivals and the judge.
        self._besides = 1 + sum(arm.calls for arm in rivals) + (2 + len(rivals)) * bool(whole.judge)
        prices = self._besides + 1, self._besides + candidates.most_calls
        self._split = split(list(map(len, self._clusters)), budget, prices, holdout)
        self._terms = Terms(
            space=str(candidates.space),
            space_name=candidates.space.space_name,
            rivals=[(arm.name, str(arm.specs[0])) for arm in rivals],
            data=whole.dataset.digest
            if len(whole.dataset) == len(whole.whole)
            else digest_of([whole.dataset.digest, self._clusters]),
            budget=budget,
            holdout=holdout,
        )
        if rivals:  # one that cannot be used must not be found out after the race
            self._test_of(whole, PLAIN, 1).plan()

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
            experiment.warn(0)
            with experiment.learning_state(folder.race):
                with progress(self._terms.budget - ledger.spent, "call") as advance:
                    evaluator.advance = lambda record: advance(len(record.turns))
                    finish = self._race(folder, experiment, evaluator, allow_missing)
                    test = self._test_of(experiment, finish["standings"][0][0], finish.get("overhead", 1))
                    test = replace(test, inherited=folder.test.manifest or folder.race.manifest)
                    evaluator = evaluator.into(folder.test)
                    remarks = self._test(folder, test, evaluator)
                results = test.conclude(evaluator, remarks)
            yield search_results(results, folder, self._candidates.space), evaluator, test

    def _race(
        self, folder: SearchFolder, whole: Experiment, evaluator: Evaluator, allow_missing: bool
    ) -> Finish:
        if "finish" not in folder.rounds:
            parts = self._split
            loop = SearchLoop(
                self._candidates, whole, self._clusters[parts.held :][: parts.raced], evaluator, allow_missing
            )
            folder.ledger.reserved = parts.test_calls
            try:
                folder.rounds["finish"] = loop.run(folder, parts.race_calls)
            except CostLimitError as error:
                raise ScaffoldError(f"the search stopped, since {error}; the same command goes on") from None
            folder.ledger.reserved = 0
        finish: Finish = folder.rounds["finish"]
        return finish

    def _test_of(self, whole: Experiment, winner: int, overhead: float) -> Experiment:
        """A winner that zooms may be tested on fewer of the held-out clusters than one that does not."""
        held, price = self._clusters[: self._split.held], self._besides + self._candidates.arm(winner).calls
        count = affordable(list(map(len, held)), price, math.floor(self._split.test_calls / overhead))
        dataset = whole.dataset.select(item for ids in held[:count] for item in ids)
        return replace(whole, arms=self._candidates.tested(winner), dataset=dataset)

    def _test(self, folder: SearchFolder, test: Experiment, evaluator: Evaluator) -> list[str]:
        """An ordinary run on the held-out items. Gives why it stopped, if it did."""
        if model := evaluator.model:  # a kill loses the calls in flight, and must not take most of the test
            model.concurrency = min(model.concurrency, -(-self._split.test_calls // 4))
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
