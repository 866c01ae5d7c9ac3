"""The faster kernels of the vision tower give torch's own results, up to rounding."""

import pytest

from tests.backends.hf.helpers import FAMILIES, ask, assert_as_plain, photo

pytestmark = pytest.mark.model


@pytest.mark.parametrize("tokens", [300, 1100])
@pytest.mark.parametrize("options", [{}, {"scale": 0.3}, {"is_causal": True}, {"attn_mask": "random"}])
def test_it_is_scaled_dot_product_attention(tokens, options):
    import torch
    from torch.nn.functional import scaled_dot_product_attention

    from scaffoldlang.backends.hf.vision import ByHead

    torch.manual_seed(0)
    tensors = torch.randn(3, 2, tokens, 3, 8).transpose(2, 3)
    options = {"attn_mask": torch.rand(tokens, tokens) < 0.5} if "attn_mask" in options else options
    with ByHead():
        by_head = scaled_dot_product_attention(*tensors, **options)
    torch.testing.assert_close(by_head, scaled_dot_product_attention(*tensors, **options))


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_gives_the_plain_loops_tokens_with_it(tiny, family, monkeypatch):
    from scaffoldlang.backends.hf import vision

    monkeypatch.setattr(vision, "_FEWEST_TOKENS", 1)
    monkeypatch.setattr(vision, "gains", lambda _: True)
    backend = tiny(family)
    assert_as_plain(backend, [ask(photo("cat", (260, 120)), "Describe it.")])
    assert backend._engine.is_fast
    modules = list(backend.checkpoint.model.modules())
    assert any(map(vision._can_fuse, modules)) == (family in ("idefics3", "smolvlm"))
    assert not any("forward" in vars(module) for module in modules)
