"""Trying the fast path against transformers' own forward pass, before any reply depends on it.

The fast path calls the inner parts of a model, whose arguments change between releases of transformers.
An argument that is no longer known may be ignored without an error, so the scores themselves are compared.
"""

import copy
import math

import numpy as np
import torch
from PIL import Image

from scaffoldlang.backends.hf import fast
from scaffoldlang.backends.hf.batch import Batch
from scaffoldlang.backends.hf.calls import PendingCall
from scaffoldlang.backends.hf.checkpoint import Checkpoint
from scaffoldlang.backends.hf.generation import Generator
from scaffoldlang.backends.hf.hardware import first_line
from scaffoldlang.backends.hf.inputs import ModelInputs
from scaffoldlang.backends.hf.prefixes import PrefixTree
from scaffoldlang.backends.hf.prompts import Prompts
from scaffoldlang.core.message import Message, Request
from scaffoldlang.core.picture import Picture

_TOLERANCE = {torch.float32: 0.005, torch.float16: 0.05, torch.bfloat16: 0.1}
"""How far rounding may move the scores, as a share of their spread."""


def fast_path_fault(checkpoint: Checkpoint) -> str | None:
    """Why the fast path cannot be trusted with this model, or None if it gives the plain path's scores."""
    model, trial = checkpoint.model, _with_small_pictures(checkpoint)
    noise = np.random.default_rng(0).integers(0, 256, (56, 112, 3), dtype=np.uint8)
    # Of two lengths, so that the batch is padded.
    asked = [(Picture(Image.fromarray(noise)), "What is it?"), ("Hello.",)]
    requests = [Request((Message("user", parts),)) for parts in asked]
    try:
        with torch.inference_mode():
            inputs = ModelInputs(trial)
            tensors = (inputs.tensors(request).to(model.device, dtype=model.dtype) for request in requests)
            plain = torch.cat([model(**each, logits_to_keep=1).logits[:, -1].float() for each in tensors])
            batched = _fast_scores(trial, inputs, requests)
    except Exception as error:  # noqa: BLE001 - whatever it is, the plain path may still work
        return f"{type(error).__name__}: {first_line(error)}"
    if not plain.isfinite().all():
        return None  # the fault is the number format's, and the first call says so
    distance = float(((batched - plain).std(-1) / plain.std(-1)).max())
    if distance <= _TOLERANCE[checkpoint.dtype]:
        return None
    return f"its scores differ from the plain path's by {distance:.1%}"


def _fast_scores(checkpoint: Checkpoint, inputs: ModelInputs, requests: list[Request]) -> torch.Tensor:
    """The scores of each request's first token, as rows x vocabulary."""
    prompts, tree, generator = Prompts(checkpoint, inputs, 0), PrefixTree(0), Generator(checkpoint)
    built = [prompts.build(request) for request in requests]
    rows = [
        fast.BatchRow(PendingCall(Request(())), each, 1, generator.processors(each.ids)) for each in built
    ]
    fast.prefill(checkpoint.model, tree, rows)
    batch = Batch(checkpoint.model, [tree.states(row.prefix) for row in rows], room=1)
    return batch.predict([row.next_piece() for row in rows])


def _with_small_pictures(checkpoint: Checkpoint) -> Checkpoint:
    """The same weights, behind a processor that makes few tokens of a small picture."""
    trial = copy.copy(checkpoint)
    trial.image_settings = {}
    if tile := checkpoint.image_setting("max_image_size"):  # SmolVLM would enlarge it to a dozen large tiles
        side = tile["longest_edge"] // math.isqrt(checkpoint.processor.image_seq_len)
        trial.processor = copy.copy(checkpoint.processor)
        trial.processor.image_seq_len = 1
        trial.image_settings = {"max_image_size": {"longest_edge": side}, "size": {"longest_edge": 2 * side}}
    return trial
