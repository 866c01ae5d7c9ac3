"""The model's description of each sample in each arm, and where in it objects and labels are named."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch

from scaffoldlang.backends.hf.patches import Tokens
from scaffoldlang.backends.hf.prompts import TokenizedPrompt
from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.probes.context import ARMS, ProbeContext, counted
from scaffoldlang.probes.result import ProbeResult
from scaffoldlang.probes.samples import mention
from scaffoldlang.probes.token_map import TokenMap
from scaffoldlang.probes.tracer import Tracer, extended


@dataclass(frozen=True, eq=False)
class Description:
    view: TokenMap
    whole: TokenizedPrompt
    """The prompt and the reply."""
    things: dict[int, Tokens]
    """For each thing that was named, and is the only one of that name, the tokens of its first mention."""
    labels: dict[int, Tokens]
    """For each label, its first mention in the reply, or else its last between the picture and the reply."""

    @property
    def start(self) -> int:
        """Of the reply."""
        return len(self.view.prompt.ids)

    def attention(self, tracer: Tracer, layers: range) -> Array:
        """steps x the prompt's tokens: where the model looks as it writes, a mean over heads and layers."""
        total = np.zeros((len(self.whole.ids) - self.start, self.start))

        def add(layer: int, weights: torch.Tensor) -> None:
            if layer in layers:
                total[:] += weights[..., : self.start].mean(0, dtype=torch.float32).cpu().numpy() / len(
                    layers
                )

        if len(total):
            tracer.read(self.whole, self.start - 1, len(self.whole.ids) - 1, attention=add)
        return total


def descriptions(context: ProbeContext, finding: ProbeResult) -> Iterator[tuple[str, Description]]:
    """Each arm of each sample in turn. The replies, and how many objects they name, go into `finding`."""
    samples = context.samples(things=context.options.reference)
    step = max(1, min(8, context.backend.checkpoint.settings.batch_size // len(ARMS)))
    views = map(context.views, counted(samples, len(samples)))
    batches = iter(lambda: list(islice(views, step)), [])
    replies: list[dict[str, Any]] = []
    for arms in (each for batch in batches for each in _describe(context, batch)):
        for arm, told in arms.items():
            sample, text = told.view.sample, context.tracer.decode(told.whole.ids[told.start :])
            named = [sample.things[index].name for index in told.things]
            replies.append({"id": sample.id, "arm": arm, "reply": text, "named": named})
            yield arm, told
    finding.detail["replies"] = replies
    if total := sum(len(sample.things) for sample in samples):
        counts = {arm: sum(len(each["named"]) for each in replies if each["arm"] == arm) for arm in ARMS}
        finding.detail["objects"] = {"shown": total, "named": counts}
        for arm in (arm for arm in ARMS if not counts[arm]):
            finding.notes.append(
                f"In the {arm} arm the model named none of the {total} objects, so nothing that rests on a"
                " named object was measured there. Try fewer --objects, or --reference."
            )
    else:
        finding.notes.append("The data has no `boxes`, so nothing that rests on a named object was measured.")


def _describe(
    context: ProbeContext, batch: Sequence[dict[str, TokenMap]]
) -> Iterator[dict[str, Description]]:
    tracer, replies = context.tracer, context.replies
    new = [(arm, view) for views in batch for arm, view in views.items() if view.prompt.keys not in replies]
    if context.options.reference:
        written = [tracer.encode(_truth(view, arm == "scaffold")) for arm, view in new]
    else:
        written = tracer.generate([view.prompt for _, view in new])
    replies.update((view.prompt.keys, reply) for (_, view), reply in zip(new, written, strict=True))
    for views in batch:
        yield {arm: describe(tracer, view, replies[view.prompt.keys]) for arm, view in views.items()}


def _truth(view: TokenMap, by_label: bool) -> str:
    names: list[list[str]] = [[] for _ in view.labels]
    for thing, home in zip(view.sample.things, view.homes, strict=True):
        names[home].append(thing.name)
    if by_label:
        return "\n".join(
            f"{label}: {', '.join(own) or 'none'}" for label, own in zip(view.labels, names, strict=True)
        )
    return ", ".join(name for own in names for name in own)


def describe(tracer: Tracer, view: TokenMap, reply: Sequence[int]) -> Description:
    asked, said = (
        _Text(tracer, view.prompt.ids[view.end :], view.end),
        _Text(tracer, reply, len(view.prompt.ids)),
    )
    names = [thing.name for thing in view.sample.things]
    repeats = Counter(names)
    things = {
        index: found[0]
        for index, name in enumerate(names)
        if repeats[name] == 1 and (found := said.find(mention(name)))
    }
    patterns = (rf"(?<!\w(?=\w)){re.escape(label)}(?!(?<=\w)\w)" for label in view.labels)
    labels = {
        index: found[0]
        for index, pattern in enumerate(patterns)
        if view.label_boxes[index] and (found := said.find(pattern) or asked.find(pattern)[::-1])
    }
    return Description(view, extended(view.prompt, reply), things, labels)


class _Text:
    """Tokens that stand from place `start` on, as text that can be searched."""

    def __init__(self, tracer: Tracer, tokens: Sequence[int], start: int) -> None:
        self._start, self._text = start, tracer.decode(tokens)
        self._ends = np.maximum.accumulate(
            [len(tracer.decode(tokens[:stop])) for stop in range(len(tokens) + 1)]
        )

    def find(self, pattern: str) -> list[Tokens]:
        """The tokens of each match."""
        spans = (match.span() for match in re.finditer(pattern, self._text))
        return [self._start + np.flatnonzero((self._ends[1:] > a) & (self._ends[:-1] < b)) for a, b in spans]
