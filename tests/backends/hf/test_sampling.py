"""Samples differ when they should and repeat when they should, and a call can have settings of its own."""

from dataclasses import replace

import pytest

from scaffoldlang.backends.hf.backend import HFBackend
from scaffoldlang.core.errors import InputError
from tests.backends.hf.helpers import ask, complete_all

pytestmark = pytest.mark.model
HELLO = ask("Hello.")
LONG = {"min_new_tokens": 12}


def texts(backend, requests):
    return [reply.text for reply in complete_all(backend, requests)]


def test_each_seed_and_repeat_is_another_sample_that_can_be_had_again(tiny):
    requests = [replace(HELLO, seed=seed, repeat=repeat) for seed in range(2) for repeat in range(3)]
    first = texts(tiny(temperature=2, seed=1, **LONG), requests)
    assert len(set(first)) == 6
    assert texts(tiny(temperature=2, seed=1, **LONG), requests[::-1]) == first[::-1]
    assert len(set(texts(tiny(seed=1), requests))) == 1


def with_defaults(folder, **defaults):
    from transformers import GenerationConfig

    from tests.backends.hf.tiny import save

    config = GenerationConfig.from_pretrained(save("qwen2_5_vl", folder))
    config.update(do_sample=True, **defaults)
    config.save_pretrained(folder)
    return lambda **settings: HFBackend(str(folder), dtype="float32", max_new_tokens=12, **LONG, **settings)


@pytest.mark.parametrize(
    "asked", [{"temperature": 1}, {"do_sample": True, "seed": 1}, {"top_p": 0.99}], ids=str
)
def test_a_checkpoints_greedy_defaults_do_not_undo_sampling(tmp_path, asked):
    qwen = with_defaults(tmp_path, top_k=1, top_p=0.001, temperature=1e-6)
    samples = [replace(HELLO, repeat=repeat) for repeat in range(4)]
    assert len(set(texts(qwen(**asked), samples))) == 4
    assert len(set(texts(qwen(), [replace(each, settings=asked) for each in samples]))) == 4
    assert len(set(texts(qwen(**asked, top_k=1), samples))) == 1
    assert qwen(**asked).identity["settings"]["top_k"] == 0, "greedy replies that were cached must not serve"


def test_a_checkpoints_other_defaults_hold_also_after_a_greedy_call(tmp_path):
    backend = with_defaults(tmp_path, top_k=2, top_p=0.8)
    assert backend(temperature=1).identity["settings"].keys().isdisjoint({"top_k", "top_p"})
    sampling = {"temperature": 9, "seed": 1}
    _, later = texts(backend(), [HELLO, replace(HELLO, settings=sampling)])
    assert [later] == texts(backend(**sampling), [HELLO]) != texts(backend(**sampling, top_k=50), [HELLO])


def test_a_model_says_whether_it_samples_without_loading():
    greedy = [
        {},
        {"temperature": 0, "top_p": 0.5},
        {"top_k": 1},
        {"do_sample": False, "temperature": 1},
        {"seed": 1},
    ]
    assert not any(HFBackend("a/b", **given).samples for given in greedy)
    assert all(HFBackend("a/b", **given).samples for given in ({"temperature": 1}, {"do_sample": True}))
    assert not HFBackend("a/b").self_hosted


def test_a_requests_settings_hold_for_that_call_alone(tiny):
    calls = [
        {},
        {"max_tokens": 3, "min_new_tokens": None},
        {"repetition_penalty": 9},
        {"num_beams": 2},
        {"temperature": 2, "seed": 3},
    ]
    expected = [texts(tiny(**LONG | each), [HELLO])[0] for each in calls]
    assert len(set(expected)) > 2
    assert texts(tiny(**LONG), [replace(HELLO, settings=each) for each in calls * 2]) == expected * 2
    assert texts(tiny(temperature=2, **LONG), [replace(HELLO, settings={"temperature": 0})]) == expected[:1]


@pytest.mark.parametrize(
    "settings", [{"max_pixels": 9}, {"dtype": "float16"}, {"logprobs": 1}, {"top_p": -1}], ids=str
)
def test_a_setting_that_one_call_cannot_have_is_named(tiny, settings):
    backend = tiny()
    with pytest.raises(InputError, match=next(iter(settings))):
        complete_all(backend, [replace(HELLO, settings=settings)])
    assert texts(backend, [HELLO]) == texts(tiny(), [HELLO])
