"""The activation swap (Appendix C): pairing scenes, and moving objects' states from one into the other."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations, product
from random import Random

import numpy as np
import torch

from scaffoldlang.backends.hf.patches import Mask, PatchGrid, Tokens
from scaffoldlang.backends.hf.prefixes import PrefixTree
from scaffoldlang.backends.hf.prompts import TokenizedPrompt
from scaffoldlang.core.errors import InputError
from scaffoldlang.probes.context import ProbeContext, counted
from scaffoldlang.probes.result import ProbeResult
from scaffoldlang.probes.samples import Sample
from scaffoldlang.probes.token_map import TokenMap, holder, patches_of
from scaffoldlang.probes.tracer import Tracer

Two = tuple[int, int]
_SPARE = 24
"""Further samples, so that each of a few finds a partner."""


@dataclass(frozen=True, eq=False)
class Side:
    """One scene of a trial."""

    sample: Sample
    labels: list[str]
    things: Two
    """Those that stand under the trial's two labels."""

    def trait(self, which: int, name: str) -> str:
        return self.sample.things[self.things[which]].traits[name]


@dataclass(frozen=True, eq=False)
class SwapTrial:
    """The source's thing under each of two labels goes where the host has its thing under the other."""

    host: Side
    source: Side
    labels: tuple[str, str]

    @property
    def queries(self) -> list[tuple[int, str]]:
        """Which of the two labels is asked about, and which trait."""
        return list(product((0, 1), self.host.sample.things[self.host.things[0]].traits))

    def question(self, which: int, trait: str, noun: str, listed: bool = True) -> str:
        """The labels are listed in an order that says nothing about the picture."""
        labels = f" ({', '.join(sorted(self.host.labels))})" if listed else ""
        asked = f'Give the {trait} of the object in {noun} "{self.labels[which]}".'
        doubt = "" if listed else f" If there is no such {noun}, say none."
        return (
            f"Each {noun} of the picture is marked with a label{labels}. {asked}{doubt} Answer in one word."
        )

    def patch(self, context: ProbeContext, host: TokenMap) -> PrefixTree:
        source = context.relabelled(self.source.sample, self.source.labels)
        moved = moves(source, host, self.source.things, self.host.things[::-1], context.options.pad)
        return patched(context.tracer, source, host, *moved)


def patched(tracer: Tracer, source: TokenMap, host: TokenMap, taken: Tokens, given: Tokens) -> PrefixTree:
    """The host's picture, read with the source's states of `taken` in place of `given`, at every layer."""
    kept: list[torch.Tensor] = []
    tracer.read(source.prompt, end=source.end, inputs=lambda _, states: kept.append(states[taken.tolist()]))

    def overwrite(layer: int, states: torch.Tensor) -> None:
        states[given.tolist()] = kept[layer]

    tree = PrefixTree(0)
    tree.add(host.prompt.keys[: host.end], tracer.read(host.prompt, end=host.end, inputs=overwrite))
    return tree


def moves(
    source: TokenMap, host: TokenMap, taken: Sequence[int], given: Sequence[int], pad: int
) -> tuple[Tokens, Tokens]:
    """The source's tokens and the host's that they replace, for the things `taken` and `given` in turn.

    Each thing takes `pad` patches around it along, but never a label's, nor another thing's.
    """
    best: dict[int, tuple[int, int]] = {}
    for grids, things in product(zip(source.grids, host.grids, strict=False), zip(taken, given, strict=True)):
        sides = list(zip((source, host), grids, things, strict=True))
        centres = [grid.cell(view.boxes[thing].center) for view, grid, thing in sides]
        frees = [_free(*side) for side in sides]
        core = np.concatenate(
            [
                np.argwhere(patches_of(grid, view.boxes[thing])) - at
                for (view, grid, thing), at in zip(sides, centres, strict=True)
            ]
        )
        for offset, step in product(np.unique(core, axis=0), product(range(-pad, pad + 1), repeat=2)):
            cells = [tuple(offset + step + centre) for centre in centres]
            if all(
                min(cell) >= 0 and np.less(cell, free.shape).all() and free[cell]
                for cell, free in zip(cells, frees, strict=True)
            ):
                token, place = (int(grid.tokens[cell]) for grid, cell in zip(grids, cells, strict=True))
                claim = step[0] ** 2 + step[1] ** 2, token  # where paddings meet, the nearer thing has it
                best[place] = min(claim, best.get(place, claim))
    return np.array([token for _, token in best.values()], int), np.array(list(best), int)


def _free(view: TokenMap, grid: PatchGrid, thing: int) -> Mask:
    others = np.any([patches_of(grid, box) for box in view.boxes], axis=0) & ~patches_of(
        grid, view.boxes[thing]
    )
    return np.asarray(~(others | view.label_patches(grid)))


def trials(context: ProbeContext, finding: ProbeResult) -> Iterator[SwapTrial]:
    """One for each sample that has a partner. Labels are dealt out afresh on both pictures."""
    context.require_labels()
    samples = context.samples("rows", _SPARE, things=True)
    labels = [anchor.label for anchor in context.anchors(context.compile(context.spec, samples[0]))]
    alone = {sample: _alone(context, sample) for sample in samples}
    found, hosts = [], samples[: context.options.n]
    for index, host in enumerate(hosts):
        rng = context.random(host)
        ways = (
            (source, ours, theirs)
            for source in samples[index + 1 :] + samples[:index]
            for ours, theirs in product(*(_shuffled_pairs(alone[each], rng) for each in (host, source)))
        )
        if way := next((way for way in ways if _unambiguous(host, *way)), None):
            source, ours, theirs = way
            first, second = rng.sample(labels, 2)
            sides = []
            for sample, things in ((host, ours), (source, theirs)):
                fixed = {alone[sample][things[0]]: first, alone[sample][things[1]]: second}
                rest = rng.sample(
                    [label for label in labels if label not in (first, second)], len(labels) - 2
                )
                sides.append(Side(sample, [fixed.get(at) or rest.pop() for at in range(len(labels))], things))
            found.append(SwapTrial(sides[0], sides[1], (first, second)))
    need = (
        f"two {context.mark.noun}s that hold one object each, unlike the other picture's two in every trait"
    )
    if not found:
        raise InputError(f"no two pictures can be paired for a swap: each needs {need}")
    if len(found) < len(hosts):
        finding.notes.append(
            f"{len(hosts) - len(found)} of {len(hosts)} pictures have no partner: each needs {need}."
        )
    return counted(found, len(found))


def prompts(
    context: ProbeContext, trial: SwapTrial, labels: Sequence[str]
) -> tuple[TokenMap, list[TokenizedPrompt]]:
    """The host under these labels, with each of the trial's questions."""
    listed = trial.labels[0] in labels
    questions = [trial.question(*query, context.mark.noun, listed) for query in trial.queries]
    views = [context.relabelled(trial.host.sample, labels, question) for question in questions]
    return views[0], [view.prompt for view in views]


def spellings(word: str) -> list[str]:
    """The ways in which a reply may begin with `word`."""
    return [space + form for space in ("", " ") for form in (word, word.capitalize())]


def _alone(context: ProbeContext, sample: Sample) -> dict[int, int]:
    """The things that have a partition to themselves and lie clear of the labels, with that partition."""
    out = context.compile(context.spec, sample)
    anchors, frame = context.anchors(out), out.scene.frames[0]
    homes = [holder([anchor.region for anchor in anchors], thing.box.center) for thing in sample.things]
    crowd, grid = Counter(homes), context.tracer.grids(frame.size)[0]
    # Any label may be dealt to any place.
    boxes = [anchor.label_box for anchor in anchors if anchor.label_box]
    width, height = max(box.width for box in boxes), max(box.height for box in boxes)
    taken = np.any([grid.covered(box.grow(width - box.width, height - box.height)) for box in boxes], axis=0)
    clear = [not taken[grid.cell(frame.transform.point(thing.box.center))] for thing in sample.things]
    return {thing: home for thing, home in enumerate(homes) if crowd[home] == 1 and clear[thing]}


def _shuffled_pairs(things: dict[int, int], rng: Random) -> list[Two]:
    pairs = list(permutations(things, 2))
    return rng.sample(pairs, len(pairs))


def _unambiguous(host: Sample, source: Sample, ours: Two, theirs: Two) -> bool:
    """The four things differ in every trait, so that an answer tells which one it came from."""
    four = [*(host.things[at].traits for at in ours), *(source.things[at].traits for at in theirs)]
    return all(len({traits.get(name) for traits in four} - {None}) == 4 for name in four[0])
