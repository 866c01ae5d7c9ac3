"""One answer from those of a picture's tiles."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.result import Result
from scaffoldlang.compiler.tiles import Tile
from scaffoldlang.core.geometry import Box, tidy
from scaffoldlang.core.scene import Anchor

_SAME_BOX = 0.5
"""Two boxes are one object from this intersection over union, within what both tiles show."""


class Part(NamedTuple):
    result: Result
    tiles: tuple[Tile, ...]
    """Its tile of each picture. The whole picture has none."""


def combine(parts: Sequence[Part], answer: Answer, counts: bool) -> Result:
    """A tile with no readable answer abstains, unless what it shows could change the answer."""
    read = [part for part in parts if part.result.status == "ok"]
    unread = [part.result for part in parts if part.result.status not in ("ok", "not_found")]
    found_one = answer.type == "yes_no" and any(part.result.answer == "yes" for part in read)
    needs_all = counts or answer.type == "list" or (answer.type == "yes_no" and not found_one)
    if unread and (needs_all or not read):
        return replace(
            unread[0], detail=f"{len(unread)} of {len(parts)} parts give no answer: {unread[0].detail}"
        )
    if not read:
        return parts[0].result
    results = [part.result for part in read]
    if answer.type == "yes_no":
        return _any_yes(results)
    if counts:
        return replace(results[0], answer=sum(result.answer for result in results))
    if answer.type == "list":
        return _all_places(read) if answer.is_spatial else _all_entries(results)
    return _one_place(read) if answer.is_spatial else _one_value(read)


def answer_key(value: Any) -> Hashable:
    """What two answers share if they say the same."""
    if isinstance(value, dict):
        return tuple((label, answer_key(entry)) for label, entry in value.items())
    if isinstance(value, list):
        return tuple(map(answer_key, value))
    return " ".join(value.casefold().rstrip(".!").split()) if isinstance(value, str) else repr(value)


def _any_yes(results: Sequence[Result]) -> Result:
    """Yes if any part says so. Its probability is the highest that any part gives it."""
    best = max(results, key=lambda each: (each.answer == "yes", (each.probabilities or {}).get("yes", 0)))
    chances = [each.probabilities["yes"] for each in results if each.probabilities]
    if len(chances) < len(results):
        return replace(best, confidence=None, probabilities=None)
    probabilities = {"yes": max(chances), "no": 1 - max(chances)}
    return replace(best, confidence=probabilities[best.answer], probabilities=probabilities)


def _surest(parts: Sequence[Part]) -> Result | None:
    if any(part.result.confidence is None for part in parts):
        return None
    return max((part.result for part in parts), key=lambda result: result.confidence or 0)


def _one_value(parts: Sequence[Part]) -> Result:
    """The surest answer, or else the commonest among the tiles. The whole picture settles a tie."""
    if surest := _surest(parts):
        return surest
    votes = Counter(answer_key(part.result.answer) for part in parts if part.tiles).most_common(2)
    if votes and (len(votes) == 1 or votes[0][1] > votes[1][1] or parts[0].tiles):
        return next(part.result for part in parts if answer_key(part.result.answer) == votes[0][0])
    return parts[0].result


def _all_entries(results: Sequence[Result]) -> Result:
    """Each entry as often as any one tile gives it, since a name does not tell two objects apart."""
    entries, kept = [], Counter[Hashable]()
    for result in results:
        own = Counter[Hashable]()
        for entry in result.answer:
            own[key := answer_key(entry)] += 1
            if own[key] > kept[key]:
                entries.append(entry)
                kept[key] += 1
    return replace(next((result for result in results if result.answer), results[0]), answer=entries)


# Places.


class _Sighting(NamedTuple):
    """A point or a box that one tile gave."""

    part: int
    tile: Tile
    value: list[float]
    anchor: Anchor

    @property
    def box(self) -> Box:
        return Box(*self.value[:2], *self.value[-2:])

    @property
    def depth(self) -> float:
        """How far inside its tile's core it lies. Outside, this is negative."""
        (x, y), core = self.box.center, self.tile.core
        return min(x - core.x0, core.x1 - x, y - core.y0, core.y1 - y)


def _one_place(parts: Sequence[Part]) -> Result:
    """The surest tile's place; or else that nearest to the whole picture's, or that which most tiles give."""
    tiled = [part for part in parts if part.tiles]
    if not tiled:
        return parts[0].result
    groups = _objects(
        [
            _Sighting(at, tiles[result.matches[0].frame], result.answer, result.matches[0])
            for at, (result, tiles) in enumerate(tiled)
        ]
    )
    if surest := _surest(tiled):
        group = next(group for group in groups if any(tiled[each.part].result is surest for each in group))
    elif parts[0].tiles:
        group = max(groups, key=len)
    else:
        rough = parts[0].result.matches[0]
        aim = Box(*parts[0].result.answer[:2], *parts[0].result.answer[-2:]).center
        group = min(groups, key=lambda g: (g[0].anchor.frame != rough.frame, math.dist(g[0].box.center, aim)))
    result, value = surest or tiled[group[0].part].result, _value_of(group)
    return replace(result, answer=value, matches=tiled[group[0].part].result.matches)


def _all_places(parts: Sequence[Part]) -> Result:
    groups = _objects(
        [
            _Sighting(at, tiles[anchor.frame], value, anchor)
            for at, (result, tiles) in enumerate(parts)
            for value, anchor in zip(result.answer, result.matches, strict=True)
        ]
    )
    values = [_value_of(group) for group in groups]
    matches = tuple(
        group[0].anchor._replace(region=Box(*value)) if len(value) == 4 else group[0].anchor
        for group, value in zip(groups, values, strict=True)
    )
    return replace(parts[groups[0][0].part if groups else 0].result, answer=values, matches=matches)


def _value_of(group: Sequence[_Sighting]) -> list[float]:
    return tidy(Box.union(each.box for each in group)) if len(group[0].value) == 4 else group[0].value


def _objects(sightings: Sequence[_Sighting]) -> list[list[_Sighting]]:
    """The sightings of each object, the deepest in its tile first. The closest pairs are joined first."""
    by_part: dict[int, list[int]] = {}
    for at, each in enumerate(sightings):
        by_part.setdefault(each.part, []).append(at)
    pairs = [
        (gap, a, b)
        for first, second in combinations(by_part.values(), 2)
        for a in first
        for b in second
        if (gap := _gap(sightings[a], sightings[b])) is not None
    ]
    groups = {at: [at] for at in range(len(sightings))}
    for _, a, b in sorted(pairs):
        joined = groups[a] + groups[b]
        if len({sightings[at].part for at in joined}) == len(joined):  # a tile sees an object once
            groups.update(dict.fromkeys(joined, joined))
    distinct = (group for at, group in groups.items() if at == min(group))
    return [sorted((sightings[at] for at in group), key=lambda each: -each.depth) for group in distinct]


def _gap(a: _Sighting, b: _Sighting) -> float | None:
    """How unlike two sightings from different tiles are, if they can be of one object."""
    if a.anchor.frame != b.anchor.frame:
        return None
    if "marks" in (a.anchor.mark, b.anchor.mark):
        return 0 if a.anchor.label == b.anchor.label else None
    if not a.tile.window.grow(1, 1).overlaps(b.tile.window):
        return None
    shared = a.tile.window.clip(b.tile.window)
    if len(a.value) == 4:
        # Boxes that a tile's edge has cut are alike only within what both tiles show.
        strip = shared.grow(1, 1)
        first, second = (each.box.grow(1, 1).clip(strip) for each in (a, b))
        if not first.overlaps(second):
            return None
        both, *areas = (box.width * box.height for box in (first.clip(second), first, second))
        iou = both / (sum(areas) - both)
        return 1 - iou if iou >= _SAME_BOX else None
    distance = math.dist(a.value, b.value)
    if any(own.depth < 0 and other.tile.core.holds(own.box.center) for own, other in ((a, b), (b, a))):
        # It lies in the other tile's core, and may be the rim of something larger there.
        return distance if distance <= min(a.tile.core.width, a.tile.core.height) / 2 else None
    near = distance <= min(shared.width, shared.height) and any(shared.holds(e.box.center) for e in (a, b))
    return distance if near or a.anchor.region.overlaps(b.anchor.region) else None
