"""Several models and data sets in one command, and what they cost."""

import json

import pytest

import scaffoldlang as sl
from scaffoldlang.cli.main import main
from tests.backends.server import Server, error, say
from tests.optimize.models import SPACE, items
from tests.runs.studies import Model, figures, is_marked, rows_of, saved

BOTH = ["plain", "scaffold"]
A_CALL = (36 * 2 + 64 * 1 + 5 * 10) / 1e6
"""The test server's tokens at the price below."""
PRICE = {"input": 2, "output": 10, "cached": 1}


def helped(request):
    return say("[[yes]]" if is_marked(request.body["messages"]) else "[[no]]")


@pytest.fixture
def data(tmp_path):
    """The first set's answers are all yes, and half of the second's."""
    first, second = rows_of(tmp_path, 8), rows_of(tmp_path / "more", 16)
    second = [{**row, "answer": "unused", "gold": "yes" if n % 2 else "no"} for n, row in enumerate(second)]
    paths = saved(first, tmp_path / "first.jsonl"), saved(second, tmp_path / "second.jsonl")
    return ["--data", str(paths[0]), "--data", str(paths[1]), "--column", "answer=gold"], paths


@pytest.fixture
def scaffoldc(capsys):
    return lambda *words: (main(list(map(str, words))), *capsys.readouterr())


def test_each_model_has_its_own_server_and_settings_and_each_data_set_its_own_columns(
    tmp_path, data, scaffoldc
):
    first, second = data[1]
    out = tmp_path / "out"
    with Server(helped) as a, Server(say("[[yes]]")) as b:
        words = ["run", *BOTH, "--data", second, "--column", "answer=gold", "--data", first, "-o", out]
        words += ["--param", "top_p=0.5", "-m", "openai:a", "--base-url", a.url, "--param", "max_tokens=7"]
        words += ["-m", "openai:b", "--base-url", b.url]
        assert json.loads(scaffoldc(*words, "--dry-run", "--json")[1])["calls"] == 96 and not out.exists()
        status, table, _ = scaffoldc(*words)
        again = json.loads(scaffoldc(*words, "--json")[1])
    assert {
        (r.body["model"], r.body.get("max_tokens"), r.body["top_p"]) for r in a.requests + b.requests
    } == {
        ("a", 7, 0.5),
        ("b", None, 0.5),
    }
    assert (status, again["calls"], len(a.requests), len(b.requests)) == (0, 0, 48, 48)
    assert [(run["model"], run["data"], run["arms"][1]["delta"]) for run in again["runs"]] == [
        ("openai:a", "second.jsonl", 0),
        ("openai:a", "first.jsonl", 1),
        ("openai:b", "second.jsonl", 0),
        ("openai:b", "first.jsonl", 0),
    ]
    mean = next(line for line in table.splitlines() if line.startswith("mean"))
    assert mean.split() == ["mean", "25.0", "75.0", "(+50.0*)", "75.0", "75.0", "(+0.0)"]
    assert r"\multicolumn{2}{c}{openai:a}" in (out / "tables.tex").read_text()
    assert "| openai:b: scaffold |" in (out / "tables.md").read_text()
    assert "75.0 (+50.0*)" in (out / "report.html").read_text()
    assert json.loads(scaffoldc("rescore", out, "--json")[1]) == again
    assert scaffoldc("run", "plain", "--data", first, "-m", "openai:a", "-o", out)[0] == 2


def test_options_after_models_that_stand_together_hold_for_all(tmp_path, data, scaffoldc):
    with Server(say("[[yes]]")) as server:
        words = [
            "run",
            "plain",
            "--data",
            data[1][0],
            "-m",
            "openai:a",
            "-m",
            "openai:a",
            "--base-url",
            server.url,
        ]
        runs = json.loads(scaffoldc(*words, "-o", tmp_path / "out", "--json")[1])["runs"]
    assert [run["model"] for run in runs] == ["openai:a", "openai:a #2"]


@pytest.mark.parametrize(
    "words", [["search", "general", "--budget", "99", "-o", "x"], ["score", "--replies", "x"]]
)
def test_other_commands_refuse_a_second_data_set(data, scaffoldc, words):
    status, _, err = scaffoldc(*words, *data[0], "-m", "openai:a")
    assert status == 2 and "--data is given more than once" in err


def test_a_model_that_fails_leaves_the_others_results(tmp_path):
    rows = rows_of(tmp_path, 6)
    with Server(error(401)) as server:
        models = {"locked": sl.model("openai:m", base_url=server.url), "mine": Model()}
        results = sl.run(BOTH, {"one": rows, "two": sl.DataOptions(rows[:3])}, models, tmp_path / "out")
    assert [(run.manifest.model.name, run.arms[0].n) for run in results.runs] == [("mine", 6), ("mine", 3)]
    assert not results.complete and results.notes[0].startswith("locked on one: ")


def test_a_cell_is_what_its_run_alone_gives(tmp_path):
    rows, model = rows_of(tmp_path, 8), Model(lambda n, marked: "[[yes]]" if marked or n < 2 else "[[no]]")
    (run,) = sl.run(BOTH, rows, [model]).runs
    assert figures(run) == figures(sl.run(BOTH, rows, model))


def test_cost_and_latency_stand_beside_each_arm(tmp_path):
    rows = rows_of(tmp_path, 4)
    with Server(say("[[yes]]", delay=0.05)) as server:

        def run(name, out=None, **settings):
            return sl.run(BOTH, rows, sl.model(f"openai:{name}", base_url=server.url, **settings), out)

        own, listed, unknown = run("m", tmp_path / "out", price=PRICE), run("gpt-5.5"), run("m")
    assert own.arms[0].cost == pytest.approx(4 * A_CALL) == own.spent.cost / 2
    assert own.arms[0].latency >= 0.05 and sl.rescore(tmp_path / "out").arms[0].cost == own.arms[0].cost
    assert listed.arms[0].cost > 0 and "$0.00" in str(listed)
    assert unknown.arms[0].cost is None and "unknown" in str(unknown)


def test_a_dry_run_estimates_the_cost(tmp_path):
    cost = sl.run(BOTH, rows_of(tmp_path, 4), sl.model(pytest.fail, price="2,10"), dry_run=True)
    assert cost.cost == pytest.approx((2 * cost.input_tokens + 10 * 100 * cost.calls) / 1e6)
    assert sl.run(BOTH, rows_of(tmp_path, 4), pytest.fail, dry_run=True).cost is None


def test_max_cost_stops_a_run_cleanly_and_it_goes_on(tmp_path, scaffoldc):
    data = saved(rows_of(tmp_path, 30), tmp_path / "data.jsonl")
    with Server(helped) as server:
        words = [
            "run",
            *BOTH,
            "--data",
            data,
            "-m",
            "openai:m",
            "--base-url",
            server.url,
            "-o",
            tmp_path / "out",
        ]
        assert "needs a price" in scaffoldc(*words, "--max-cost", 1)[2] and not server.requests
        words += ["--param", f"price={json.dumps(PRICE)}", "--json"]
        status, out, err = scaffoldc(*words, "--max-cost", 24.5 * A_CALL)
        stopped = json.loads(out)
        assert (status, len(server.requests), stopped["arms"][1]["verdict"]) == (1, 24, "inconclusive")
        assert stopped["n"] + stopped["unfinished"] == 30 and "--max-cost" in err
        status, out, _ = scaffoldc(*words)
    assert (status, len(server.requests), json.loads(out)["arms"][1]["verdict"]) == (0, 60, "helps")


def test_max_cost_counts_billed_replies_that_hold_no_answer(tmp_path):
    with Server(say("[[yes]]"), say("", reasoning="Let me see.")) as server:
        model = sl.model("openai:m", base_url=server.url, price=PRICE)
        with pytest.raises(sl.ScaffoldError, match="could pass the --max-cost"):
            sl.run(BOTH, rows_of(tmp_path, 8), model, max_cost=4.5 * A_CALL)
        assert len(server.requests) == 4


def test_max_cost_stops_a_search_which_then_goes_on(tmp_path):
    with Server(say("[[yes]]")) as server:
        model = sl.model("openai:m", base_url=server.url, price=PRICE)
        with pytest.raises(sl.ScaffoldError, match="max-cost"):
            sl.search(SPACE, items(30), model, 100, tmp_path, max_cost=20.5 * A_CALL)
        assert len(server.requests) == 20
        assert sl.search(SPACE, items(30), model, 100, tmp_path).total_calls == len(server.requests) <= 100


def test_max_cost_cannot_be_kept_without_a_count_of_tokens(tmp_path):
    with pytest.raises(sl.ScaffoldError, match="reports no tokens"):
        sl.run(BOTH, rows_of(tmp_path, 9), sl.model(model := Model(), price=(1, 1)), max_cost=5)
    assert len(model.seen) == 1


@pytest.mark.parametrize("price", ["cheap", "1", (1, 2, 3, 4), {"input": -1, "output": 1}, 3])
def test_a_bad_price_is_refused(price):
    with pytest.raises(sl.InputError, match="million"):
        sl.model("openai:m", price=price)


def test_a_model_is_released_before_the_next_is_asked(tmp_path):
    events = []

    def noted(name):
        backend = sl.model(lambda messages: events.append(f"ask {name}") or "[[yes]]")
        backend.release = lambda: events.append(f"release {name}")
        return backend

    sl.run("plain", rows_of(tmp_path, 1), model={"a": noted("a"), "b": noted("b")}, out=tmp_path / "out")
    assert events == ["ask a", "release a", "ask b"]
