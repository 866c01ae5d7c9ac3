"""A faster vision tower on a CPU that has bfloat16 products (AVX-512 BF16) but no matrix unit (AMX).

Torch's fused attention computes at the speed of float32 there. Plain products, one head at a time so that
the scores stay in the processor's cache, use the bfloat16 instructions. The model is left as it was.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

_FEWEST_TOKENS = 256
"""With fewer, a loop over the heads costs more than it saves."""
_MOST_SCORES = 1 << 20
"""How many attention scores are held at once."""
_PLAIN_MLPS = ("Idefics3VisionMLP", "SmolVLMVisionMLP")
"""These compute `fc2(activation_fn(fc1(x)))`."""


def gains(model: Any) -> bool:
    """Whether `tuned` makes this model faster, on its device and in its number format."""
    suits = torch.cpu._is_avx512_bf16_supported() and not torch.cpu._is_amx_tile_supported()
    return bool(model.device.type == "cpu" and model.dtype == torch.bfloat16 and suits)


@contextmanager
def tuned(model: Any) -> Iterator[None]:
    """Within it, pictures are encoded with the faster kernels, which differ only in their rounding."""
    mlps = [module for module in model.modules() if _can_fuse(module)]
    for mlp in mlps:
        mlp.forward = partial(_fused, mlp)
    try:
        with ByHead():
            yield
    finally:
        for mlp in mlps:
            del mlp.forward


def _can_fuse(module: Any) -> bool:
    return (
        type(module).__name__ in _PLAIN_MLPS
        and module.config.hidden_act == "gelu_pytorch_tanh"
        and type(module.fc1) is torch.nn.Linear  # not quantised
        and "forward" not in vars(module)
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    )


def _fused(mlp: Any, states: torch.Tensor) -> Any:
    """OneDNN applies the GELU as it writes the product, at a quarter of the cost of a pass of its own."""
    return mlp.fc2(
        torch.ops.mkldnn._linear_pointwise(states, mlp.fc1.weight, mlp.fc1.bias, "gelu", [], "tanh")
    )


class ByHead(TorchFunctionMode):
    """Stands in for `scaled_dot_product_attention` where every token sees every other."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        output = (_by_head if func is scaled_dot_product_attention else func)(*args, **kwargs or {})
        if func is torch.conv2d and output.ndim == 4:
            # These are the patches. Otherwise every layer would add and normalise a transposed tensor.
            return output.contiguous(memory_format=torch.channels_last)
        return output


def _by_head(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *args: Any, **options: Any) -> Any:
    """The tensors are pictures x heads x tokens x width."""
    scale = options.get("scale") or query.shape[-1] ** -0.5
    others = (option for name, option in options.items() if name != "scale")
    unmasked = not args and not any(torch.is_tensor(option) or option for option in others)
    alike = query.ndim == 4 and query.shape == key.shape == value.shape
    if not (unmasked and alike and query.shape[2] >= _FEWEST_TOKENS):
        return scaled_dot_product_attention(query, key, value, *args, **options)
    output, rows = torch.empty_like(query), max(1, _MOST_SCORES // query.shape[2])
    for picture in zip(query * scale, key, value, output, strict=True):
        for queries, keys, values, attended in zip(*picture, strict=True):
            for some, into in zip(queries.split(rows), attended.split(rows), strict=True):
                into.copy_((some @ keys.T).softmax(-1) @ values)
    return output
