"""Both paths give the probabilities of transformers' own forward pass, at no extra pass."""

import weakref
from dataclasses import replace

import pytest

from tests.backends.hf.helpers import FAMILIES, ask, complete_all, mixed_requests, warm

pytestmark = pytest.mark.model

LETTERS = tuple("BCDEFGHJKLMNOPQRSTUVWXYZ")


def by_one_pass(backend, request, candidates):
    import torch

    from scaffoldlang.backends.hf.inputs import ModelInputs

    checkpoint = backend.checkpoint
    with torch.inference_mode():
        scores = checkpoint.model(**ModelInputs(checkpoint).tensors(request)).logits[0, -1]
    ids = checkpoint.processor.tokenizer.convert_tokens_to_ids(list(candidates))
    return pytest.approx(dict(zip(candidates, scores[ids].softmax(-1).tolist(), strict=True)), abs=2e-3)


@pytest.mark.parametrize(("family", "fast"), [*((family, True) for family in FAMILIES), ("llava", False)])
def test_scores_alone_are_those_of_one_forward_pass(tiny, family, fast):
    backend = tiny(family, fast=fast, temperature=0.3, repetition_penalty=1.5)
    requests = [replace(each, candidates=LETTERS, scores_only=True) for each in mixed_requests()]
    for request, reply in zip(requests, complete_all(backend, requests), strict=True):
        assert reply.probabilities == by_one_pass(backend, request, LETTERS)
        assert reply.probabilities[reply.text] == max(reply.probabilities.values())
        assert (reply.status, reply.usage.output_tokens) == ("ok", 1)


@pytest.mark.parametrize("fast", [True, False])
def test_an_ordinary_reply_has_them_at_no_extra_pass(tiny, fast):
    (letter,) = tiny().checkpoint.processor.tokenizer.encode("C", add_special_tokens=False)
    backend = warm(tiny(fast=fast, max_new_tokens=1, sequence_bias=[[[letter], 100.0]]))
    request, passes = replace(ask("Which?"), candidates=LETTERS), []
    with backend.checkpoint.model.lm_head.register_forward_hook(lambda *_: passes.append(1)):
        (reply,) = complete_all(backend, [request])
    assert (reply.text, len(passes)) == ("C", 1)
    assert reply.probabilities == by_one_pass(backend, request, LETTERS)


def test_labels_that_begin_alike_have_no_scores(tiny):
    labels = tuple(letter + digit for letter in LETTERS for digit in "12")
    (reply,) = complete_all(tiny(), [replace(ask("Which?"), candidates=labels, scores_only=True)])
    assert (reply.status, reply.probabilities) == ("ok", None)


def test_released_weights_are_freed_and_load_again(tiny):
    backend = tiny()
    before = complete_all(backend, [ask("Hello.")])
    weights = weakref.ref(backend.checkpoint.model)
    backend.release()
    assert weights() is None
    assert complete_all(backend, [ask("Hello.")]) == before
