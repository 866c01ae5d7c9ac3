import asyncio
import itertools
import os
import signal
import sys
import threading

import pytest

from scaffoldlang.client.blocking import run_blocking
from scaffoldlang.client.budget import Budget, BudgetSpentError
from scaffoldlang.client.client import Client
from scaffoldlang.core.errors import ScaffoldError
from tests.backends.calls import call, call_all, isolated, request, served  # noqa: F401
from tests.backends.server import Server, error, say


def test_concurrency_is_bounded_and_reached():
    barrier = threading.Barrier(4, timeout=20)
    with Server(lambda _: say(str(barrier.wait()))) as server:
        call_all(Client(served(server), concurrency=4), map(str, range(20)))
    assert (server.most_in_flight, len(server.requests)) == (4, 20)


def test_the_budget_is_hard_and_what_it_paid_for_is_kept():
    with Server(say("a", delay=0.02)) as server:
        with pytest.raises(BudgetSpentError, match="budget of 5 calls"):
            call_all(Client(served(server), cache=True, budget=Budget(5)), map(str, itertools.count()))
        assert len(server.requests) == 5
        paid = [r.body["messages"][0]["content"] for r in server.requests]
        assert len(call_all(Client(served(server), cache=True, budget=Budget(0)), paid)) == 5


def test_a_model_and_its_judge_share_a_budget_and_retries_count_once():
    budget = Budget(2)
    with Server(error(500), say("a")) as server:
        call(served(server), budget=budget)
    call(lambda _: "right", budget=budget)
    with pytest.raises(BudgetSpentError):
        call(lambda _: "right", budget=budget)


def test_a_spent_quota_ends_the_waits_of_other_calls():
    slow_down, spent = error(429, headers={"Retry-After": "100"}), error(429, type="insufficient_quota")
    with Server(slow_down, spent) as server, pytest.raises(ScaffoldError, match="quota"):
        call_all(Client(served(server), concurrency=2), "abcdef")
    assert len(server.requests) == 2


def test_one_caller_leaving_does_not_close_anothers_connection():
    async def both(backend):
        async def one(text):
            async with Client(backend) as client:
                return (await client.complete(request(text))).text

        return await asyncio.gather(one("a"), one("b"))

    with Server(say("slow", delay=0.3), say("quick")) as server:
        assert sorted(asyncio.run(both(served(server, max_retries=0)))) == ["quick", "slow"]


async def running_loop():
    return asyncio.get_running_loop()


def test_blocking_calls_share_a_loop_and_nest():
    async def nested():
        return run_blocking(running_loop())

    loop = run_blocking(running_loop())
    assert asyncio.run(nested()) is loop
    assert run_blocking(nested()) is not loop


def test_the_loop_survives_an_exit_from_within():
    async def leave():
        sys.exit(3)

    with pytest.raises(SystemExit):
        run_blocking(leave())
    assert run_blocking(running_loop()).is_running()


@pytest.mark.skipif(os.name == "nt", reason="sends a signal")
def test_ctrl_c_cancels_the_work_and_lets_it_clean_up():
    cleaned = []

    async def work():
        try:
            await asyncio.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            await asyncio.sleep(60)
        finally:
            await asyncio.sleep(0.01)
            cleaned.append(True)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_blocking(work())
    finally:
        signal.signal(signal.SIGINT, previous)
    assert cleaned


def test_a_request_is_prepared_while_it_waits_for_its_turn():
    prepared = []

    async def prepare(request):
        prepared.append(len(server.requests))

    with Server(lambda _: say("a", delay=0.2)) as server:
        model = served(server)
        model.prepare = prepare
        call_all(Client(model, cache=False, concurrency=1), ["first", "second"])
    assert len(prepared) == 2 and max(prepared) < 2
