"""What both paths share with transformers' `generate`, and the plain path, which is one call to it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from transformers import GenerationMixin, LogitsProcessorList

from scaffoldlang.backends.hf.checkpoint import Checkpoint
from scaffoldlang.backends.hf.hardware import first_line
from scaffoldlang.backends.hf.probabilities import Likeliest, TokenTexts, noting
from scaffoldlang.backends.sampling import sample_seed
from scaffoldlang.backends.tokens import at_answer, scored
from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.message import Reply, Request, Usage


class Generator:
    """Generates with the checkpoint's settings and a `call`'s own over them. Making one loads the weights."""

    def __init__(self, checkpoint: Checkpoint, call: Mapping[str, Any] | None = None) -> None:
        self._checkpoint, self._model = checkpoint, checkpoint.model
        self.vocabulary = TokenTexts(checkpoint.processor.tokenizer)
        self.generation, self.seed = (
            checkpoint.generation_for(call) if call else (checkpoint.generation, checkpoint.settings.seed)
        )
        # Greedy means one beam, whatever the checkpoint prefers. Its other settings stay in force.
        self._settings: dict[str, Any] = {"num_beams": 1, "max_length": None, **self.generation}
        defaults = self._model.generation_config
        if not self._settings["do_sample"]:
            self._settings |= {"temperature": None, "top_k": None, "top_p": None}  # else it warns
        ends = self._settings.get("eos_token_id", defaults.eos_token_id)
        try:
            self.ends: set[int] = {ends} if isinstance(ends, int) else set(ends or ())
            """The tokens that end a reply."""
            if defaults.pad_token_id is None and self.ends:
                defaults.pad_token_id = min(self.ends)
            self._try_settings()
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            given = ", ".join(f"{key}={value!r}" for key, value in self.generation.items())
            raise InputError(f"cannot generate with {given}: {first_line(error)}") from error

    def _try_settings(self) -> None:
        """A bad value should stop the run at once, not fail each of its requests."""
        config, device = self._model.config, self._model.device
        if type(self._model).generate is GenerationMixin.generate and not config.is_encoder_decoder:
            scores = torch.zeros((1, config.get_text_config().vocab_size), device=device)
            self.processors([1])(torch.ones((1, 1), dtype=torch.long, device=device), scores)

    def limit(self, prompt_tokens: int) -> int:
        """How many tokens may follow a prompt. Past its context, a model writes nonsense without failing."""
        context, wanted = self._checkpoint.context, int(self._settings["max_new_tokens"])
        if context and prompt_tokens >= context:
            raise ValueError(f"the prompt has {prompt_tokens} tokens, and the model's context is {context}")
        return min(wanted, context - prompt_tokens) if context else wanted

    def processors(self, ids: list[int]) -> Any:
        """The logits processors that `generate` builds for this prompt. The model is not run."""

        def capture(model: Any, input_ids: Any, logits_processor: Any, **kwargs: Any) -> Any:
            return logits_processor

        tokens = torch.tensor([ids], device=self._model.device)
        return self._model.generate(
            input_ids=tokens,
            attention_mask=torch.ones_like(tokens),
            custom_generate=capture,
            **self._settings | {"max_new_tokens": self.limit(len(ids)), "stop_strings": None},
        )

    def generate(self, request: Request, tensors: Any) -> Reply:
        """The plain path."""
        length = tensors["input_ids"].shape[1]
        settings: dict[str, Any] = self._settings | {"max_new_tokens": self.limit(length)}
        if request.scores_only:
            settings |= {"max_new_tokens": 1, "min_new_tokens": None, "num_beams": 1}
        if stops := settings.get("stop_strings"):
            settings["tokenizer"] = self._checkpoint.processor.tokenizer
        seed, device, dtype = self.seed, self._model.device, self._model.dtype
        settings["logits_processor"] = LogitsProcessorList([lambda ids, scores: check_scores(scores, dtype)])
        devices = [] if device.type == "cpu" else [device]
        with (
            torch.random.fork_rng(devices, enabled=seed is not None, device_type=device.type),
            noting(self._model, self.vocabulary, request.candidates) as noted,
        ):
            if seed is not None:
                torch.manual_seed(_seed_of(request, sample_seed(seed, request)))
            output = self._model.generate(**tensors.to(device, dtype=dtype), **settings)
        tokens = output[0, 1 if self._model.config.is_encoder_decoder else length :].tolist()
        reply = self.reply(tokens, length, stops=[stops] if isinstance(stops, str) else stops)
        return self.with_probabilities(reply, request, tokens, noted)

    def with_probabilities(
        self, reply: Reply, request: Request, tokens: Sequence[int], noted: Sequence[Likeliest]
    ) -> Reply:
        """The reply that `tokens` spell, with the probabilities that `request` asks for."""
        steps = self.vocabulary.steps(tokens, noted) if len(noted) == len(tokens) else []
        if request.scores_only:
            return scored(reply, steps, request.candidates)
        return replace(reply, probabilities=at_answer(steps, request.candidates))

    def reply(self, tokens: list[int], length: int, cached: int = 0, stops: list[str] | None = None) -> Reply:
        """`tokens` followed a prompt of `length` tokens."""
        ended = bool(tokens) and tokens[-1] in self.ends
        text = self._checkpoint.processor.tokenizer.decode(
            tokens[:-1] if ended else tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        if found := [text.index(stop) for stop in stops or () if stop in text]:
            text, ended = text[: min(found)], True
        usage = Usage(length, len(tokens), cached)
        if ended:
            return Reply(text.strip(), usage=usage)
        full = length + len(tokens) == self._checkpoint.context
        cause = "the model's context is full" if full else "raise `max_new_tokens`"
        return Reply(text.strip(), "truncated", f"cut off after {len(tokens)} tokens; {cause}", usage)


def check_scores(scores: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """The scores of the next token, unless they have overflowed: any token would then be chosen."""
    if (scores < torch.inf).all():
        return scores
    name = str(dtype).removeprefix("torch.")
    wider = {"float16": "set `dtype` to bfloat16 or float32", "bfloat16": "set `dtype` to float32"}
    hint = wider.get(name, "no `dtype` is wider, so its weights may be damaged")
    raise ScaffoldError(f"the model's scores are not numbers (NaN or infinite) in {name}; {hint}")


def _seed_of(request: Request, seed: int) -> int:
    """Follows from the request, so the order of calls does not matter."""
    parts = [[part if isinstance(part, str) else part.digest for part in m.parts] for m in request]
    return int.from_bytes(hashlib.sha256(json.dumps([seed, parts]).encode()).digest()[:7])
