"""Prompts for the fast path: tokens, positions, and picture features that are computed once."""

from collections import OrderedDict
from collections.abc import Hashable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch

from scaffoldlang.backends.hf import vision
from scaffoldlang.backends.hf.batch import Piece
from scaffoldlang.backends.hf.checkpoint import Checkpoint
from scaffoldlang.backends.hf.inputs import ModelInputs, pictures_of
from scaffoldlang.core.message import Request
from scaffoldlang.core.picture import Picture


@dataclass(frozen=True)
class _Encoded:
    expansion: str
    """What the picture's placeholder turns into."""
    grid: torch.Tensor | None
    """Qwen's patch counts in time, height and width."""
    features: torch.Tensor
    """levels x tokens x width. Level 0 is the input; Qwen3-VL adds the others to its first layers."""


@dataclass(frozen=True, eq=False)
class TokenizedPrompt:
    ids: list[int]
    keys: tuple[Hashable, ...]
    """The ids, but (digest, index) for a picture's token, whose id is the same in every picture."""
    positions: torch.Tensor
    """axes x tokens. Qwen has three axes, and a picture advances them by less than its token count."""
    features: dict[str, torch.Tensor]
    """By digest."""

    def piece(self, start: int, end: int | None = None) -> Piece:
        return Piece(self.ids[start:end], self.positions[:, start:end], self._features_in(start, end))

    def _features_in(self, start: int, end: int | None) -> list[torch.Tensor]:
        """The features of the picture tokens among tokens `start` to `end`, in order."""
        runs: list[tuple[str, int, int]] = []
        for key in self.keys[start:end]:
            if isinstance(key, tuple):
                digest, index = key
                first = runs.pop()[1] if runs and index else index
                runs.append((digest, first, index + 1))
        return [self.features[digest][:, first:stop] for digest, first, stop in runs]


class Prompts:
    """Builds prompts, and keeps the features of recent pictures within `capacity` bytes."""

    def __init__(self, checkpoint: Checkpoint, inputs: ModelInputs, capacity: int) -> None:
        self._checkpoint, self._inputs, self._capacity = checkpoint, inputs, capacity
        self._pictures: OrderedDict[str, _Encoded] = OrderedDict()
        self.nbytes = 0
        self.encoded_tokens = 0
        """Picture tokens that have come out of the vision tower so far."""

    def build(self, request: Request) -> TokenizedPrompt:
        text = self._inputs.text(request)
        pictures = [(picture.digest, self._encoded(picture)) for picture in pictures_of(request)]
        ids = self._inputs.token_ids(text, [encoded.expansion for _, encoded in pictures])
        image_id = self._checkpoint.config.image_token_id
        slots = [(digest, i) for digest, encoded in pictures for i in range(encoded.features.shape[1])]
        if ids.count(image_id) != len(slots):
            raise ValueError("the model's chat template has no place for some of the pictures")
        remaining = iter(slots)
        return TokenizedPrompt(
            ids,
            tuple(next(remaining) if token == image_id else token for token in ids),
            self._positions(ids, [encoded.grid for _, encoded in pictures if encoded.grid is not None]),
            {digest: encoded.features for digest, encoded in pictures},
        )

    def trim(self, capacity: int | None = None) -> None:
        while self.nbytes > (self._capacity if capacity is None else capacity):
            self.nbytes -= self._pictures.popitem(last=False)[1].features.nbytes

    def _encoded(self, picture: Picture) -> _Encoded:
        if picture.digest not in self._pictures:
            self._pictures[picture.digest] = encoded = self._encode(picture)
            self.nbytes += encoded.features.nbytes
            self.encoded_tokens += encoded.features.shape[1]
        self._pictures.move_to_end(picture.digest)
        return self._pictures[picture.digest]

    def _encode(self, picture: Picture) -> _Encoded:
        model = self._checkpoint.model
        pixels = self._checkpoint.preprocess(picture.image)
        expansion = self._checkpoint.processor.replace_image_token(pixels, image_idx=0)
        grid = pixels.get("image_grid_thw")
        for key in ("rows", "cols"):
            pixels.pop(key, None)
        with vision.tuned(model) if vision.gains(model) else nullcontext():
            output = model.get_image_features(**pixels.to(model.device, dtype=model.dtype), return_dict=True)
        levels = [output.pooler_output, *(output.get("deepstack_features") or ())]
        return _Encoded(expansion, grid, torch.stack([level[0] for level in levels]))

    def _positions(self, ids: list[int], grids: list[torch.Tensor]) -> torch.Tensor:
        """Each forward pass is given these, so the `rope_deltas` kept on the model are never read."""
        core: Any = self._checkpoint.model.model
        if not hasattr(core, "get_rope_index"):
            return torch.arange(len(ids))[None]
        tokens = torch.tensor([ids])
        positions: torch.Tensor = core.get_rope_index(
            tokens,
            mm_token_type_ids=(tokens == self._checkpoint.config.image_token_id).int(),
            image_grid_thw=torch.cat(grids) if grids else None,
        )[0]
        return positions[:, 0]
