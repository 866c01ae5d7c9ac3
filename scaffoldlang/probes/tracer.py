"""A local model, opened up: passes whose layers can be watched and overwritten, one at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import torch

from scaffoldlang.backends.hf import fast
from scaffoldlang.backends.hf.batch import Batch
from scaffoldlang.backends.hf.calls import PendingCall
from scaffoldlang.backends.hf.checkpoint import Checkpoint
from scaffoldlang.backends.hf.generation import Generator
from scaffoldlang.backends.hf.inputs import ModelInputs
from scaffoldlang.backends.hf.patches import patch_grids
from scaffoldlang.backends.hf.prefixes import PrefixTree
from scaffoldlang.backends.hf.prompts import Prompts, TokenizedPrompt
from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.message import Request

Watcher = Callable[[int, torch.Tensor], object]
"""Is called with a layer's number, from 0, and its tensor, which it must not keep."""
_KEPT_BYTES = 500_000_000


class Tracer:
    """Loads the weights. Use it under `torch.inference_mode`."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._model = checkpoint, checkpoint.model
        self._decoder = self._model.get_decoder()
        self._tokenizer = checkpoint.processor.tokenizer
        self._generator = Generator(checkpoint)
        self._prompts = Prompts(checkpoint, ModelInputs(checkpoint), _KEPT_BYTES)
        self.tree = PrefixTree(_KEPT_BYTES)
        """Keys and values of prompts that were read with no intervention."""
        self.depth = len(self._decoder.layers)
        self.grids = cache(partial(patch_grids, checkpoint))

    def prompt(self, request: Request) -> TokenizedPrompt:
        self._prompts.trim()
        try:
            prompt = self._prompts.build(request)
            self._generator.limit(len(prompt.ids))
        except ValueError as error:
            raise InputError(str(error)) from None
        return prompt

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))

    def decode(self, tokens: Sequence[int]) -> str:
        return str(
            self._tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        )

    def generate(
        self, prompts: Sequence[TokenizedPrompt], tree: PrefixTree | None = None, limit: int | None = None
    ) -> list[list[int]]:
        """The greedy replies, without their end tokens. They continue from what `tree` holds."""
        tree, rows = self._prefill(prompts, tree, limit)
        ends = self._generator.ends
        for _ in fast.decode(self._model, tree, rows, ends, sample=False):
            pass
        return [[token for token in row.tokens if token not in ends] for row in rows]

    def log_probs(
        self, prompt: TokenizedPrompt, replies: Sequence[Sequence[int]], tree: PrefixTree | None = None
    ) -> torch.Tensor:
        """For each of `replies`, the log-probability that the model begins with it."""
        tree, (row,) = self._prefill([prompt], tree)
        start, last = len(row.prefix), []
        pieces = [extended(prompt, reply[:-1]).piece(start) for reply in replies]
        with self._decoder.layers[-1].register_forward_hook(lambda _, __, states: last.append(states)):
            Batch(self._model, [tree.states(row.prefix)] * len(pieces), max(map(len, replies))).read(pieces)
        scores = self.logits(last[0]).log_softmax(-1).cpu()
        return torch.stack([scores[at, range(len(reply)), reply].sum() for at, reply in enumerate(replies)])

    def logits(self, states: torch.Tensor, tokens: Sequence[int] | None = None) -> torch.Tensor:
        """The logit lens: any layer's states, put through the final norm and the unembedding."""
        normed, head = self._decoder.norm(states.to(self._model.dtype)), self._model.get_output_embeddings()
        logits: torch.Tensor = (
            head(normed).float() if tokens is None else normed.float() @ head.weight[list(tokens)].float().T
        )
        return logits

    def read(
        self,
        prompt: TokenizedPrompt,
        start: int = 0,
        end: int | None = None,
        *,
        tree: PrefixTree | None = None,
        inputs: Watcher | None = None,
        states: Watcher | None = None,
        attention: Watcher | None = None,
    ) -> torch.Tensor:
        """One pass over the tokens `start` to `end`. Returns the keys and values of all up to `end`.

        `inputs` and `states` see what enters and leaves each layer, as tokens x width; `inputs` may change it
        in place. `attention` sees heads x these tokens x all tokens.
        """
        past = (tree or self.tree).states(prompt.keys[:start])
        known = sum(part.shape[-2] for part in past)
        piece, skip = prompt.piece(known, end), start - known

        def enter(layer: int, _: Any, args: tuple[torch.Tensor, ...]) -> None:
            if inputs:
                inputs(layer, args[0][0, skip:])

        def leave(layer: int, _: Any, __: Any, output: torch.Tensor) -> None:
            if states:
                states(layer, output[0, skip:])

        def attend(layer: int, _: Any, __: Any, output: tuple[Any, ...]) -> None:
            if attention and output[1] is None:
                raise ScaffoldError(f"`{self._checkpoint.name}` returns no attention weights to probe")
            if attention:
                attention(layer, output[1][0, :, skip:])

        batch = Batch(self._model, [past], len(piece.ids))
        with ExitStack() as stack:
            if attention:
                stack.enter_context(self._eager())
            for number, layer in enumerate(self._decoder.layers):
                stack.enter_context(layer.register_forward_pre_hook(partial(enter, number)))
                stack.enter_context(layer.register_forward_hook(partial(leave, number)))
                stack.enter_context(layer.self_attn.register_forward_hook(partial(attend, number)))
            batch.read([piece])
        return batch.states[:, :, 0]

    def _prefill(
        self, prompts: Sequence[TokenizedPrompt], tree: PrefixTree | None, limit: int | None = None
    ) -> tuple[PrefixTree, list[fast.BatchRow]]:
        self.tree.trim()
        rows, generator = [], self._generator
        for prompt in prompts:
            most = generator.limit(len(prompt.ids))
            rows.append(
                fast.BatchRow(
                    PendingCall(Request(())),
                    prompt,
                    min(most, limit or most),
                    generator.processors(prompt.ids),
                )
            )
        fast.prefill(self._model, tree or self.tree, rows)
        return tree or self.tree, rows

    @contextmanager
    def _eager(self) -> Iterator[None]:
        """The faster kernels never form the weights."""
        usual = self._decoder.config._attn_implementation
        self._decoder.set_attn_implementation("eager")
        try:
            yield
        finally:
            self._decoder.set_attn_implementation(usual)


def extended(prompt: TokenizedPrompt, tokens: Sequence[int]) -> TokenizedPrompt:
    """`prompt`, followed by text."""
    positions = torch.cat([prompt.positions, prompt.positions[:, -1:] + 1 + torch.arange(len(tokens))], dim=1)
    return replace(prompt, ids=[*prompt.ids, *tokens], keys=(*prompt.keys, *tokens), positions=positions)
