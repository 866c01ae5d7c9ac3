"""Forward passes over several sequences, each of which continues a past of its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from transformers.cache_utils import Cache, DynamicLayer
from transformers.modeling_outputs import BaseModelOutputWithPooling


class Piece(NamedTuple):
    """The next tokens of one sequence."""

    ids: list[int]
    positions: torch.Tensor
    features: Sequence[torch.Tensor] = ()


def state_shape(model: Any) -> tuple[int, int, int]:
    """Layers, key heads and the width of a head."""
    config = model.config.get_text_config()
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    return config.num_hidden_layers, heads, width


class Batch:
    """Keys and values lie in one buffer that is written in place; transformers' own is copied at each step.

    Pasts are padded on the left and new pieces on the right. The mask hides both.
    """

    states: torch.Tensor
    """layers x 2 x rows x heads x tokens x width."""
    _mask: torch.Tensor

    def __init__(self, model: Any, pasts: Sequence[Sequence[torch.Tensor]], room: int) -> None:
        """Each past is a list of states (see `PrefixTree`). There is `room` for that many more tokens."""
        self._model = model
        lengths = [sum(states.shape[-2] for states in past) for past in pasts]
        self.length = max(lengths)
        self._allocate(len(pasts), self.length + room)
        for row, (past, length) in enumerate(zip(pasts, lengths, strict=True)):
            start = self.length - length
            self.states[:, :, row, :, :start] = 0  # a masked NaN would still spread
            self._mask[row, start : self.length] = True
            for states in past:
                self.states[:, :, row, :, start : start + states.shape[-2]] = states
                start += states.shape[-2]

    def read(self, pieces: Sequence[Piece]) -> None:
        """Adds the pieces' states to the buffer."""
        self._forward(self._model.model, pieces)

    def predict(self, pieces: Sequence[Piece]) -> torch.Tensor:
        """Reads one token of each sequence and gives the scores of the next, as rows x vocabulary."""
        logits: torch.Tensor = self._forward(self._model, pieces).logits
        return logits[:, -1].float()

    def drop(self, row: int) -> None:
        """The last row takes the place of `row`."""
        if row != len(self._mask) - 1:
            self.states[:, :, row, :, : self.length] = self.states[:, :, -1, :, : self.length]
            self._mask[row] = self._mask[-1]
        self.states, self._mask = self.states[:, :, :-1], self._mask[:-1]

    def _allocate(self, rows: int, tokens: int) -> None:
        layers, heads, width = state_shape(self._model)
        shape = (layers, 2, rows, heads, tokens, width)
        self.states = torch.empty(shape, dtype=self._model.dtype, device=self._model.device)
        self._mask = torch.zeros((rows, tokens), dtype=torch.bool)

    def _grow(self, tokens: int) -> None:
        states, mask = self.states[..., : self.length, :], self._mask[:, : self.length]
        self._allocate(len(mask), tokens)
        self.states[..., : self.length, :], self._mask[:, : self.length] = states, mask

    def _forward(self, module: Any, pieces: Sequence[Piece]) -> Any:
        width = max(len(piece.ids) for piece in pieces)
        end = self.length + width
        if end > self._mask.shape[1]:
            self._grow(end + max(64, end // 4))
        filler = int(self._model.config.image_token_id == 0)  # any id but a picture's
        ids = torch.tensor([piece.ids + [filler] * (width - len(piece.ids)) for piece in pieces])
        positions = torch.zeros((len(pieces[0].positions), len(pieces), width), dtype=torch.long)
        for row, piece in enumerate(pieces):
            positions[:, row, : len(piece.ids)] = piece.positions
            self._mask[row, self.length : self.length + len(piece.ids)] = True
        device = self._model.device
        output = module(
            input_ids=ids.to(device),
            position_ids=positions.squeeze(0).to(device),
            attention_mask=self._mask[:, :end].to(device),
            cache=Cache(layers=[_Layer(states, self.length) for states in self.states]),
            mm_encoder_outputs=_encoder_outputs([part for piece in pieces for part in piece.features]),
            use_cache=True,
        )
        self.length = end
        return output


class _Layer(DynamicLayer):
    """One layer's view of the buffer."""

    def __init__(self, states: torch.Tensor, length: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._states, self._length = states, length
        self.is_initialized = True

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start, self._length = self._length, self._length + key_states.shape[-2]
        keys, values = self._states[..., : self._length, :]
        keys[..., start:, :], values[..., start:, :] = key_states, value_states
        return keys, values

    def get_seq_length(self) -> int:
        return self._length


def _encoder_outputs(features: Sequence[torch.Tensor]) -> dict[str, Any] | None:
    if not features:
        return None
    first, *deeper = torch.cat(list(features), dim=1)
    output: Any = BaseModelOutputWithPooling()
    output["pooler_output"], output["deepstack_features"] = [first], [[level] for level in deeper]
    return {"image": output}
