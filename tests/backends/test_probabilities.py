"""The probabilities of answers: from tokens, from servers that may refuse them, and from functions."""

import asyncio
import math

import numpy as np
import pytest

import scaffoldlang as sl
from scaffoldlang.backends.tokens import TokenStep, at_answer, at_first_token
from scaffoldlang.client.cache import call_key
from scaffoldlang.client.client import Client
from tests.backends.calls import EXAMPLES, isolated, request, served  # noqa: F401
from tests.backends.server import Response, Server, error, say

YES_NO = ("yes", "no")
UNSURE = {" Yes": 0.5, " yes": 0.1, "No": 0.2, " Not": 0.1, " The": 0.1}


def steps(*written):
    """Each is a certain token, or the tokens of a step with the written one first."""
    weighed = ({each: 1.0, "~": 1e-9} if isinstance(each, str) else each for each in written)
    return [TokenStep(next(iter(each)), list(each.items())) for each in weighed]


def with_logprobs(*written, content=None, finish="stop"):
    tokens = [
        {
            "token": step.text,
            "logprob": math.log(step.likeliest[0][1]),
            "top_logprobs": [{"token": text, "logprob": math.log(p)} for text, p in step.likeliest],
        }
        for step in steps(*written)
    ]
    body = say(content or "".join(token["token"] for token in tokens), finish).body
    body["choices"][0]["logprobs"] = {"content": tokens}
    return Response(body)


def complete(backend, *requests):
    async def each():
        async with Client(backend, cache=False) as client:
            return [await client.complete(one) for one in requests]

    return asyncio.run(each())


@pytest.mark.parametrize(
    "written",
    [
        (UNSURE, "."),
        ("**", UNSURE, "**", ""),
        ("No", " doubt", " about", " it", ":", " [[", UNSURE, "]]"),
        (UNSURE, ",", " so", " [[", "yes", "]]"),
        ("The", " answer", " is", UNSURE),
        ("<think>", "answer", ":", " yes", "</think>", "\n", UNSURE),
    ],
)
def test_spellings_are_pooled_where_the_answer_is_first_stated(written):
    assert at_answer(steps(*written), YES_NO) == pytest.approx({"yes": 0.75, "no": 0.25})


@pytest.mark.parametrize(
    ("written", "candidates"),
    [
        (("There", " is", " no", " dog"), YES_NO),
        (("Nothing", " here"), YES_NO),
        (({"A": 0.6, "B": 0.4}, " dog"), ("A", "B")),
        (({"3": 0.6, "1": 0.4}, ""), ("1", "3", "12")),
        ((), YES_NO),
    ],
)
def test_no_figure_is_given_where_it_would_be_a_guess(written, candidates):
    assert at_answer(steps(*written), candidates) is None


def test_labels_of_several_tokens_multiply():
    written = steps("[[", {"1": 0.8, "3": 0.2}, {"2": 0.75, "]]": 0.25}, "]]")
    assert at_answer(written, ("1", "3", "12")) == pytest.approx({"1": 0.2, "3": 0.2, "12": 0.6})
    written = steps("[[(", "2", ",", " ", {"1": 0.9, "2": 0.1}, ")]]")
    assert at_answer(written, ("(1,1)", "(2,1)", "(2,2)")) == pytest.approx(
        {"(1,1)": 0, "(2,1)": 0.9, "(2,2)": 0.1}
    )


@pytest.mark.parametrize("first", [{"<think>": 1.0, "1": 1e-6}, {" ": 0.9, "1": 0.01}])
def test_a_model_that_begins_otherwise_has_no_scores(first):
    assert at_first_token(*steps(first), ("1", "2")) is None


def test_a_servers_confidence_reaches_the_result_and_the_cache(tmp_path):
    with Server(with_logprobs("The answer is yes", "\n", UNSURE, content="Yes")) as server:
        spec = sl.load("plain").set({"answer.type": "yes_no"})
        first, again = (
            sl.ask(spec, EXAMPLES / "cat.jpg", "A cat?", model=served(server), cache=tmp_path)
            for _ in range(2)
        )
    assert (first.answer, first.confidence, len(server.requests)) == ("yes", pytest.approx(0.75), 1)
    assert again.to_json() == first.to_json()


def test_only_a_request_for_scores_has_a_key_of_its_own():
    plain, scores = request(candidates=YES_NO), request(candidates=YES_NO, scores_only=True)
    assert call_key({}, request()) == call_key({}, plain) != call_key({}, scores)


def test_scores_alone_take_one_token():
    with Server(with_logprobs(UNSURE, finish="length")) as server:
        backend = served(server, max_tokens=50)
        assert backend.gives_probabilities is None
        (reply,) = complete(backend, request(candidates=YES_NO, scores_only=True))
    assert (reply.status, reply.text, reply.probabilities["yes"]) == ("ok", "yes", pytest.approx(0.75))
    assert ([each.body["max_tokens"] for each in server.requests], backend.gives_probabilities) == ([1], True)


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Unknown name 'logprobs'"),
        error(403, "You are not allowed to request logprobs from this model"),
        error(422, "Extra inputs are not permitted"),
        error(500, "Internal Server Error"),
        say("No"),
        Response({"choices": [{"message": {"content": "No"}, "logprobs": {"content": [{"token": 3}]}}]}),
    ],
)
@pytest.mark.parametrize("scores_only", [False, True])
def test_a_server_without_them_still_answers_and_is_asked_no_more(refusal, scores_only):
    with Server(lambda got: refusal if "logprobs" in got.body else say("No")) as server:
        backend, asked = served(server), request(candidates=YES_NO, scores_only=scores_only)
        replies = complete(backend, asked)
        before = len(server.requests)
        replies += complete(backend, asked)
    assert {(reply.status, reply.text, reply.probabilities) for reply in replies} == {("ok", "No", None)}
    (last,) = server.requests[before:]
    assert (last.body.keys() & {"logprobs", "max_tokens"}, backend.gives_probabilities) == (set(), False)


def test_a_server_that_allows_fewer_is_asked_for_fewer():
    refusal = error(400, "top_logprobs must be at most 5")
    with Server(lambda got: refusal if got.body["top_logprobs"] > 5 else with_logprobs(UNSURE)) as server:
        replies = complete(served(server), *[request(candidates=YES_NO)] * 2)
    assert all(reply.probabilities for reply in replies)
    assert [each.body["top_logprobs"] for each in server.requests] == [20, 5, 5]


def test_neither_an_outage_nor_a_bad_request_costs_the_probabilities():
    script = (
        error(400, "bad picture"),
        error(400, "bad picture"),
        error(503),
        error(500),
        with_logprobs(UNSURE),
    )
    with Server(*script) as server:
        bad, good = complete(served(server), *(request(text, candidates=YES_NO) for text in "ab"))
    assert (bad.status, good.probabilities["no"]) == ("failed", pytest.approx(0.25))


@pytest.mark.parametrize(
    ("name", "settings", "candidates"),
    [
        ("gpt-5", {}, YES_NO),
        ("m", {"reasoning_effort": "low"}, YES_NO),
        ("m", {"logprobs": None}, YES_NO),
        ("m", {}, ()),
    ],
)
def test_they_are_not_asked_of_a_reasoning_model_nor_where_unwanted(name, settings, candidates):
    with Server(say("No")) as server:
        complete(served(server, name, **settings), request(candidates=candidates))
    assert [each.body.keys() & {"logprobs", "top_logprobs"} for each in server.requests] == [set()]


@pytest.mark.parametrize(
    ("given", "confidence"),
    [({"Yes": 0.3, " yes": 0.3, "no": 0.2}, 0.75), ({"no": np.float32(0.25)}, 0.75), ({"maybe": 1}, None)],
)
def test_a_function_may_give_its_own(given, confidence):
    spec = sl.load("plain").set({"answer.type": "yes_no"})
    result = sl.ask(
        spec, EXAMPLES / "cat.jpg", "A cat?", model=lambda _: sl.Reply("Yes", probabilities=given)
    )
    assert result.confidence == pytest.approx(confidence)


@pytest.mark.parametrize(
    "given", [{"yes": -1}, {"yes": math.nan}, {"yes": 7}, {1: 0.5}, [0.5], {"yes": None}]
)
def test_what_is_no_probability_is_refused(given):
    with pytest.raises(sl.InputError, match="from 0 to 1"):
        sl.Reply("Yes", probabilities=given)


def test_a_label_and_a_letter_have_a_confidence():
    point = sl.load("grounding_grid").set({"answer.type": "point"}).compile(EXAMPLES / "cat.jpg", "Its nose?")
    first, second, *_ = point.request.candidates
    result = point.next(sl.Reply(f"[[{second}]]", probabilities={first: 0.4, second: 0.6})).result
    assert result.confidence == pytest.approx(0.6)
    choice = (
        sl.load("plain").set({"answer.type": "choice"}).compile(EXAMPLES / "cat.jpg", "?", choices=["x", "y"])
    )
    assert choice.next(sl.Reply("B", probabilities={"B": 0.9})).result.probabilities == pytest.approx(
        {"A": 0.1, "B": 0.9}
    )


def test_a_vote_has_the_mean_of_its_voters():
    specs = [sl.load(name).set({"answer.type": "yes_no"}) for name in ("plain", "scaffold", "grounding_grid")]
    out = sl.vote(specs).compile(EXAMPLES / "cat.jpg", "A cat?")
    for text, yes in (("yes", 0.9), ("no", 0.3), ("yes", 0.6)):
        out = out.next(sl.Reply(text, probabilities={"yes": yes}))
    assert (out.result.answer, out.result.confidence) == ("yes", pytest.approx(0.6))
