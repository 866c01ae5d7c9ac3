"""The requests of one turn, on their way to a server."""

import threading

import pytest

import scaffoldlang as sl
from scaffoldlang.client.blocking import run_blocking
from scaffoldlang.client.budget import Budget, BudgetSpentError
from scaffoldlang.client.client import Client
from tests.backends.calls import isolated, served  # noqa: F401
from tests.backends.server import Server, error, say
from tests.compiler.oracles import red_boxes, squares, sure
from tests.support import photo, pictures

SCAN = sl.load("scan").set({"zoom.size": 64})


def converse(client, out):
    async def go():
        async with client:
            return await client.converse(out)

    return run_blocking(go())


@pytest.mark.parametrize(
    ("source", "question", "together"),
    [
        (sl.load("tiled"), "How many cups are there?", 4),
        (SCAN, "Point at the cup.", 4),
        (sl.vote("plain", "scaffold", "viser"), "What is it?", 3),
    ],
)
def test_a_server_gets_the_requests_of_a_turn_together(source, question, together):
    barrier = threading.Barrier(together, timeout=20)
    with Server(lambda _: say(f"[[{barrier.wait() * 0 + 60}]]")) as server:
        result = sl.ask(source, photo(), question, served(server), cache=False)
    assert result.status == "ok" and server.most_in_flight == together


def test_a_tile_that_is_turned_down_fails_the_conversation():
    with Server(say("[[1]]"), error(400), say("[[1]]")) as server:
        result = sl.ask("tiled", photo(), "How many cups?", served(server), cache=False)
    assert (result.status, result.answer) == ("failed", None)


def test_what_a_spent_budget_paid_for_is_kept():
    out = sl.load("tiled").compile(photo(), "How many cups?")
    with Server(say("[[1]]", delay=0.05)) as server:
        with pytest.raises(BudgetSpentError):
            converse(Client(served(server), cache=True, budget=Budget(3)), out)
        assert converse(Client(served(server), cache=True, budget=Budget(1)), out).result.answer == 4
    assert len(server.requests) == 4


def test_many_tiles_are_drawn_a_few_at_a_time(monkeypatch):
    batches, next_all = [], sl.Compiled.next_all
    monkeypatch.setattr(
        sl.Compiled, "next_all", lambda out, replies: batches.append(len(replies)) or next_all(out, replies)
    )
    out = sl.parse("tiles { rows: 6, cols: 6 }").compile(photo(), "How many cups?")
    assert converse(Client(lambda _: "[[1]]", concurrency=2), out).result.answer == 36
    assert batches == [9] * 4


def test_a_run_records_replays_and_draws_a_scan(tmp_path):
    box, asked = (420, 90, 520, 190), []
    squares((640, 480), box).save(tmp_path / "one.png")
    data = [
        {"image": str(tmp_path / "one.png"), "question": "Click the square.", "answer": box, "task": "click"}
    ]

    def model(messages):
        asked.append(messages)
        return sure(0.97 if red_boxes(pictures(messages)[0]) else 0.02)

    assert sl.run(SCAN, data=data, model=model, dry_run=True).calls == 16
    first = sl.run(SCAN, data=data, model=model, out=tmp_path / "run")
    asked.clear()
    again = sl.run(SCAN, data=data, model=model, out=tmp_path / "run")
    assert not asked and again.arms[0].turns == 16 and first.arms[0].value == again.arms[0].value > 0
    assert (tmp_path / "run" / "report.html").read_text().count("data:image/jpeg") >= 10
