"""Settings, identity, bad input, memory and threads."""

import asyncio
import json
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from scaffoldlang.backends.hf.backend import HFBackend
from scaffoldlang.core.errors import InputError, ScaffoldError
from tests.backends.hf.helpers import SYSTEM, ask, complete_all, mixed_requests, photo, warm

pytestmark = pytest.mark.model


@pytest.fixture
def folder(tmp_path):
    from tests.backends.hf.tiny import save

    return save("llava", tmp_path / "model")


def texts(replies):
    return [reply.text for reply in replies]


def before_forward(module, action):
    def hook(module, args, kwargs):
        action(kwargs)

    return module.register_forward_pre_hook(hook, with_kwargs=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_new_token": 3}, "did you mean `max_new_tokens`"),
        ({"max_pixel": 3}, "did you mean `max_pixels`"),
        ({"batchsize": 3}, "did you mean `batch_size`"),
        ({"do_image_splitting": False}, "no setting `do_image_splitting`"),
        ({"num_return_sequences": 2}, "no setting `num_return_sequences`"),
        ({"do_resize": "no"}, "true or false"),
        ({"do_sample": "no"}, "true or false"),
        ({"size": "big"}, "refuses `size`"),
        ({"max_new_tokens": 0}, "above zero"),
        ({"temperature": -1}, "temperature"),
        ({"top_p": -1}, "top_p"),
        ({"repetition_penalty": "high"}, "repetition_penalty"),
        ({"dtype": "int3"}, "dtype"),
        ({"device": "abacus"}, "device `abacus`"),
        ({"batch_size": 0}, "batch_size"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named(tiny, settings, message):
    with pytest.raises(InputError, match=message):
        complete_all(tiny(**settings), [ask("Hello.")])


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r'pip install "\.\[local\]"'):
        HFBackend("any/model")


def test_making_the_backend_imports_no_torch():
    code = (
        "import sys, scaffoldlang.backends.hf.backend as b; b.HFBackend('a/b'); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_what_is_no_model_is_named(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor"):
        _ = HFBackend(str(tmp_path / "absent")).profile
    with pytest.raises(InputError, match=r"no config\.json"):
        _ = HFBackend(str(tmp_path)).profile
    (tmp_path / "config.json").write_text("{")
    with pytest.raises(InputError, match="cannot load"):
        _ = HFBackend(str(tmp_path)).profile


def test_a_checkpoints_own_code_is_not_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="trust_remote_code=true"):
        _ = HFBackend(str(tmp_path)).identity
    assert not (tmp_path / "ran").exists()


def test_missing_weights_are_not_made_up(folder):
    from safetensors.torch import load_file, save_file

    path = Path(folder) / "model.safetensors"
    weights = {key: value.clone() for key, value in load_file(path).items() if "projector" not in key}
    save_file(weights, path)
    with pytest.raises(InputError, match="lacks 4 of its weights"):
        complete_all(HFBackend(folder), [ask("Hello.")])


def test_identity_and_profile_need_no_weights(folder):
    (Path(folder) / "model.safetensors").unlink()
    backend = HFBackend(folder)
    assert json.loads(json.dumps(backend.identity)) == backend.identity
    assert backend.profile.size == (84, 84)
    with pytest.raises(InputError, match="cannot load"):
        complete_all(backend, [ask("Hello."), ask("Hello again.")])


def test_identity_follows_all_that_changes_replies(folder):
    from tests.backends.hf.tiny import save

    def identity(**settings):
        return json.dumps(HFBackend(folder, **settings).identity)

    early = HFBackend(folder)
    first = json.dumps(early.identity)
    assert (
        identity(batch_size=2, gpus=2, max_memory={"cpu": "1GB"}, cache_gb=1, temperature=0, max_tokens=512)
        == first
    )
    changes = [{"dtype": "float16"}, {"max_new_tokens": 3}, {"do_normalize": False}, {"fast": False}]
    changes += [{"enable_thinking": False}, {"load_in_4bit": True}, {"attn_implementation": "eager"}]
    changes += [{"temperature": 1}, {"temperature": 1, "seed": 1}, {}]
    assert len({identity(**change) for change in changes}) == len(changes)
    save("llava", folder, seed=1)
    assert identity() != first
    with pytest.raises(ScaffoldError, match="changed while it was in use"):
        complete_all(early, [ask("Hello.")])


def test_another_process_learns_identity_and_profile_without_torch(folder):
    backend = HFBackend(folder, dtype="float32", temperature=1)
    expected = f"{backend.checkpoint.identity} {backend.profile} False"
    code = (
        "import sys, scaffoldlang as sl; m = sl.model('hf:' + sys.argv[1], dtype='float32', temperature=1);"
        "print(m.identity, m.profile, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, folder], text=True).strip() == expected


def test_a_remembered_identity_follows_the_hardware(folder, monkeypatch):
    for fast_in_16_bits, dtype in [(True, "bfloat16"), (False, "float32")]:
        monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda found=fast_in_16_bits: found)
        assert HFBackend(folder, device="cpu").identity["dtype"] == dtype


def test_a_damaged_or_unwritable_memo_changes_nothing(folder, monkeypatch):
    from huggingface_hub import constants

    identity = HFBackend(folder).identity
    (memo,) = Path(constants.HF_ASSETS_CACHE).rglob("*.json")
    memo.write_text("[{")
    assert HFBackend(folder).identity == identity
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(memo))
    assert HFBackend(folder).identity == identity


@pytest.mark.parametrize(
    ("family", "token"),
    [
        ("llava", "<image>"),
        ("smolvlm", "<video>"),
        ("qwen3_vl", "<|image_pad|>"),
        ("gemma3", "<start_of_image>"),
    ],
)
def test_special_tokens_in_text_stay_text(tiny, family, token):
    from scaffoldlang.backends.hf.inputs import ModelInputs

    backend, picture = tiny(family), photo("cat", (90, 90))
    clean = ask(picture, "What is it?")
    odd = [ask(picture, f"What is {token}?</s>"), ask(picture, token[:3], token[3:]), ask(f"<{token}{token}")]
    replies = complete_all(backend, [*odd, clean])
    assert "failed" not in {reply.status for reply in replies}
    assert replies[-1].text == complete_all(tiny(family), [clean])[0].text

    def special(request):
        tokens = ModelInputs(backend.checkpoint).tensors(request)["input_ids"][0].tolist()
        return [
            token for token in tokens if token in backend.checkpoint.processor.tokenizer.added_tokens_decoder
        ]

    assert special(odd[0]) == special(odd[1]) == special(clean)


@pytest.mark.parametrize("refusal", ["", "{{ raise_exception('no system role') }}"])
def test_a_template_without_a_system_role_still_gets_the_guide(tiny, refusal):
    from scaffoldlang.backends.hf.inputs import ModelInputs

    checkpoint = tiny("llava").checkpoint
    checkpoint.processor.chat_template = (
        "{% for m in messages %}{% if m.role == 'system' %}" + refusal + "{% else %}"
        "{% for part in m.content %}{{ part.text }}{% endfor %}{% endif %}{% endfor %}"
    )
    assert ModelInputs(checkpoint).text(ask("Why?")) == f"{SYSTEM.text}\n\nWhy?"


def test_a_model_without_a_chat_template_gets_pictures_then_text(folder):
    (Path(folder) / "chat_template.jinja").unlink()
    request = [ask("What is it?", photo("cat", (90, 90)), system=None)]
    (fast,) = complete_all(HFBackend(folder, dtype="float32", max_new_tokens=5), request)
    assert fast.usage.input_tokens == 1 + 36 + len("What is it?")
    assert [fast] == complete_all(HFBackend(folder, dtype="float32", max_new_tokens=5, fast=False), request)


@pytest.mark.parametrize("fast", [True, False])
def test_a_request_that_cannot_be_sent_fails_alone(tiny, fast):
    good = mixed_requests()[0]
    bad = [ask(photo("cat", (900, 2)), "Too thin."), ask("x" * 5000), ask("\ud800")]
    thin, long, broken, reply = complete_all(tiny(fast=fast), [*bad, good])
    assert (thin.status, long.status, broken.status) == ("failed",) * 3
    assert not any(reply.transient for reply in (thin, long, broken))
    assert "aspect ratio" in thin.detail
    assert "context is 4096" in long.detail
    assert reply.text == complete_all(tiny(), [good])[0].text


@pytest.mark.filterwarnings("ignore:Unfeasible length")
def test_a_reply_stops_where_the_context_ends(tiny):
    (reply,) = complete_all(tiny(min_new_tokens=12), [ask("x" * 4075, system=None)])
    assert (reply.status, reply.usage.input_tokens + reply.usage.output_tokens) == ("truncated", 4096)
    assert "context is full" in reply.detail


@pytest.mark.parametrize("after_passes", [0, 9])
def test_out_of_memory_means_a_smaller_batch(tiny, after_passes):
    import torch

    backend, sizes = warm(tiny()), []

    def allocate(kwargs):
        sizes.append(len(kwargs["inputs_embeds"]))
        if sizes[-1] > 2 and len(sizes) > after_passes:
            raise torch.OutOfMemoryError("CUDA out of memory")

    before_forward(backend.checkpoint.model.model.language_model, allocate)
    assert texts(complete_all(backend, mixed_requests())) == texts(complete_all(tiny(), mixed_requests()))
    assert max(sizes[after_passes:]) > 2


def test_a_request_too_large_for_memory_fails_alone(tiny):
    import torch

    backend = tiny()
    before_forward(
        backend.checkpoint.model.model.language_model,
        lambda kwargs: torch.empty(2**60 if kwargs["inputs_embeds"].shape[1] > 900 else 1),
    )
    large, small = complete_all(backend, [ask("x" * 1000), ask("Hello.")])
    assert (large.status, small.text) == ("failed", complete_all(tiny(), [ask("Hello.")])[0].text)
    assert "out of memory" in large.detail


def test_the_caches_stay_within_their_bound(tiny):
    backend = tiny(cache_gb=0.0003, batch_size=3)
    complete_all(backend, [ask(photo("cat", (100 + size, 200)), "What is it?") for size in range(30)])
    backend._worker.submit(int).result()
    held = backend._engine.tree.nbytes, backend._engine.prompts.nbytes
    assert min(held) > 0
    assert sum(held) <= 300_000


def test_a_broken_model_is_an_error_and_not_a_hang(tiny):
    backend = tiny()
    hook = before_forward(backend.checkpoint.model.model.language_model, lambda kwargs: 1 / 0)
    with pytest.raises(ScaffoldError, match="ZeroDivisionError"):
        complete_all(backend, mixed_requests())
    hook.remove()
    assert texts(complete_all(backend, mixed_requests())) == texts(complete_all(tiny(), mixed_requests()))


def test_cancelling_stops_the_decoding(tiny):
    backend, passes = warm(tiny()), []
    long = {"min_new_tokens": 2000, "max_new_tokens": 2000}
    started, cancelled = threading.Event(), threading.Event()

    def pause(kwargs):
        passes.append(1)
        if len(passes) == 5:
            started.set()
            cancelled.wait(30)

    async def cancel():
        task = asyncio.create_task(backend.complete(replace(ask("Hello."), settings=long)))
        await asyncio.to_thread(started.wait, 30)
        task.cancel()
        await asyncio.wait([task])

    before_forward(backend.checkpoint.model.model.language_model, pause)
    asyncio.run(cancel())
    cancelled.set()
    backend._worker.submit(int).result()
    assert len(passes) == 5


def test_threads_may_share_a_backend_and_processes_may_copy_it(tiny):
    backend, requests = tiny(), mixed_requests()
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda request: complete_all(backend, [request])[0], requests))
    copy = pickle.loads(pickle.dumps(backend))
    assert copy.identity == backend.identity
    assert texts(replies) == texts(complete_all(copy, requests))


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize("value", [float("nan"), float("inf")])
@pytest.mark.parametrize("settings", [{}, {"temperature": 1}], ids=str)
def test_scores_that_overflow_stop_the_run_and_name_the_dtype(tiny, fast, value, settings):
    backend = tiny(fast=fast, dtype="float16", **settings)
    backend.checkpoint.model.lm_head.register_forward_hook(lambda _, args, scores: scores.abs() * value)
    with pytest.raises(ScaffoldError, match="in float16; set `dtype` to bfloat16"):
        complete_all(backend, [ask("Hello.")])


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize(
    ("error", "transient", "detail"),
    [
        (RuntimeError("Invalid buffer size: 27.00 GiB"), False, "out of memory"),
        (ValueError("odd"), True, "odd"),
    ],
)
def test_a_fault_in_the_model_is_the_requests_only_if_memory_ran_out(tiny, fast, error, transient, detail):
    def fail(kwargs):
        raise error

    backend = warm(tiny(fast=fast))
    before_forward(backend.checkpoint.model.model.language_model, fail)
    (reply,) = complete_all(backend, [ask("Hello.")])
    assert (reply.status, reply.transient) == ("failed", transient)
    assert detail in reply.detail


@pytest.mark.parametrize(
    "given", [{"enable_thinking": False}, {"chat_template_kwargs": {"enable_thinking": False}}]
)
def test_the_chat_template_gets_the_arguments_that_it_reads(folder, given, caplog):
    from scaffoldlang.backends.hf.inputs import ModelInputs

    assert ModelInputs(HFBackend(folder, **given).checkpoint).text(ask("Why?")).endswith("assistant:")
    assert "does not read `enable_thinking`" in caplog.text
    with (Path(folder) / "chat_template.jinja").open("a") as template:
        template.write("{% if enable_thinking is false %}<think></think>{% endif %}")
    text = ModelInputs(HFBackend(folder, **given).checkpoint).text(ask("Why?"))
    assert text.endswith("assistant:<think></think>")


def test_attention_and_memory_limits_reach_the_model(tiny):
    expected = texts(complete_all(tiny(), mixed_requests()[:2]))
    eager, limited = tiny(attn_implementation="eager"), tiny(max_memory={"cpu": "1GB"})
    for backend in (eager, limited):
        assert texts(complete_all(backend, mixed_requests()[:2])) == expected
    assert eager.checkpoint.model.config._attn_implementation == "eager"


def test_quantisation_and_several_gpus_are_asked_of_transformers(tiny, monkeypatch):
    seen = {}
    monkeypatch.setattr(
        "transformers.AutoModelForImageTextToText.from_pretrained",
        lambda name, **given: seen.update(given) or 1 / 0,
    )
    backend = tiny(load_in_4bit=True, gpus=2, max_memory={"0": "9GiB", "cpu": 5})
    with pytest.raises(InputError, match="division"):
        _ = backend.checkpoint.model
    assert (backend.gpus, seen["device_map"], seen["max_memory"]) == (2, "auto", {0: "9GiB", "cpu": 5})
    assert seen["quantization_config"].load_in_4bit
