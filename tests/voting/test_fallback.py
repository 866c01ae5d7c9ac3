"""Answering cheaply, and in a costlier spec where the model is unsure."""

import json

import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.cli.main import main
from tests.backends.server import Server, say
from tests.runs.studies import figures, is_marked, number_in, rows_of, saved

PICTURE = Image.effect_noise((320, 240), 40).convert("RGB")
YES_NO = sl.Answer(type="yes_no")
OUTAGE = sl.Reply("", "failed", "HTTP 503", transient=True)


def no(confidence):
    return sl.Reply("[[no]]", usage=sl.Usage(10, 1), probabilities={"no": confidence, "yes": 1 - confidence})


@pytest.mark.parametrize(
    ("replies", "status", "answer"),
    [
        ([no(0.95)], "ok", "no"),
        ([no(0.75)], "ok", "no"),
        (["[[no]]"], "ok", "no"),
        ([no(0.6), "[[yes]]"], "ok", "yes"),
        (["Who can tell?", "[[yes]]"], "ok", "yes"),
        ([None, "[[yes]]"], "ok", "yes"),
        ([no(0.6), "Who can tell?"], "ok", "no"),
        (["Who can tell?", "Who can tell?"], "unparsed", None),
        ([OUTAGE], "failed", None),
        ([no(0.6), OUTAGE], "failed", None),
    ],
)
def test_the_costly_spec_is_asked_only_where_the_model_is_unsure(replies, status, answer):
    out = sl.fallback("plain", "scaffold", 0.75).compile(PICTURE, "Is it?", answer=YES_NO)
    for at, reply in enumerate(replies):
        assert not out.done and is_marked(out.messages) == bool(at) and out.most_calls == 2 - at
        out = out.next(reply)
    assert out.done and (out.result.status, out.result.answer) == (status, answer)
    assert (len(out.turns), out.fell_back) == (len(replies), len(replies) == 2)


def test_ask_falls_back_on_tiles_and_sums_the_tokens():
    result = sl.ask(
        sl.fallback("plain", "tiled"), PICTURE, "Is there a cat?", lambda _: no(0.6), answer=YES_NO
    )
    assert (result.answer, result.usage.input_tokens) == ("no", 60)


def doubting(messages):
    return "[[yes]]" if is_marked(messages) else no(0.6 if number_in(messages) < 3 else 0.99)


def test_a_run_stores_the_threshold_and_replays_the_arm(tmp_path):
    def run(threshold, count=8):
        arms = {"plain": "plain", "either": sl.fallback("plain", "scaffold", threshold)}
        return sl.run(arms, rows[:count], doubting, tmp_path / "out")

    rows = rows_of(tmp_path, 10)
    results = run(0.9)
    assert (results.arms[1].value, results.arms[1].turns, results.calls) == (3 / 8, 11, 11)
    assert figures(sl.rescore(tmp_path / "out")) == figures(results)
    assert run(0.9, 10).calls == 2
    with pytest.raises(sl.InputError, match="`either` has other settings"):
        run(0.5, 10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("plain", "scan", 80), "from 0 to 1"),
        (("plain", "scan", float("nan")), "from 0 to 1"),
        (("plain", "scan", "0.5"), "from 0 to 1"),
        (("plain", "plain"), "two different specs"),
        (("plain", "general"), "two single specs"),
    ],
)
def test_a_bad_fallback_is_refused(arguments, message):
    with pytest.raises(sl.InputError, match=message):
        sl.fallback(*arguments)


def test_the_command_adds_an_arm(tmp_path, capsys):
    def reply(request):
        return say("[[yes]]" if is_marked(request.body["messages"]) else "Who can tell?")

    data = saved(rows_of(tmp_path, 4), tmp_path / "data.jsonl")
    with Server(reply) as server:
        words = ["run", "plain", "--data", str(data), "-m", "openai:m", "--base-url", server.url, "--json"]
        words += ["--no-follow-up", "-o", str(tmp_path / "out"), "--fallback"]
        assert [main([*words, bad]) for bad in ("plain", "plain,scaffold,often", "plain,scaffold,2")] == [
            2
        ] * 3
        assert main([*words, "plain,scaffold,0.8"]) == 0
    arm = json.loads(capsys.readouterr().out)["arms"][1]
    assert (arm["name"], arm["value"], arm["turns"]) == ("plain, then scaffold below 0.8", 1, 8)
