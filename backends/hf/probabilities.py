"""Noting how likely each token of a reply was, from the scores that generating computes anyway."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, NamedTuple

import torch

from scaffoldlang.backends.tokens import TOP_TOKENS, TokenStep


class Likeliest(NamedTuple):
    """Some tokens of one step, with the model's own probabilities: no temperature or penalty is applied."""

    ids: list[int]
    probabilities: list[float]


class TokenTexts:
    """The texts of a tokenizer's tokens, and the tokens with which candidates begin."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._text, self._first_tokens = cache(self._decode), lru_cache(256)(self._encode)

    def likeliest(self, scores: torch.Tensor, candidates: tuple[str, ...]) -> Likeliest:
        """The likeliest tokens by these scores of the whole vocabulary, and those that begin a candidate."""
        top = scores.topk(min(TOP_TOKENS, len(scores))).indices.tolist()
        ids = sorted({*top, *self._first_tokens(candidates)})
        return Likeliest(ids, scores.float().log_softmax(-1)[ids].cpu().double().exp().tolist())

    def steps(self, tokens: Sequence[int], noted: Sequence[Likeliest]) -> list[TokenStep]:
        return [
            TokenStep(self._text(token), list(zip(map(self._text, ids), probabilities, strict=True)))
            for token, (ids, probabilities) in zip(tokens, noted, strict=True)
        ]

    def _decode(self, token: int) -> str:
        """After another token, since some tokenizers drop the space that a text begins with."""
        before = self._tokenizer.encode("a", add_special_tokens=False)
        without, whole = (
            self._tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
            for ids in (before, [*before, token])
        )
        return str(whole[len(without) :])

    def _encode(self, candidates: tuple[str, ...]) -> set[int]:
        words = {form for each in candidates for form in (each, each.capitalize(), each.upper())}
        texts = (space + word for word in words for space in ("", " "))
        return {
            token for text in texts for token in self._tokenizer.encode(text, add_special_tokens=False)[:1]
        }


@contextmanager
def noting(model: Any, vocabulary: TokenTexts, candidates: tuple[str, ...]) -> Iterator[list[Likeliest]]:
    """Notes each forward pass that `generate` makes for one sequence. A beam search leaves no notes."""
    noted: list[Likeliest] = []

    def note(module: Any, arguments: Any, output: Any) -> None:
        logits: Any = getattr(output, "logits", ())
        if candidates and len(logits) == 1:
            noted.append(vocabulary.likeliest(logits[0, -1], candidates))

    with model.register_forward_hook(note):
        yield noted
