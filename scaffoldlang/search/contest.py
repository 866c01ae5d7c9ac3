"""The race on real items: round after round, each written down so that a later start goes on from it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, islice
from typing import Any, TypedDict

import numpy as np

from scaffoldlang.client.budget import BudgetSpentError
from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.dataset import Dataset
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.run.plan import Placement, Planner
from scaffoldlang.evaluation.run.results import reasons
from scaffoldlang.evaluation.run.sampling import by_picture
from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.evaluation.tasks.base import Counts, Task
from scaffoldlang.evaluation.tasks.judging import TRIES
from scaffoldlang.search.belief import Scores
from scaffoldlang.search.entrants import COT, PLAIN, Entrants
from scaffoldlang.search.folder import SearchFolder
from scaffoldlang.search.race import Pair, Race
from scaffoldlang.search.screen import SAMPLE, Screen
from scaffoldlang.search.track import Played, Track

_STEP = 1e-4


class Finish(TypedDict):
    """How a race ended, as the folder stores it."""

    standings: list[tuple[int, int]]
    """Each variant that raced, the winner first, and how many items it was asked."""
    dropped: list[tuple[str, Any, str]]
    rounds: int


class Contest:
    """`clusters` are those of `dataset` that may be raced on."""

    def __init__(self, entrants: Entrants, dataset: Dataset, clusters: Sequence[str], track: Track) -> None:
        self._entrants, self._dataset, self._track = entrants, dataset, track
        ids = dataset.clusters
        self._clusters = [ids[name] for name in clusters]
        self._plan: dict[str, Placement] = {}
        self._planner = Planner([entrants.arm(PLAIN)], track.seed, track.model.profile)

    def run(self, folder: SearchFolder, calls: int) -> Finish:
        """A round is charged what it would cost with an empty cache, so that the cache decides nothing."""
        entrants, track = self._entrants, self._track
        screen = Screen(entrants, self._sample(), track.seed, track.model.profile)

        def price(variant: int) -> int | None:
            return entrants.arm(variant).calls + TRIES * bool(track.judge) if screen.admits(variant) else None

        screen.admits(PLAIN), screen.admits(COT)  # a variant that equals one of these is the duplicate
        race = Race(entrants.lineup, list(map(len, self._clusters)), price, calls, track.seed, [PLAIN, COT])
        pairs: list[Pair] = []
        counts: list[Counts] = []
        judged: set[str] = set()
        turns = 0
        with suppress(BudgetSpentError):  # calls were lost, more than there were to spare
            for rounds in count():
                wanted = race.next_round(calls - turns - len(judged))
                _check_some_race(screen)
                if not wanted:
                    break
                if (key := str(rounds)) in folder.rounds:
                    track.advance(folder.rounds[key]["turns"])
                else:
                    folder.rounds.append({"key": key, "value": self._play(folder, wanted)})
                played: Played = folder.rounds[key]
                pairs, counts, turns = (
                    pairs + played["pairs"],
                    counts + played["counts"],
                    turns + played["turns"],
                )
                judged.update(played["judged"])
                if pairs:
                    variants, clusters = np.transpose(pairs)
                    race.learn(Scores(variants, clusters, worths(track.task, counts)))
        asked = Counter[int]()
        for variant, cluster in pairs:
            asked[variant] += len(self._clusters[cluster])
        return Finish(
            standings=[(variant, asked[variant]) for variant in race.standings() or [PLAIN]],
            dropped=[drop for _, drop in sorted(screen.drops.items()) if drop],
            rounds=rounds,
        )

    def _play(self, folder: SearchFolder, pairs: Sequence[Pair]) -> Played:
        number_of = {item: cluster for _, cluster in pairs for item in self._clusters[cluster]}
        clusters: dict[int, list[Item]] = {cluster: [] for cluster in number_of.values()}
        for item in self._readable(number_of):
            clusters[number_of[item.id]].append(item)
        arms = {variant: self._entrants.arm(variant) for variant, _ in pairs}
        return self._track.play(folder.race, arms, clusters, self._plan, pairs)

    def _readable(self, ids: Mapping[str, object]) -> Iterator[Item]:
        """Each variant enlarges a small picture as far as it needs, as it would when used alone."""
        for item in by_picture(self._dataset.select(ids)):
            if item.id not in self._plan:
                self._plan[item.id] = self._planner.place(item)
            if not self._plan[item.id].problem:
                yield item

    def _sample(self) -> list[Item]:
        order = {ids[0]: at for at, ids in enumerate(islice(self._clusters, 4 * SAMPLE))}
        if not (sample := sorted(self._readable(order), key=lambda item: order[item.id])):
            problems = {item: placement.problem for item, placement in self._plan.items()}
            raise InputError("\n".join(["no item can be read:", *reasons(problems)]))
        return sample[:SAMPLE]


def _check_some_race(screen: Screen) -> None:
    tried = [drop for number, drop in screen.drops.items() if number > COT]
    if tried and all(drop and drop.cause != "duplicate" for drop in tried):
        why = reasons({drop.name: drop.detail for drop in tried if drop})
        raise InputError("\n".join(["no variant of the space can be used on this data:", *why]))


def worths(task: Task, counts: Sequence[Counts]) -> Array:
    """How far each of `counts` would raise the headline metric, which need not be a mean: F1 is not."""
    columns = {key: np.array([each.get(key, 0.0) for each in counts]) for key in set().union(*counts)}
    ahead, behind = (
        task.metrics({key: column.mean() + step * column for key, column in columns.items()})[task.headline]
        for step in (_STEP, -_STEP)
    )
    return np.round(np.subtract(ahead, behind) / (2 * _STEP), 8) * (1 if task.higher_is_better else -1)
