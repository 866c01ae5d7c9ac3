"""The fast path gives the tokens of a plain `generate` loop, and does shared work once."""

import pytest

from scaffoldlang.backends.hf.backend import HFBackend
from tests.backends.hf.helpers import (
    FAMILIES,
    ask,
    assert_as_plain,
    complete_all,
    mixed_requests,
    photo,
    warm,
)

pytestmark = pytest.mark.model


def watch(module):
    """Records the keyword arguments of each forward pass."""
    seen = []
    module.register_forward_pre_hook(lambda _, args, kwargs: seen.append(kwargs), with_kwargs=True)
    return seen


@pytest.mark.parametrize("family", FAMILIES)
def test_a_batch_of_mixed_sizes_gives_the_plain_loops_tokens(tiny, family):
    backend, requests = tiny(family), mixed_requests()
    replies = assert_as_plain(backend, requests)
    assert backend._engine.is_fast
    assert replies[0].text != replies[2].text, "the pixels must matter, or this test shows nothing"
    assert len({reply.usage.output_tokens for reply in replies}) > 1
    # Now from the cache, after `generate` has left another prompt's `rope_deltas` on the model.
    again = complete_all(backend, requests[::-1])[::-1]
    assert [reply.text for reply in again] == [reply.text for reply in replies]
    assert all(reply.usage.cached_tokens == reply.usage.input_tokens - 1 for reply in again)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_scores_are_those_of_one_forward_pass(tiny, family, monkeypatch):
    import torch

    from scaffoldlang.backends.hf.inputs import ModelInputs

    monkeypatch.setattr("scaffoldlang.backends.hf.fast._PASS_TOKENS", 23)  # cuts inside pictures
    backend, requests = warm(tiny(family, max_new_tokens=1)), mixed_requests()
    model, inputs, seen = backend.checkpoint.model, ModelInputs(backend.checkpoint), []
    hook = model.lm_head.register_forward_hook(lambda _, args, logits: seen.append(logits[:, -1]))
    replies = complete_all(backend, requests)
    hook.remove()
    for request, reply, scores in zip(requests, replies, torch.cat(seen), strict=True):
        tensors = inputs.tensors(request)
        assert reply.usage.input_tokens == tensors["input_ids"].shape[1]
        with torch.inference_mode():
            torch.testing.assert_close(scores, model(**tensors).logits[0, -1], atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    "settings",
    [
        {"repetition_penalty": 3},
        {"min_new_tokens": 90, "max_new_tokens": 100, "no_repeat_ngram_size": 2},
        {"batch_size": 2, "cache_gb": 0},
        {"max_pixels": 28 * 28 * 12},
        {"num_beams": 2},
        {"fast": False},
    ],
    ids=str,
)
def test_settings_mean_what_they_mean_to_transformers(tiny, settings):
    assert_as_plain(tiny(**settings), mixed_requests()[1:6])


def test_another_family_takes_the_plain_path(tiny):
    backend = tiny("gemma3")
    assert_as_plain(backend, mixed_requests())
    assert not backend._engine.is_fast


def test_the_checkpoints_penalty_holds_but_it_does_not_sample(tiny, tmp_path):
    from transformers import GenerationConfig

    from tests.backends.hf.tiny import save

    folder = save("qwen2_5_vl", tmp_path)
    config = GenerationConfig.from_pretrained(folder)
    config.update(do_sample=True, temperature=5.0, repetition_penalty=3.0)
    config.save_pretrained(folder)
    backend = HFBackend(folder, dtype="float32", max_new_tokens=12)
    assert_as_plain(backend, mixed_requests(), reference=tiny(repetition_penalty=3.0))


def test_pictures_and_prefixes_are_read_once_and_decoding_is_batched(tiny):
    backend = warm(tiny(min_new_tokens=12))
    core = backend.checkpoint.model.model
    pictures, passes = watch(core.visual), watch(core.language_model)
    pairs = [(photo(name, (200, 150)), photo(name, (150, 200))) for name in ("cat", "coffee")]
    questions = [f"{letter}: what is there?" for letter in "ABCDEF"]
    replies = complete_all(backend, [ask(*pair, question) for pair in pairs for question in questions])
    assert len(pictures) == 4
    # The system prompt, then both photos, then all questions, then twelve steps.
    assert [len(kwargs["inputs_embeds"]) for kwargs in passes] == [1, 2, 12] + [12] * 12
    read = [reply.usage.input_tokens - reply.usage.cached_tokens for reply in replies]
    assert sum(read) == sum(kwargs["inputs_embeds"].shape[:2].numel() for kwargs in passes[:4])

    (later,) = complete_all(backend, [ask(*pairs[0], "G: what is there?")])
    assert len(pictures) == 4
    assert later.usage.input_tokens - later.usage.cached_tokens == read[-1]


def test_sampling_varies_and_a_seed_makes_it_independent_of_order(tiny):
    requests = mixed_requests()[:4]
    replies = complete_all(tiny(temperature=2), requests[:1] * 6)
    assert len({reply.text for reply in replies}) > 1
    forward = complete_all(tiny(temperature=2, seed=1), requests)
    assert forward == complete_all(tiny(temperature=2, seed=1), requests[::-1])[::-1]
    assert forward != complete_all(tiny(temperature=2, seed=2), requests)
    greedy = complete_all(tiny(), requests)
    assert complete_all(tiny(temperature=0, top_p=0.5), requests) == greedy
    assert complete_all(tiny(top_k=1), requests) == greedy


def test_a_stop_string_ends_the_reply(tiny):
    request = mixed_requests()[:1]
    (whole,) = complete_all(tiny(min_new_tokens=30, max_new_tokens=30), request)
    stop = next(character for character in whole.text[3:] if character.isascii() and character.isalpha())
    (reply,) = complete_all(tiny(min_new_tokens=30, max_new_tokens=30, stop=stop), request)
    assert (whole.status, reply.status) == ("truncated", "ok")
    assert reply.text == whole.text.partition(stop)[0].strip()


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_in_half_precision_the_plain_path_is_reproducible(tiny, dtype):
    requests = mixed_requests()
    assert_as_plain(tiny("qwen3_vl", dtype=dtype, fast=False), requests)
    assert "failed" not in {reply.status for reply in complete_all(tiny("qwen3_vl", dtype=dtype), requests)}


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_fast_path_passes_its_own_check(tiny, family, dtype):
    from scaffoldlang.backends.hf.selfcheck import fast_path_fault

    assert fast_path_fault(tiny(family, dtype=dtype).checkpoint) is None


@pytest.mark.parametrize("family", ["idefics3", "qwen2_5_vl"])
@pytest.mark.parametrize("lost", ["mm_encoder_outputs", "cache", "position_ids", "attention_mask", None])
def test_a_transformers_that_ignores_or_refuses_an_argument_gets_the_plain_path(
    tiny, monkeypatch, caplog, family, lost
):
    from scaffoldlang.backends.hf.batch import Batch

    def forward(self, module, pieces, real=Batch._forward):
        def changed(**arguments):
            if lost is None:
                raise TypeError("unexpected keyword argument")
            return module(**{name: value for name, value in arguments.items() if name != lost})

        return real(self, changed, pieces)

    monkeypatch.setattr(Batch, "_forward", forward)
    backend = tiny(family)
    assert_as_plain(backend, mixed_requests()[:2])
    assert not backend._engine.is_fast
    assert caplog.text.count("takes the slower plain path") == 1
