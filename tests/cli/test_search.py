"""`search`, and `run` with a vote."""

import json

import pytest

from scaffoldlang.cli.main import main
from tests.backends.server import Server, pictures, say
from tests.optimize.models import GUIDE, variant_in
from tests.runs.studies import rows_of, saved


@pytest.fixture
def scaffoldc(tmp_path, capsys, monkeypatch):
    """Against a server that is right with three rows or four."""
    monkeypatch.chdir(tmp_path)
    saved(rows_of(tmp_path, 24), tmp_path / "data.jsonl")
    (tmp_path / "space.scaf").write_text("grid { rows: 2..4, cols: 2 }\n" + GUIDE)

    def reply(request):
        variant = variant_in(request.body["messages"])
        scaffoldc.sizes |= {picture.size for picture in pictures(request.body["messages"])}
        return say("[[yes]]" if variant[0] in (3, 4) else "[[no]]")

    def scaffoldc(*words):
        status = main([*words, "--data", "data.jsonl", "-m", "openai:m", "--base-url", server.url])
        return status, *capsys.readouterr()

    scaffoldc.sizes = set()
    with Server(reply) as server:
        yield scaffoldc


def test_search_prints_the_winner_and_its_verdict(scaffoldc, tmp_path):
    words = "search", "space.scaf", "-o", "out", "--budget", "70", "--set", "canvas.max_side=200"
    status, out, _ = scaffoldc(*words, "--json")
    found = json.loads(out)
    assert (status, found["verdict"], found["best"]["grid.rows"] > 2) == (0, "helps", True)
    assert 60 < found["calls"] <= 70
    assert scaffoldc.sizes == {(200, 150)}

    status, out, err = scaffoldc(*words)
    assert "Against plain on 8 held-out items: +100.0 points of accuracy" in out
    assert "0 calls" in err and "best.scaf" in err
    assert "The best scaffold found" in (tmp_path / "out" / "report.html").read_text()
    assert main(["fmt", "--check", "out/best.scaf"]) == 0
    assert scaffoldc("run", "plain", "out/best.scaf", "-o", "again")[0] == 0


def test_rivals_get_the_common_settings_and_a_table(scaffoldc):
    words = "search", "space.scaf", "-o", "out", "--budget", "120", "--set", "canvas.max_side=200"
    status, out, _ = scaffoldc(*words, "--against", "grounding_grid, cot", "--against", "plain,cot")
    assert (status, scaffoldc.sizes) == (0, {(200, 150)})
    assert "Against the best rival, grounding_grid: +100.0 points of accuracy" in out
    assert [line.split()[0] for line in out.split("\n\n")[3].splitlines()] == [
        "rival",
        "grounding_grid",
        "cot",
    ]


def test_the_general_space_needs_only_data(scaffoldc):
    status, out, _ = scaffoldc("search", "general", "-o", "out", "--budget", "40", "--json")
    assert (status, json.loads(out)["raced"] > 5) == (0, True)


def test_too_small_a_budget_is_bad_input(scaffoldc, tmp_path):
    status, _, err = scaffoldc("search", "space.scaf", "-o", "out", "--budget", "5")
    assert (status, "needs at least" in err, (tmp_path / "out").exists()) == (2, True, False)


def test_a_vote_is_an_arm_with_its_calls_shown(scaffoldc, tmp_path):
    words = "run", "plain", "--vote", "space.scaf", "--vote", "cot, space.scaf,plain", "-o", "out"
    assert json.loads(scaffoldc(*words, "--dry-run", "--json")[1])["calls"] == 24 * 9
    status, out, _ = scaffoldc(*words)
    head, *rows = (line.split() for line in out.splitlines()[2:])
    assert (status, head[-4], [row[-5] for row in rows]) == (0, "calls", ["24", "72", "120"])
    assert [row[-6] for row in rows] == ["baseline", "helps", "inconclusive"]
    assert '"vote of 5 (cot, space, plain)",0,"Is item 0 here?","yes","no",0.0,"ok","[[no]]"' in (
        tmp_path / "out" / "answers.csv"
    ).read_text("utf-8")
    assert main(["rescore", "out"]) == 0


def test_a_proposer_shares_the_models_server(scaffoldc):
    words = "search", "space.scaf", "-o", "out", "--budget", "120", "--no-presets", "--max-calls", "1"
    status, out, _ = scaffoldc(*words, "--propose", "openai:writer", "--json")
    found = json.loads(out)
    assert (status, found["dropped"]["invalid"], found["raced"]) == (0, 2, 5)
    assert found["calls"] == found["total_calls"] <= 120
