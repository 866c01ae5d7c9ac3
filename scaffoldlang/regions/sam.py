"""Segment Anything (Kirillov et al., 2023), prompted with many single points.

This computes what transformers' `SamModel` does, from the same weights, in a cheaper order.

In the mask decoder, 7 tokens and 4,096 patches attend to each other. A head's scores are (T Wq')(P Wk')',
for tokens T and patches P. `SamModel` projects the patches, once for each point. Written as (T Wq' Wk) P',
only the tokens are projected; and the same holds for the values, and for attention the other way.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

_QUERIES_AT_ONCE = 1024
_POINTS_AT_ONCE = {"cpu": 2}
"""By device, or else 64. A CPU is fastest while the patches fit its cache."""


class PointPrompter:
    """Takes over a `SamModel` in float32, and computes in `dtype`."""

    def __init__(self, model: Any, processor: Any, dtype: torch.dtype) -> None:
        self._model, self._processor, self._dtype = model, processor, dtype
        # The prompt encoder stays in float32: 16 bits cannot tell nearby pixels apart.
        model.vision_encoder.to(dtype)
        model.mask_decoder.to(dtype)
        for layer in model.vision_encoder.layers:
            if not layer.window_size and layer.attn.use_rel_pos:
                layer.attn.forward = partial(_global_attention, layer.attn)

    @torch.inference_mode()
    def embed(self, image: Image.Image) -> tuple[Tensor, tuple[int, int]]:
        """The patches (count x channels), and the height and width that the picture has in SAM's square."""
        given = self._processor(images=image, return_tensors="pt")
        embedding = self._model.get_image_embeddings(
            given["pixel_values"].to(self._model.device, self._dtype)
        )
        height, width = given["reshaped_input_sizes"][0].tolist()
        return embedding[0].flatten(1).T.contiguous(), (height, width)

    @torch.inference_mode()
    def masks(self, patches: Tensor, extent: tuple[int, int], side: int) -> Iterator[tuple[Tensor, Tensor]]:
        """For a grid of `side` x `side` points, batches of logits (masks x h x w) and their predicted IoU.

        Each point gives three masks. They have a quarter of the resolution of `extent`, rounded up.
        """
        model, config = self._model, self._model.config.prompt_encoder_config
        steps = (torch.arange(side, device=model.device) + 0.5) / side
        points = torch.cartesian_prod(steps * extent[0], steps * extent[1]).flip(1)[None, :, None]
        prompts = model.prompt_encoder(points, torch.ones_like(points[..., 0]), None, None)[0][0]
        places = model.get_image_wide_positional_embeddings()[0].flatten(1).T.contiguous().to(self._dtype)
        patches = (patches + model.prompt_encoder.no_mask_embed.weight).to(self._dtype)
        height, width = (-(-4 * length // config.patch_size) for length in extent)
        for batch in prompts.to(self._dtype).split(_POINTS_AT_ONCE.get(model.device.type, 64)):
            tokens, seen = _transform(model.mask_decoder, batch, patches[None], places)
            grid = torch.unflatten(seen, 1, (config.image_embedding_size, -1))
            logits = _paint(model.mask_decoder, tokens, grid[:, : -(-height // 4), : -(-width // 4)])
            quality = model.mask_decoder.iou_prediction_head(tokens[:, 0])[:, 1:]
            yield logits[..., :height, :width].flatten(0, 1).float(), quality.flatten().float()


def _global_attention(attention: Any, hidden_states: Tensor) -> tuple[Tensor, None]:
    """The encoder's attention over a whole picture, without holding its 800 MB of position bias at once."""
    _, height, width, _ = hidden_states.shape
    heads = attention.num_attention_heads
    qkv = attention.qkv(hidden_states).reshape(height * width, 3, heads, -1).permute(1, 2, 0, 3).contiguous()
    queries = qkv[0].unflatten(1, (height, width))
    down = torch.einsum("nhwc,hkc->nhwk", queries, attention.get_rel_pos(height, height, attention.rel_pos_h))
    across = torch.einsum("nhwc,wkc->nhwk", queries, attention.get_rel_pos(width, width, attention.rel_pos_w))
    down, across, mixed = down.flatten(1, 2), across.flatten(1, 2), torch.empty_like(qkv[0])
    for head in range(heads):
        query, key, value = qkv[:, head, None, None]
        for start in range(0, height * width, _QUERIES_AT_ONCE):
            some = slice(start, start + _QUERIES_AT_ONCE)
            bias = (down[head, some, :, None] + across[head, some, None, :]).flatten(1)
            mixed[head, some] = functional.scaled_dot_product_attention(query[:, :, some], key, value, bias)
    return attention.proj(mixed.transpose(0, 1).reshape(hidden_states.shape)), None


def _transform(decoder: Any, prompts: Tensor, patches: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """The two-way transformer. Tokens and patches are points x count x channels."""
    outputs = torch.cat([decoder.iou_token.weight, decoder.mask_tokens.weight])
    tokens = first = torch.cat([outputs.expand(len(prompts), -1, -1), prompts], dim=1)
    for layer in decoder.transformer.layers:
        if layer.skip_first_layer_pe:
            tokens = layer.self_attn(*[tokens[:, None]] * 3)[0][:, 0]
        else:
            tokens = tokens + layer.self_attn(*[(tokens + first)[:, None]] * 2, tokens[:, None])[0][:, 0]
        tokens, placed = layer.layer_norm1(tokens), patches + places
        read = _read_patches(layer.cross_attn_token_to_image, tokens + first, placed, patches)
        tokens = layer.layer_norm2(tokens + read)
        tokens = layer.layer_norm3(tokens + layer.mlp(tokens))
        read = _read_tokens(layer.cross_attn_image_to_token, placed, tokens + first, tokens)
        patches = layer.layer_norm4(read.add_(patches))
    read = _read_patches(
        decoder.transformer.final_attn_token_to_image, tokens + first, patches + places, patches
    )
    return decoder.transformer.layer_norm_final_attn(tokens + read), patches


def _read_patches(attention: Any, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Tokens attend to patches. The keys' bias adds the same to every score, so softmax removes it."""
    heads = (attention.num_attention_heads, -1)
    asked = attention.q_proj(queries).unflatten(2, heads) * attention.scaling
    asked = torch.einsum("bthd,hdc->bthc", asked, attention.k_proj.weight.unflatten(0, heads))
    mixed = ((asked.flatten(1, 2) @ keys.mT).softmax(2) @ values).view(asked.shape)
    read = torch.einsum("bthc,hdc->bthd", mixed, attention.v_proj.weight.unflatten(0, heads))
    projected: Tensor = attention.out_proj(read.flatten(2) + attention.v_proj.bias)
    return projected


def _read_tokens(attention: Any, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Patches attend to tokens. Each head's weights sum to 1, so each carries a share of the last bias."""
    heads = (attention.num_attention_heads, -1)
    keys = attention.k_proj(keys).unflatten(2, heads) * attention.scaling
    bias = (keys * attention.q_proj.bias.unflatten(0, heads)).sum(3, keepdim=True)
    keys = torch.einsum("bthd,hdc->bthc", keys, attention.q_proj.weight.unflatten(0, heads))
    scores = (keys.flatten(1, 2) @ queries.mT).view(*keys.shape[:3], -1).add_(bias)
    values = attention.v_proj(values).unflatten(2, heads)
    values = torch.einsum("bthd,chd->bthc", values, attention.out_proj.weight.unflatten(1, heads))
    read: Tensor = scores.softmax(1).flatten(1, 2).mT @ (values + attention.out_proj.bias / heads[0]).flatten(
        1, 2
    )
    return read


def _paint(decoder: Any, tokens: Tensor, patches: Tensor) -> Tensor:
    """From patches (points x h x w x channels) to logits (points x 3 x 4h x 4w)."""
    count, height, width, _ = patches.shape
    norm = decoder.upscale_layer_norm
    pixels = _doubled(decoder.upscale_conv1, patches)
    pixels = functional.gelu(
        functional.layer_norm(pixels, norm.weight.shape, norm.weight, norm.bias, norm.eps)
    )
    pixels = functional.gelu(_doubled(decoder.upscale_conv2, pixels))
    readers = [mlp(tokens[:, 1 + at]) for at, mlp in enumerate(decoder.output_hypernetworks_mlps) if at]
    logits = (torch.stack(readers, 1) @ pixels.flatten(1, -2).mT).view(count, -1, height, width, 2, 2, 2, 2)
    return logits.permute(0, 1, 2, 4, 6, 3, 5, 7).reshape(count, -1, 4 * height, 4 * width)


def _doubled(convolution: Any, pixels: Tensor) -> Tensor:
    """A transposed 2 x 2 convolution as one product: (..., channels) gives (..., 2, 2, channels)."""
    weight = convolution.weight.permute(2, 3, 1, 0).flatten(0, 2)
    doubled = functional.linear(pixels.contiguous(), weight, convolution.bias.repeat(4))
    return doubled.view(*pixels.shape[:-1], 2, 2, -1)
