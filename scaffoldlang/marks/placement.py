"""Choosing where the label of each region goes: by its region, on no content, and in no other region.

Every label has a lattice of candidate places along and inside its region's border. Each candidate gets a
cost, and the labels take their cheapest free candidates in turn. A label that is left with a poor place may
then take a better one from a neighbour who can move cheaply.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scaffoldlang.core.geometry import Box, Size
from scaffoldlang.core.lazy import lazy
from scaffoldlang.marks.content import ContentMap, Ints
from scaffoldlang.marks.ink import Backdrop
from scaffoldlang.marks.labels import Site
from scaffoldlang.marks.regions import Region, as_rows
from scaffoldlang.marks.surface import Surface

Costs = NDArray[np.float32]

# Costs are in units of a label that lies wholly on content; a line of text is about 0.4.
_ASTRAY = 2.0
"""For a label whose centre is in another region."""
_INTRUDING = 0.012
"""For each of its corners that is."""
_ADJOINING = 0.004
"""For each that is next to another region, which the label might then be taken to belong to."""
_COVERING = 0.5
"""For a label that covers its whole region, such as an empty checkbox. It falls steeply with the share."""
_DETACHED = 0.15
"""For a label that does not touch its region, and so needs a leader line."""
_POOR = 0.04
"""A label whose place costs this much more than its best tries to make a neighbour move."""
_MAX_DISPLACED = 200
_UNUSABLE = 100.0

# The candidates along either axis: the share of the region's side at which the label stands, the share of the
# label's side that lies before that place, and the share that lies outside the region.
_AT = np.array([0, 0, 0, 0, 0, 0.25, 0.5, 0.75, 1, 1, 1, 1, 1])
_BEFORE = np.array([1, 0.72, 0.42, 0.2, 0, 0.25, 0.5, 0.75, 1, 0.8, 0.58, 0.28, 0])
_OVERHANG = abs(_BEFORE - _AT)
# Where nothing is hidden anyway, labels keep to one style: on the top left corner, like a tab.
_TASTE_X = np.array([3, 5, 5, 4, 0, 5, 4, 5, 2, 5, 6, 6, 4]) / 1000
_TASTE_Y = np.array([0, 3, 4, 4, 2, 5, 4, 5, 3, 5, 6, 6, 5]) / 1000
_TASTE = (_TASTE_Y[:, None] + _TASTE_X + _DETACHED * np.outer(_OVERHANG, _OVERHANG) ** 1.5).astype(np.float32)
"""A label that hangs over both ways sits on a corner, and is only loosely tied to its region."""
_REACH = 6
"""How many label heights from its region a label looks when no place beside it is any good."""


class LabelToPlace(NamedTuple):
    """One label to be placed."""

    site: Site
    region: Region
    target: Box
    """What it should touch: its region's box as outlined, or the dot of a point."""
    width: int
    centred: bool
    """It stands on its site's point, whatever that hides."""


def has_room(surface: Surface, count: int, size: Size) -> bool:
    """Whether `count` labels of at most `size` are sure to fit, in whatever order they are placed.

    Cut the picture into slots of that size. A label spoils at most four, so one stays free for the last.
    """
    width, height = size
    x0, y0, x1, y1 = surface.view.pixels()
    spoilt = sum((box.width // width + 2) * (box.height // height + 2) for box in surface.occupancy.boxes)
    return ((x1 - x0) // width) * ((y1 - y0) // height) > 4 * (count - 1) + spoilt


class Placer:
    """Places labels of one height on one picture, for which `has_room` holds."""

    def __init__(
        self, surface: Surface, backdrop: Backdrop, requests: Sequence[LabelToPlace], height: int, trim: bool
    ) -> None:
        """With `trim`, a small label may lose its top and bottom row of pixels, if they hide something."""
        self._surface, self._backdrop, self._requests = surface, backdrop, requests
        self._step = 1 if height < 18 else height // 9
        self._trimmed = trim and self._step == 1
        self._height = height - 2 * self._trimmed
        self._widths = np.array([request.width for request in requests])
        self._regions = as_rows([request.site.region for request in requests])
        self._targets = as_rows([request.target for request in requests]).round().astype(np.intp)
        areas = [request.region.area for request in requests]
        self._by_area: list[int] = np.argsort(areas, kind="stable").tolist()
        self._boxes: dict[int, Box] = {}
        # Which label lies on each pixel: 0 for none, its index + 1, or -1 for one of another mark.
        self._taken = np.zeros(surface.size[::-1], np.int16)
        for x0, y0, x1, y1 in map(Box.pixels, surface.occupancy.boxes):
            self._taken[y0:y1, x0:x1] = -1

    def place(self) -> list[Box]:
        """The box of each label, in the order of the requests."""
        for at in self._by_area:
            if self._requests[at].centred:
                self._take(at, self._nearest_to_point(at))
        if beside := [at for at in self._by_area if at not in self._boxes]:
            self._place_beside(beside)
        if self._trimmed:
            self._pad(beside)
        return [self._boxes[at] for at in range(len(self._requests))]

    def _pad(self, beside: list[int]) -> None:
        """Gives each label back its top and its bottom row, unless another label or content lies there."""
        clear = np.ones((len(self._requests), 2), bool)
        if beside:
            xs, ys = as_rows([self._boxes[at] for at in beside]).astype(np.intp).T[:2, :, None]
            shares = self._content.share(xs, (ys + np.arange(-1, 2)).clip(0), self._widths[beside])[..., 0]
            clear[beside] = shares[:, ::2] <= shares[:, 1:2]
        _, top, _, bottom = self._surface.view.pixels()
        for at, (above, below) in enumerate(clear.tolist()):
            x0, y0, x1, y1 = self._boxes[at]
            above = above and y0 > top and self._is_free(Box(x0, y0 - 1, x1, y0))
            below = below and y1 < bottom and self._is_free(Box(x0, y1, x1, y1 + 1))
            self._take(at, Box(x0, y0 - above, x1, y1 + below))

    def _place_beside(self, order: list[int]) -> None:
        xs, ys, costs = self._candidates()
        cheapest, least = costs.argmin(axis=1).tolist(), costs.min(axis=1).tolist()
        paid: dict[int, float] = {}

        def box_of(at: int, candidate: int) -> Box:
            row, col = divmod(candidate, len(_AT))
            return self._box(at, xs[at][col], ys[at][row])

        def options(at: int, below: float) -> Iterator[tuple[float, Box]]:
            if least[at] < below:
                yield least[at], box_of(at, cheapest[at])
            for candidate in costs[at].argsort(kind="stable")[1:].tolist():
                if (cost := costs.item(at, candidate)) >= below:
                    return
                yield cost, box_of(at, candidate)

        def best_free(at: int, below: float) -> tuple[float, Box] | None:
            return next((option for option in options(at, below) if self._is_free(option[1])), None)

        def displace(at: int) -> None:
            """Takes a better place from the one label that holds it, if the two gain on the whole."""
            own, tried = self._release(at), {0, -1}
            for cost, box in options(at, paid[at] - _POOR / 2):
                holders = set(np.unique(self._under(box)).tolist()) - {0}
                if not holders:
                    paid[at] = cost
                    return self._take(at, box)
                if len(holders) > 1 or holders <= tried or (other := min(holders) - 1) not in paid:
                    continue
                tried |= holders
                theirs = self._release(other)
                self._take(at, box)
                if moved := best_free(other, paid[other] + paid[at] - cost - _POOR / 2):
                    paid[at], paid[other] = cost, moved[0]
                    return self._take(other, moved[1])
                self._release(at)
                self._take(other, theirs)
            return self._take(at, own)

        for at in order:
            paid[at], box = best_free(at, _ASTRAY) or self._further_off(at)
            self._take(at, box)
        for at, strays in self._astray(order, xs, ys):
            costs[at] += _ASTRAY * strays
            cheapest[at], least[at] = int(costs[at].argmin()), float(costs[at].min())
            own = self._release(at)
            paid[at], box = best_free(at, _ASTRAY) or (paid[at], own)
            self._take(at, box)
        for at in [at for at in order if paid[at] > least[at] + _POOR][:_MAX_DISPLACED]:
            displace(at)

    # Costs.

    def _candidates(self) -> tuple[list[list[int]], list[list[int]], Costs]:
        """For each label, the x and the y of its candidates, and their costs row by row."""
        x0, y0, x1, y1 = self._targets.T[..., None]
        widths, (left, top, right, bottom) = self._widths[:, None], self._surface.view.pixels()
        xs = np.rint(x0 + (x1 - x0) * _AT - widths * _BEFORE).astype(np.intp)
        ys = np.rint(y0 + (y1 - y0) * _AT - self._height * _BEFORE).astype(np.intp)
        taste = np.repeat(_TASTE[None], len(xs), axis=0)
        for at, request in enumerate(self._requests):
            if request.region.is_shaped:
                # The middle candidate of a polygon or a mask is its deepest point, and its favourite.
                middle, (x, y) = len(_AT) // 2, request.site.point
                xs[at, middle], ys[at, middle] = round(x - request.width / 2), round(y - self._height / 2)
                taste[at] += _DETACHED * ~self._touches(at, xs[at], ys[at]) + 2 * _ADJOINING
                taste[at, middle, middle] = 0
            elif request.region.is_point:
                taste[at, 1:-1, 1:-1] = _UNUSABLE  # they would cover the dot
        xs, ys = xs.clip(left, right - widths), ys.clip(top, bottom - self._height)
        across = (np.minimum(xs + widths, x1) - np.maximum(xs, x0)).clip(0) / np.maximum(1, x1 - x0)
        down = (np.minimum(ys + self._height, y1) - np.maximum(ys, y0)).clip(0) / np.maximum(1, y1 - y0)
        taste += (_COVERING * down**3).astype(np.float32)[:, :, None] * (across**3).astype(np.float32)[
            :, None
        ]
        costs = taste + self._costs(np.arange(len(xs)), xs, ys)
        return xs.tolist(), ys.tolist(), costs.reshape(len(xs), -1)

    def _costs(self, which: Ints, xs: Ints, ys: Ints) -> Costs:
        """What each candidate hides, and how far it lies in other regions, in the shape (labels, ys, xs)."""
        widths, height = self._widths[which, None], self._height
        costs = self._content.share(xs, ys, widths[:, 0])
        owners, foreign, stride = self._owners.ravel(), self._foreign.ravel(), self._owners.shape[1]
        own = (which * self._foreign.shape[1])[:, None, None]
        last_x, last_y = (side - 1 for side in self._surface.size)

        def strays(dx: Ints | int, dy: int) -> NDArray[np.uint8]:
            cols = (xs + dx).clip(0, last_x) // self._step
            rows = (ys + dy).clip(0, last_y) // self._step * stride
            found: NDArray[np.uint8] = foreign.take(own + owners.take(rows[:, :, None] + cols[:, None, :]))
            return found

        astray = strays(widths // 2 - 1, height // 2 - 1) | strays(widths // 2 + 1, height // 2 + 1)
        costs += np.float32(_ASTRAY) * astray
        for inset, cost in ((1, _INTRUDING), (-height // 4, _ADJOINING)):
            (left, right), (top, bottom) = (inset, widths - 1 - inset), (inset, height - 1 - inset)
            corners = strays(left, top) + strays(right, top) + strays(left, bottom) + strays(right, bottom)
            costs += np.float32(cost) * corners
        return costs

    @lazy
    def _content(self) -> ContentMap:
        boxes = self._regions[[not request.region.is_shaped for request in self._requests]]
        window = int(self._widths.min()), self._height
        return ContentMap(self._backdrop.image, window, self._step, boxes, self._owners)

    @lazy
    def _owners(self) -> NDArray[np.int16]:
        """For each pixel, reduced by the step, 1 + the index of the smallest region there, or 0."""
        step, back = self._step, self._surface.transform.inverse()
        owners = np.zeros([-(-side // step) for side in self._surface.size[::-1]], np.int16)
        cells = ((self._targets.clip(0) + np.array([0, 0, step - 1, step - 1])) // step).tolist()
        for at in reversed(self._by_area):
            (x0, y0, x1, y1), source = cells[at], self._requests[at].region
            part = owners[y0:y1, x0:x1]
            if source.is_shaped:
                coarse = 1 + max(part.shape) // 128
                ys, xs = ((np.arange(0, side, coarse) + coarse / 2) * step for side in part.shape)
                inside = source.covers(
                    (xs + x0 * step) * back.sx + back.dx, (ys + y0 * step) * back.sy + back.dy
                )
                part[inside.repeat(coarse, 0).repeat(coarse, 1)[: len(part), : part.shape[1]]] = at + 1
            else:
                part[:] = at + 1
        return owners

    @lazy
    def _foreign(self) -> NDArray[np.uint8]:
        """For each label and each value of `_owners`, 1 if that region does not contain the label's own."""
        x0, y0, x1, y1 = self._regions.T.astype(np.float32)
        around = (x0 <= x0[:, None]) & (y0 <= y0[:, None]) & (x1 >= x1[:, None]) & (y1 >= y1[:, None])
        foreign = np.zeros((len(x0), len(x0) + 1), np.uint8)
        foreign[:, 1:] = ~around
        return foreign

    def _astray(
        self, which: list[int], xs: list[list[int]], ys: list[list[int]]
    ) -> Iterator[tuple[int, NDArray[np.bool_]]]:
        """The labels that stand in another box after all, each with which of its candidates do.

        `_owners` knows only the smallest region at each pixel, so it misses a larger one that overlaps there.
        """
        x0, y0, x1, y1 = self._regions.T.astype(np.float32)
        x, y = np.array([self._boxes[at].center for at in which], np.float32).T[..., None]
        boxes = np.array([not request.region.is_shaped for request in self._requests])
        inside = (x0 <= x) & (x <= x1) & (y0 <= y) & (y <= y1)
        foreign = self._foreign[which, 1:].view(bool) & boxes
        for row in np.flatnonzero(
            (inside & foreign).any(axis=1) & ~inside[range(len(which)), which]
        ).tolist():
            at = which[row]
            x, y = np.add(xs[at], self._widths[at] / 2)[:, None], np.add(ys[at], self._height / 2)[:, None]
            across, down = (x0 <= x) & (x <= x1), (y0 <= y) & (y <= y1)
            yield at, (((down & foreign[row]) @ across.T) & ~np.outer(down[:, at], across[:, at])).ravel()

    def _touches(self, at: int, xs: Ints, ys: Ints) -> NDArray[np.bool_]:
        """Which candidates have a corner, the middle of a side or their centre in their own region."""
        last_y, last_x = (side - 1 for side in self._owners.shape)
        cols = (
            xs[:, None] + np.array([-1, 0.5, 1.0]) * (1, self._widths[at], self._widths[at])
        ) // self._step
        rows = (ys[:, None] + np.array([-1, self._height / 2, self._height])) // self._step
        cols, rows = cols.astype(np.intp).clip(0, last_x), rows.astype(np.intp).clip(0, last_y)
        touching: NDArray[np.bool_] = (self._owners[rows[:, :, None, None], cols] == at + 1).any(axis=(1, 3))
        return touching

    # Places away from the border.

    def _nearest_to_point(self, at: int) -> Box:
        (x, y), width = self._requests[at].site.point, self._requests[at].width
        left, top, right, bottom = self._surface.view.pixels()
        x0 = min(max(left, round(x - width / 2)), right - width)
        box = self._box(at, x0, min(max(top, round(y - self._height / 2)), bottom - self._height))
        if self._is_free(box):
            return box
        xs, ys, distances = self._around(at, Box(*box.center, *box.center))
        found = self._first_free(at, xs, ys, distances + _UNUSABLE * ~self._touches(at, xs, ys))
        return found[1] if found else self._free_slot(at)

    def _further_off(self, at: int) -> tuple[float, Box]:
        xs, ys, distances = self._around(at, self._requests[at].target)
        costs = self._costs(np.array([at]), xs[None], ys[None])[0] + _DETACHED * (1 + distances / 2)
        return self._first_free(at, xs, ys, costs) or (_UNUSABLE, self._free_slot(at))

    def _around(self, at: int, box: Box) -> tuple[Ints, Ints, NDArray[np.float64]]:
        """A lattice of places near `box`, and how many label heights each lies from it."""
        width, height, reach = self._requests[at].width, self._height, _REACH * self._height
        left, top, right, bottom = self._surface.view.pixels()
        steps = 4 * _REACH + 3
        xs = np.linspace(max(left, box.x0 - reach - width), min(right - width, box.x1 + reach), steps)
        ys = np.linspace(max(top, box.y0 - reach - height), min(bottom - height, box.y1 + reach), steps)
        dx = np.maximum(box.x0 - xs - width, xs - box.x1).clip(0)
        dy = np.maximum(box.y0 - ys - height, ys - box.y1).clip(0)
        return xs.astype(np.intp), ys.astype(np.intp), np.hypot(dx, dy[:, None]) / height

    def _first_free(
        self, at: int, xs: Ints, ys: Ints, costs: NDArray[np.floating]
    ) -> tuple[float, Box] | None:
        middles = self._taken[ys[:, None] + self._height // 2, xs + self._widths[at] // 2].ravel()
        order = costs.ravel().argsort(kind="stable")
        for candidate in order[middles[order] == 0].tolist():
            row, col = divmod(candidate, len(xs))
            if self._is_free(box := self._box(at, int(xs[col]), int(ys[row]))):
                return float(costs[row, col]), box
        return None

    def _free_slot(self, at: int) -> Box:
        """The nearest of the slots that `has_room` counts on."""
        xs, ys, free = self._slots
        x, y = self._requests[at].site.point
        while True:
            slot = np.where(free, (xs - x) ** 2 + (ys[:, None] - y) ** 2, np.inf).argmin()
            row, col = divmod(int(slot), len(xs))
            assert free[row, col]
            free[row, col] = False
            if self._is_free(box := self._box(at, int(xs[col]), int(ys[row]))):
                return box

    @lazy
    def _slots(self) -> tuple[Ints, Ints, NDArray[np.bool_]]:
        """The x and the y of the slots, and which are not yet known to be spoilt."""
        (left, top, right, bottom), width = self._surface.view.pixels(), int(self._widths.max())
        xs, ys = (
            np.arange(left, right - width + 1, width),
            np.arange(top, bottom - self._height + 1, self._height),
        )
        return xs, ys, np.ones((len(ys), len(xs)), bool)

    # Taking places.

    def _box(self, at: int, x: int, y: int) -> Box:
        return Box(x, y, x + self._requests[at].width, y + self._height)

    def _under(self, box: Box) -> NDArray[np.int16]:
        return self._taken[box[1] : box[3], box[0] : box[2]]

    def _is_free(self, box: Box) -> bool:
        return not np.count_nonzero(self._under(box))

    def _take(self, at: int, box: Box) -> None:
        self._boxes[at] = box
        self._under(box)[:] = at + 1

    def _release(self, at: int) -> Box:
        self._under(box := self._boxes.pop(at))[:] = 0
        return box
