"""The fast path: read each shared prefix once, then decode all sequences together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import torch
from transformers.cache_utils import DynamicCache, DynamicLayer

from scaffoldlang.backends.hf.batch import Batch, Piece
from scaffoldlang.backends.hf.calls import PendingCall
from scaffoldlang.backends.hf.checkpoint import Checkpoint
from scaffoldlang.backends.hf.generation import check_scores
from scaffoldlang.backends.hf.prefixes import Keys, PrefixTree, shared_length
from scaffoldlang.backends.hf.probabilities import Likeliest, TokenTexts
from scaffoldlang.backends.hf.prompts import TokenizedPrompt
from scaffoldlang.backends.hf.settings import BATCHED_GENERATION

# In these, a token attends only to earlier ones, so a prefix may end anywhere, even inside a picture.
_FAMILIES = {
    "idefics3": "Idefics3Processor",
    "llava": "LlavaProcessor",
    "qwen2_5_vl": "Qwen2_5_VLProcessor",
    "qwen2_vl": "Qwen2VLProcessor",
    "qwen3_vl": "Qwen3VLProcessor",
    "smolvlm": "SmolVLMProcessor",
}
_WORTH_SHARING = 16
"""Fewer tokens than this cost less to read again than a forward pass of their own."""
_PASS_TOKENS = 2048
"""Bounds the activations of one forward pass."""


def has_fast_path(checkpoint: Checkpoint) -> bool:
    """Whether the fast path is made for this model and its settings. `selfcheck` tells whether it works."""
    return knows_model(checkpoint) and follows(checkpoint.generation, checkpoint.settings.seed)


def follows(generation: Mapping[str, Any], seed: int | None) -> bool:
    """Whether the fast path can follow these settings of `generate`."""
    return generation.keys() <= BATCHED_GENERATION and not (generation["do_sample"] and seed is not None)


def knows_model(checkpoint: Checkpoint) -> bool:
    settings, config = checkpoint.settings, checkpoint.config
    rope = getattr(config.get_text_config(), "rope_parameters", None) or {}
    return (
        settings.fast
        and not settings.placement
        and settings.attn_implementation in (None, "sdpa", "eager")  # the others take no mask with holes
        and _FAMILIES.get(config.model_type) == type(checkpoint.processor).__name__
        and all(type(layer) is DynamicLayer for layer in DynamicCache(config=config).layers)
        and rope.get("rope_type") not in ("dynamic", "longrope")  # these follow the longest sequence
    )


@dataclass(eq=False)
class BatchRow:
    """One request on its way through a batch."""

    call: PendingCall
    prompt: TokenizedPrompt
    limit: int
    """The most tokens to generate."""
    processors: Any
    """What `generate` would do to the scores of this sequence alone."""
    read: int = 0
    """The prompt's tokens that were computed for this row, not found in the tree."""
    tokens: list[int] = field(default_factory=list)
    noted: list[Likeliest] = field(default_factory=list)
    """For each of `tokens`, if the request has candidates."""

    @property
    def prefix(self) -> Keys:
        """All but the last token, which the first step of decoding reads."""
        return self.prompt.keys[:-1]

    def next_piece(self) -> Piece:
        if not self.tokens:
            return self.prompt.piece(len(self.prefix))
        return Piece(self.tokens[-1:], self.prompt.positions[:, -1:] + len(self.tokens))


class _Stretch(NamedTuple):
    row: BatchRow
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


def prefill(model: Any, tree: PrefixTree, rows: Sequence[BatchRow]) -> None:
    """Puts every row's prefix in the tree, one level of sharing at a time: system, pictures, question."""
    while stretches := _next_stretches(tree, rows):
        for group in _of_like_length(stretches):
            if all(row.call.done() for row in rows):
                return
            pasts = [tree.states(row.prefix[:start]) for row, start, _ in group]
            batch = Batch(model, pasts, room=group[0].length)
            offset = batch.length
            batch.read([row.prompt.piece(start, end) for row, start, end in group])
            for index, (row, start, end) in enumerate(group):
                tree.add(row.prefix[:end], batch.states[:, :, index, :, offset : offset + end - start])
                row.read += end - start


def _next_stretches(tree: PrefixTree, rows: Sequence[BatchRow]) -> list[_Stretch]:
    """For each set of rows whose unread tokens begin alike, the tokens that they have in common."""
    alike: dict[tuple[int, Keys], list[BatchRow]] = {}
    for row in rows:
        if (start := tree.known(row.prefix)) < len(row.prefix):
            alike.setdefault((start, row.prefix[: start + _WORTH_SHARING]), []).append(row)
    stretches = []
    for (start, _), group in alike.items():
        common = reduce(lambda a, b: a[: shared_length(a, b)], (row.prefix for row in group))
        stretches.append(_Stretch(group[0], start, min(len(common), start + _PASS_TOKENS)))
    return stretches


def _of_like_length(stretches: list[_Stretch]) -> list[list[_Stretch]]:
    """Groups that need little padding, each with its longest stretch first."""
    groups: list[list[_Stretch]] = []
    for stretch in sorted(stretches, key=lambda stretch: -stretch.length):
        width = groups[-1][0].length if groups else 0
        alike = groups and width - stretch.length <= max(_WORTH_SHARING, width // 8)
        if alike and (len(groups[-1]) + 1) * width <= _PASS_TOKENS:
            groups[-1].append(stretch)
        else:
            groups.append([stretch])
    return groups


def decode(
    model: Any,
    tree: PrefixTree,
    rows: Sequence[BatchRow],
    ends: set[int],
    sample: bool,
    vocabulary: TokenTexts | None = None,
) -> Iterator[BatchRow]:
    """Yields each row as soon as it has ended or reached its limit; it then costs nothing more."""
    active = [row for row in rows if not row.call.done()]
    if not active:
        return
    room = min(64, max(row.limit for row in active))
    batch = Batch(model, [tree.states(row.prefix) for row in active], room)
    while active:
        scores = check_scores(batch.predict([row.next_piece() for row in active]), model.dtype)
        for index, row in enumerate(active):
            if vocabulary and (candidates := row.call.request.candidates):
                row.noted.append(vocabulary.likeliest(scores[index], candidates))
            if row.processors:
                ids = torch.tensor([row.prompt.ids + row.tokens], device=scores.device)
                scores[index] = row.processors(ids, scores[index : index + 1])[0]
        chosen = torch.multinomial(scores.softmax(-1), 1)[:, 0] if sample else scores.argmax(-1)
        for index, token in reversed(list(enumerate(chosen.tolist()))):
            row = active[index]
            row.tokens.append(token)
            if token in ends or len(row.tokens) == row.limit or row.call.done():
                yield row
                batch.drop(index)
                active[index] = active[-1]
                active.pop()
