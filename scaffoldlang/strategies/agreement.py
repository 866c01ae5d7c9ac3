"""One answer from several: values by majority, and places by where they overlap in the source."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from statistics import median, median_low
from typing import Any, NamedTuple

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.combine import answer_key
from scaffoldlang.compiler.result import Result
from scaffoldlang.core.geometry import Box, Size, tidy
from scaffoldlang.core.scene import Anchor

NEAR = 0.03
"""A point given in numbers stands for a square that reaches this share of the picture's longer side."""
SAME_BOX = 0.5
"""Two boxes agree from this intersection over union."""
_MOST_PLACES = 100


def agree(results: Sequence[Result], answer: Answer, sizes: Sequence[Size]) -> Result:
    """What `results`, all of them `ok`, come to. It carries the reply of one that backs it.

    `sizes` are those of the source pictures. A tie goes to the most central answer, and then to the earliest.
    """
    needed = len(results) // 2 + 1
    if answer.is_spatial:
        places = [
            place for voter, each in enumerate(results) for place in _places(voter, each, answer, sizes)
        ]
        groups = _groups(places, boxes="box" in (answer.type, answer.of if answer.type == "list" else ""))
        value: object
        if answer.type == "list":
            agreed = [group for group in groups if len(group[1]) >= needed]
            value, backers = [each[0] for each in agreed], [place for each in agreed for place in each[1]]
        else:
            value, backers = next(groups)
        matches = tuple(anchor for place in backers for anchor in place.anchors)
        first = min((place.voter for place in backers), default=0)
        return replace(results[first], answer=value, matches=matches)

    values = [each.answer for each in results]
    if answer.type == "integer":  # partitions differ in their labels, but count the same things
        values = [sum(value.values()) if isinstance(value, dict) else value for value in values]
    votes = Counter(keys := list(map(answer_key, values)))
    most = max(votes.values())
    tied = [at for at, key in enumerate(keys) if votes[key] == most]
    if answer.type == "list" and most < needed:
        return replace(results[tied[0]], answer=_common_entries(values), matches=())
    if all(isinstance(value, int) for value in values):
        tied.sort(key=lambda at: abs(values[at] - median(values)))
    return results[tied[0]]


def _common_entries(lists: Sequence[Any]) -> list[Any]:
    """Each entry as often as a majority gives it. Labels differ between partitions, so they are dropped."""
    flat = [[e for part in each.values() for e in part] if isinstance(each, dict) else each for each in lists]
    counts, seen, common = [Counter(map(answer_key, each)) for each in flat], Counter[Hashable](), []
    for entry in (entry for each in flat for entry in each):
        seen[key := answer_key(entry)] += 1
        if seen[key] <= median_low(count[key] for count in counts):
            common.append(entry)
    return common


class _Place(NamedTuple):
    voter: int
    value: list[float]
    region: Box
    """Where the voter says that the target is."""
    frame: int
    anchors: tuple[Anchor, ...]


def _places(voter: int, result: Result, answer: Answer, sizes: Sequence[Size]) -> Iterator[_Place]:
    named = [(result.answer, result.matches)]
    if answer.type == "list":
        named = [(value, (anchor,)) for value, anchor in zip(result.answer, result.matches, strict=True)]
    for value, anchors in named[:_MOST_PLACES]:
        region, frame = anchors[0].region, anchors[0].frame
        if len(value) == 4:
            region = Box(*value)
        elif len(anchors) > 1 or not (region.width and region.height):
            region = Box(*value, *value).grow(reach := NEAR * max(sizes[frame]), reach)
        yield _Place(voter, value, region, frame, anchors)


def _groups(places: list[_Place], boxes: bool) -> Iterator[tuple[list[float], list[_Place]]]:
    """Places that agree, one at most from each voter, and what they agree on; the largest group first."""
    while places:
        candidates = (_like(place, places) if boxes else _meeting(place, places) for place in places)
        group = min(candidates, key=lambda group: (-len(group), _remoteness(group, places)))
        yield _median_box(group) if boxes else _meeting_point(group), group
        places = [place for place in places if not any(place is member for member in group)]


def _like(place: _Place, places: Sequence[_Place]) -> list[_Place]:
    return _one_each(place, [other for other in places if _overlap(place, other) >= SAME_BOX])


def _meeting(place: _Place, places: Sequence[_Place]) -> list[_Place]:
    """The most regions that have a spot of this one in common. Such a spot is a corner of their overlap."""
    near = [other for other in places if _overlap(place, other)]
    own, best = place.region, [place]
    xs, ys = ({max(own[axis], other.region[axis]) for other in near} for axis in (0, 1))
    for x, y in product(sorted(xs), sorted(ys)):
        holding = [p for p in near if p.region.x0 <= x < p.region.x1 and p.region.y0 <= y < p.region.y1]
        best = max(best, _one_each(place, holding), key=len)
    return best


def _one_each(place: _Place, others: Sequence[_Place]) -> list[_Place]:
    by_voter = {other.voter: other for other in reversed(others)} | {place.voter: place}
    return [by_voter[voter] for voter in sorted(by_voter)]


def _overlap(a: _Place, b: _Place) -> float:
    """Intersection over union."""
    if a.frame != b.frame or not a.region.overlaps(b.region):
        return 0
    shared, first, second = (box.width * box.height for box in (a.region.clip(b.region), a.region, b.region))
    return shared / (first + second - shared)


def _remoteness(group: Sequence[_Place], places: Sequence[_Place]) -> float:
    x, y = Box.union(place.region for place in group).center
    return round(sum(math.dist((x, y), place.region.center) for place in places), 3)


def _median_box(group: Sequence[_Place]) -> list[float]:
    return tidy([median(edges) for edges in zip(*(place.value for place in group), strict=True)])


def _meeting_point(group: Sequence[_Place]) -> list[float]:
    """The middle of what all the regions cover; or a voter's own point, if the others add nothing to it."""
    shared = reduce(Box.clip, (place.region for place in group))
    return next((place.value for place in group if place.region == shared), tidy(shared.center))
