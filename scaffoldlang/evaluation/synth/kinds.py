"""The kinds of question. Each is one function from a plan to an item, and one entry in `KINDS`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, TypeVar

from scaffoldlang.core.geometry import Box, Size, tidy
from scaffoldlang.evaluation.synth.shapes import COLORS, LOOKS, SHAPES, Figure, Look
from scaffoldlang.evaluation.synth.slots import BANDS, Slot, SlotGrid

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Puzzle:
    question: str
    answer: Any
    frames: Sequence[Sequence[Figure]]
    """The objects of each picture."""
    fields: dict[str, Any] = field(default_factory=dict)


class Plan:
    """What one item is made from. All its randomness follows from `seed` and `index`."""

    def __init__(self, seed: str, index: int, size: Size, lattice: SlotGrid, levels: Sequence[int]) -> None:
        self._seed, self._index = seed, index
        self.size, self.lattice, self.levels = size, lattice, levels
        self.objects = max(levels)
        self.rng = Random(f"{seed} item {index}")

    def deal(self, answers: Sequence[T], conditions: Sequence[U]) -> tuple[T, U]:
        """Each run of len(answers) items has every answer, and len(conditions) runs have every pairing."""
        run, place = divmod(self._index, len(answers))
        answer = Random(f"{self._seed} run {run}").sample(range(len(answers)), len(answers))[place]
        order = Random(f"{self._seed} round {run // len(conditions)}").sample(conditions, len(conditions))
        return answers[answer], order[(answer + run) % len(conditions)]

    def scatter(self, looks: Sequence[Look], among: Sequence[Slot] | None = None) -> list[Figure]:
        slots = self.rng.sample(self.lattice.slots() if among is None else among, len(looks))
        return [Figure(self.lattice.box(s, self.rng), look) for s, look in zip(slots, looks, strict=True)]

    def pick(self, looks: Sequence[Look], count: int) -> list[Look]:
        """No look comes twice until all have come once."""
        rounds = math.ceil(count / len(looks))
        return [look for _ in range(rounds) for look in self.rng.sample(looks, len(looks))][:count]

    def hide(self, target: Look, others: Sequence[Look], corner: int) -> list[Figure]:
        """The target, first, in one of eight parts of the picture (a band's left or right), among others."""
        slots = self.lattice.slots(band=corner // 2)
        half = len(slots) // 2
        slot = self.rng.choice(slots[half:] if corner % 2 else slots[:half])
        rest = [other for other in self.lattice.slots() if other != slot]
        return self.scatter([target], [slot]) + self.scatter(self.pick(others, self.objects - 1), rest)


def scene(plan: Plan) -> Puzzle:
    count, _ = plan.deal(plan.levels, [None])
    figures = sorted(plan.scatter(plan.pick(LOOKS, count)), key=reading_order)
    question = (
        "Name every object in the picture by its colour and shape. "
        f"The possible colours are {', '.join(COLORS)}. The possible shapes are {', '.join(SHAPES)}."
    )
    return Puzzle(question, [str(figure.look) for figure in figures], [figures], {"task": "scene"})


def rows(plan: Plan) -> Puzzle:
    color, row = plan.deal(list(COLORS), range(BANDS))
    rng, others = plan.rng, BANDS - 1
    bands = [row, *rng.sample([band for band in range(BANDS) if band != row], others)]
    colors = [color, *rng.sample([other for other in COLORS if other != color], others)]
    # With several objects in a row, every row has the shape asked about, so only the row tells the colour.
    crowded = plan.objects > BANDS
    shapes = [rng.choice(SHAPES)] * BANDS if crowded else rng.sample(SHAPES, BANDS)
    fillers = [look for look in LOOKS if look.shape != shapes[0]]
    figures = []
    for rank, band in enumerate(bands):
        count = len(range(rank, plan.objects, BANDS))
        looks = [Look(colors[rank], shapes[rank]), *plan.pick(fillers, count)][:count]
        figures += plan.scatter(looks, plan.lattice.slots(band))
    thing = shapes[0] if crowded else "object"
    place = f"the {('first', 'second', 'third', 'fourth')[row]} row from the top"
    question = f"The picture has four rows of equal height. What colour is the {thing} in {place}?"
    return Puzzle(question, color, [figures], {"thing": thing, "row": row + 1, "place": place})


def counting(plan: Plan) -> Puzzle:
    count, shape = plan.deal(range(plan.objects // 2, plan.objects + 1), SHAPES)
    looks = plan.pick([look for look in LOOKS if look.shape == shape], count)
    looks += plan.pick([look for look in LOOKS if look.shape != shape], plan.objects - count)
    return Puzzle(f"How many {shape}s are in the picture?", count, [plan.scatter(looks)], {"thing": shape})


def search(plan: Plan) -> Puzzle:
    answer, count = plan.deal(["yes", "no"], plan.levels)
    target, other = _unlike_pair(plan.rng)
    # Each distractor shares the target's colour or its shape, so neither feature gives the answer alone.
    looks = plan.pick([Look(target.color, other.shape), Look(other.color, target.shape)], count)
    if answer == "yes":
        looks[-1] = target
    return Puzzle(
        f"Is there a {target} in the picture?", answer, [plan.scatter(looks)], {"thing": str(target)}
    )


def spatial(plan: Plan) -> Puzzle:
    choices = ["left", "right", "above", "below"]
    answer, _ = plan.deal(choices, [None])
    rng, slots = plan.rng, plan.lattice.slots()
    along = 0 if answer in ("left", "right") else 1
    # The two objects are exactly in line, so that one choice alone is true.
    line = rng.choice(slots)[1 - along]
    pair = sorted(rng.sample([s for s in slots if s[1 - along] == line], 2), key=lambda s: s[along].start)
    if answer in ("right", "below"):
        pair.reverse()
    at = rng.choice(line)
    fixed = range(at, at + 1)
    named = _unlike_pair(rng)
    figures = [
        Figure(plan.lattice.box((fixed, y) if along else (x, fixed), rng), look)
        for (x, y), look in zip(pair, named, strict=True)
    ]
    looks = plan.pick([look for look in LOOKS if look not in named], plan.objects - 2)
    figures += plan.scatter(looks, [slot for slot in slots if slot not in pair])
    question = f"Where is the {named[0]} in relation to the {named[1]}?"
    return Puzzle(question, "ABCD"[choices.index(answer)], [figures], {"choices": choices})


def differences(plan: Plan) -> Puzzle:
    count, first = plan.deal(range(1, min(3, plan.objects) + 1), range(3))
    # Answers count within 50 px, so changes 100 px apart cannot be taken for each other.
    apart = min(100, min(plan.size) / 4)
    before = plan.scatter(plan.pick(LOOKS, plan.objects))
    after: list[Figure] = []
    changed: list[Box] = []
    for box, look in before:
        if len(changed) == count or any(math.dist(box.center, c.center) <= apart for c in changed):
            after.append(Figure(box, look))
            continue
        if change := (first + len(changed)) % 3:  # 0 removes the object, 1 reshapes it, 2 recolours it
            alike = [other for other in LOOKS if other != look and other[change - 1] == look[change - 1]]
            after.append(Figure(box, plan.rng.choice(alike)))
        changed.append(box)
    points = [tidy(box.center) for box in changed]
    question = "The second picture is a copy of the first with some changes. Where are the changes?"
    return Puzzle(question, points, [before, after], {"task": "spot_difference"})


def targets(plan: Plan) -> Puzzle:
    corner, target = plan.deal(range(2 * BANDS), LOOKS)
    figures = plan.hide(target, [look for look in LOOKS if look != target], corner)
    fields = {"task": "click", "thing": str(target)}
    return Puzzle(f"Click the {target}.", tidy(figures[0].box), [figures], fields)


def attribute(plan: Plan) -> Puzzle:
    color, corner = plan.deal(list(COLORS), range(2 * BANDS))
    shape = plan.rng.choice(SHAPES)
    others = [look for look in LOOKS if look.shape != shape]
    figures = plan.hide(Look(color, shape), others, corner)
    return Puzzle(f"What colour is the {shape}?", color, [figures], {"thing": shape})


def _unlike_pair(rng: Random) -> tuple[Look, Look]:
    first, second = map(Look, rng.sample(list(COLORS), 2), rng.sample(SHAPES, 2))
    return first, second


def reading_order(figure: Figure) -> tuple[float, float]:
    return figure.box.y0, figure.box.x0


@dataclass(frozen=True)
class Kind:
    make: Callable[[Plan], Puzzle]
    summary: str
    levels: tuple[int, ...]
    """The numbers of objects in a picture, unless the user gives one."""
    size: Size = (448, 448)
    patch: int | None = None
    """The patch size when the user gives neither a size nor a patch."""
    pitch: int | None = None
    """Keeps objects small however few they are."""
    fewest: int = 1


KINDS = {
    "scene": Kind(scene, "name every object", (10, 15, 20, 25, 30), patch=28),
    "rows": Kind(rows, "the colour of an object in one of four rows", (4,)),
    "counting": Kind(counting, "count the objects of one shape", (20,)),
    "search": Kind(search, "is one object among look-alikes?", (20, 30, 40, 50)),
    "spatial": Kind(spatial, "where one object is in relation to another", (12,), fewest=2),
    "differences": Kind(differences, "point to the changes between two pictures", (20,), size=(768, 768)),
    "targets": Kind(targets, "click a small object in a large picture", (30,), size=(1920, 1080), pitch=34),
    "attribute": Kind(
        attribute, "the colour of a small object in a large picture", (30,), size=(1920, 1080), pitch=34
    ),
}
