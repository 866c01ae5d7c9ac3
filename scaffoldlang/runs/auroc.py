"""How well an arm's probabilities of "yes" rank the items of a yes-or-no task, whatever its threshold.

With P the answers to items whose truth is yes, N the others, and s an answer's probability of "yes":

    AUROC = mean over p in P and n in N of ([s(p) > s(n)] + [s(p) = s(n)] / 2)

A scaffold that only makes a model say "yes" more often can change its accuracy, but not this.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scaffoldlang.evaluation.item import Response
from scaffoldlang.evaluation.statistics import Array, Interval, bootstrap_interval, resample_clusters
from scaffoldlang.runs.evaluator import Outcome

MOST_WITHOUT = 0.05
"""The share of an arm's readable answers that may lack a probability."""
_WORST, _BEST = 0, 1
_BELOW_ALL, _ABOVE_ALL = -1.0, 2.0


@dataclass(frozen=True)
class Auroc:
    value: float
    value_interval: Interval
    delta: float | None
    """`value` less the baseline's. This and the next are None for the baseline, or if that has no AUROC."""
    interval: Interval | None
    """Of `delta`."""


class Ranked(NamedTuple):
    """Where one answer stands on the scale from no to yes."""

    worst: float
    """Of the places that it could have, the one that is worst for its arm."""
    best: float
    readable: bool = False


class RankedItem(NamedTuple):
    cluster: str
    is_yes: bool
    answers: list[list[Ranked]]
    """By arm, then by repeat."""


def ranked_item(outcome: Outcome) -> RankedItem | None:
    """None unless the item asks for yes or no."""
    item = outcome.item
    if item.answer.type != "yes_no" or item.truth not in ("yes", "no"):
        return None
    is_yes = item.truth == "yes"
    answers = [[_ranked(each.response, is_yes) for each in repeats] for repeats in outcome.graded]
    return RankedItem(item.cluster, is_yes, answers)


def _ranked(response: Response, is_yes: bool) -> Ranked:
    """An answer with no probability is on its own side of one half, and a missing one could be anywhere.

    Any other failure is the arm's own, and ranks as the most wrong of all.
    """
    wrong, right = (_BELOW_ALL, _ABOVE_ALL) if is_yes else (_ABOVE_ALL, _BELOW_ALL)
    if not response.ok:
        return Ranked(wrong, right if response.status == "failed" else wrong)
    if (probability := (response.probabilities or {}).get("yes")) is not None:
        return Ranked(probability, probability, True)
    return Ranked(0.5, right, True) if (response.answer == "yes") == is_yes else Ranked(wrong, 0.5, True)


def aurocs(items: Sequence[RankedItem], seed: int) -> list[Auroc | None]:
    """Each arm's AUROC, and its effect against the first, on the same resamples of clusters.

    As with every metric, a value and an effect are the least that they could be, and intervals span all.
    """
    arms = [[each for item in items for each in item.answers[at]] for at in range(len(items[0].answers))]
    if len({item.is_yes for item in items}) < 2 or not any(map(_has_probabilities, arms)):
        return [None] * len(arms)
    repeats = len(items[0].answers[0])
    clusters = np.unique([item.cluster for item in items], return_inverse=True)[1].repeat(repeats)
    is_yes = np.repeat([item.is_yes for item in items], repeats)

    def ends(answers: list[Ranked]) -> tuple[_Sampled, _Sampled]:
        worst, best = [each.worst for each in answers], [each.best for each in answers]
        least = _sample(np.array(worst), is_yes, clusters, seed)
        return least, least if best == worst else _sample(np.array(best), is_yes, clusters, seed)

    sampled = [ends(answers) if _has_probabilities(answers) else None for answers in arms]
    return [own and _auroc(own, sampled[0] if at else None) for at, own in enumerate(sampled)]


def _has_probabilities(answers: Sequence[Ranked]) -> bool:
    lacking = [each.worst != each.best for each in answers if each.readable]
    return bool(lacking) and sum(lacking) <= MOST_WITHOUT * len(lacking)


class _Sampled(NamedTuple):
    value: float
    resampled: Array
    pulls: Array
    """How far each cluster pulls the value, on the scale of one cluster's own value."""

    def less(self, other: "_Sampled") -> "_Sampled":
        return _Sampled(self.value - other.value, self.resampled - other.resampled, self.pulls - other.pulls)


def _auroc(own: Sequence[_Sampled], baseline: Sequence[_Sampled] | None) -> Auroc:
    def spanned(ends: Sequence[_Sampled], bounds: Interval) -> Interval:
        lows, highs = zip(*(bootstrap_interval(*end, bounds) for end in ends), strict=True)
        return min(lows), max(highs)

    if not baseline:
        return Auroc(own[_WORST].value, spanned(own, (0, 1)), None, None)
    gaps = own[_WORST].less(baseline[_BEST]), own[_BEST].less(baseline[_WORST])
    return Auroc(own[_WORST].value, spanned(own, (0, 1)), gaps[_WORST].value, spanned(gaps, (-1, 1)))


def _sample(scores: Array, is_yes: NDArray[np.bool_], clusters: NDArray[np.intp], seed: int) -> _Sampled:
    """The pulls are sums of the placement values of DeLong et al. (1988), as in Obuchowski (1997)."""
    count = int(clusters.max()) + 1
    order = np.argsort(scores)
    yes, no = order[is_yes[order]], order[~is_yes[order]]
    below, up_to = _between(scores[no], scores[yes])
    beats = (below + up_to) / (2 * len(no))
    beaten = 1 - np.add(*_between(scores[yes], scores[no])) / (2 * len(yes))
    value = float(beats.mean())
    pulls = count * (
        np.bincount(clusters[yes], beats - value, count) / len(yes)
        + np.bincount(clusters[no], beaten - value, count) / len(no)
    )
    resampled, rng = [], np.random.default_rng([abs(seed), seed < 0])
    for weights in resample_clusters(count, len(scores), rng):
        of_yes, running = (
            weights[:, clusters[yes]],
            np.pad(weights[:, clusters[no]].cumsum(1), ((0, 0), (1, 0))),
        )
        wins = (of_yes * (running[:, below] + running[:, up_to])).sum(axis=1) / 2
        pairs = of_yes.sum(axis=1) * running[:, -1]
        resampled.append(wins[pairs > 0] / pairs[pairs > 0])  # a resample may hold only one truth
    return _Sampled(value, np.concatenate(resampled), pulls)


def _between(ordered: Array, scores: Array) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each score, how many of `ordered` are lower, and how many are not higher."""
    return ordered.searchsorted(scores, "left"), ordered.searchsorted(scores, "right")
