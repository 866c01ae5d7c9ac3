"""Simulated models whose best variant is known, and ways to search them that need no pictures."""

import itertools
import math
import re
from dataclasses import dataclass

import numpy as np
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.optimize.allocator import Allocator
from scaffoldlang.optimize.scores import softening
from scaffoldlang.optimize.space import Dimension, SearchSpace
from scaffoldlang.optimize.split import split
from scaffoldlang.optimize.surrogate import Observations
from scaffoldlang.runs.sampling import shuffled

SHAPE = 5, 5, 4, 4
ITEMS = 500
PLAIN, COT = 400, 401
PRESETS, _LINEAGE = 4, 12
FIRST_PRESET = range(COT + 1, COT + 1 + _LINEAGE)
_COLORS, _LABELS = ("black", "white", "red", "binary"), ("cartesian", "letters", "numbers", "chess")
SPACE = """
dots {
  rows: 3..7, cols: 3..7
  color: black | white | red | binary
  labels: cartesian | letters | numbers | chess
}
prompt { guide: "{{ dots.rows }} {{ dots.cols }} {{ dots.color }} {{ dots.labels[0] ~ dots.labels[1] }}" }
"""
_FIRST_LABELS = "(1,1)(1,2)", "AB", "12", "A1B1"
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


@dataclass(frozen=True)
class Kind:
    """The standard deviation, in logits, of each kind of effect."""

    setting: float = 0.22
    own: float = 0.1
    pair: float = 0
    taste: float = 0
    """Of one setting on one item: similar variants then make the same mistakes."""


KINDS = {
    "additive": Kind(),
    "interacting": Kind(setting=0.1, pair=0.22),
    "unrelated": Kind(setting=0, own=0.45),
    "correlated": Kind(taste=0.5),
}


class World:
    """Whether each variant gets each item right. After the space come `plain`, `cot`, and the presets with
    their offspring, which are all average.
    """

    def __init__(self, kind: Kind, seed: int) -> None:
        rng = np.random.default_rng([seed, 7])
        digits = np.indices(SHAPE).reshape(len(SHAPE), -1)
        merit = rng.normal(0, kind.own, math.prod(SHAPE))
        taste = np.zeros((len(merit), ITEMS))
        for size, digit in zip(SHAPE, digits, strict=True):
            merit += rng.normal(0, kind.setting, size)[digit]
            taste += rng.normal(0, kind.taste, (size, ITEMS))[digit]
        for a, b in itertools.combinations(range(len(SHAPE)), 2):
            merit += rng.normal(0, kind.pair, (SHAPE[a], SHAPE[b]))[digits[a], digits[b]]
        merit, taste = np.append(merit, [0, 0]), np.vstack([taste, rng.normal(0, 2 * kind.taste, (2, ITEMS))])
        logits = merit[:, None] + (ease := rng.normal(1, 2, ITEMS)) + taste
        leads = logits - rng.logistic(size=logits.shape)
        guests = ease + rng.normal(0, 2 * kind.taste, (PRESETS * _LINEAGE, ITEMS))
        leads = np.vstack([leads, guests - rng.logistic(size=guests.shape)])
        merit = np.append(merit, np.zeros(len(guests)))
        self.right = (leads > 0).astype(float)
        self.margins = leads * rng.lognormal(0, 0.5, (len(merit), 1))
        """The log odds that each variant gives the truth. Some are surer than others, and no more right."""
        ease = 1 + _NODES * math.hypot(2, 2 * kind.taste)
        self.accuracy = 1 / (1 + np.exp(-merit[:, None] - ease)) @ _WEIGHTS / _WEIGHTS.sum()
        """On all items that there could be."""

    def regret(self, variant: int) -> float:
        """Points of accuracy below the best variant."""
        return 100 * (self.accuracy.max() - self.accuracy[variant])


def race(world: World, budget: int, seed: int, confidence: bool = False) -> int:
    """The product's own race, with the clusters and the calls that `search` leaves it."""
    parts = split([1] * ITEMS, budget)
    keys = [Dimension(str(at), size, int, ordered=at < 2) for at, size in enumerate(SHAPE)]
    lineage = [Dimension("count", 3, int), Dimension("images", 2, int), Dimension("cot", 2, int)]
    space = SearchSpace([[], [], keys], [lineage] * PRESETS)
    racing = Allocator(space, [1] * parts.raced, lambda _: 1, parts.race_calls, seed, [0, 1, *space.parents])
    variant_of = np.array([PLAIN, COT, *range(PLAIN), *range(COT + 1, len(world.right))])
    item_of = np.array(shuffled(map(str, range(ITEMS)), seed)[parts.held :], int)
    asked = np.zeros((0, 2), int)
    while pairs := racing.next_round(parts.race_calls - len(asked)):
        asked = np.vstack([asked, pairs])
        variants, clusters = asked.T
        at = variant_of[variants], item_of[clusters]
        scores = world.right[at] + (softening(variants, world.margins[at]) if confidence else 0)
        racing.learn(Observations(variants, clusters, scores))
    return int(variant_of[racing.standings()[0]])


def rows(side: int = 256) -> list[dict]:
    """Items on pictures that all differ."""
    return [
        {
            "id": str(n),
            "image": Image.new("RGB", (side, side), (n % 256, 128, n // 256)),
            "question": f"Item {n}?",
            "answer": "yes",
        }
        for n in range(ITEMS)
    ]


def model_of(world: World):
    """Reads the variant and the item off the prompt. It takes a preset for `plain` or `cot`."""

    def model(messages: list[dict]) -> str:
        text = messages[-1]["content"][-1]["text"]
        chosen = re.match(r"(\d) (\d) (\w+) (\S+)\n", text)
        variant = COT if "step by step" in text else PLAIN
        if chosen:
            variant = number_of(*chosen.groups()[:3], _LABELS[_FIRST_LABELS.index(chosen[4])])
        return "[[yes]]" if world.right[variant, int(re.search(r"Item (\d+)", text)[1])] else "[[no]]"

    return model


def number_of(rows, cols, color: str, labels: str) -> int:
    digits = int(rows) - 3, int(cols) - 3, _COLORS.index(color), _LABELS.index(labels)
    return int(np.ravel_multi_index(digits, SHAPE))


def search(world: World, budget: int, seed: int, data: list[dict], out=None) -> tuple[int, str, int]:
    """Through the public API. Gives the pick, the verdict and the calls."""
    found = sl.search(sl.parse(SPACE), data=data, model=model_of(world), budget=budget, out=out, seed=seed)
    chosen = found.best.variant.values() if found.best.space_name == "spec" else ()
    pick = number_of(*chosen) if chosen else COT if "cot:" in str(found.best) else PLAIN
    return pick, found.verdict, found.calls
