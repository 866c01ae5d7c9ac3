"""A model that writes specs for the race."""

import re

import pytest

import scaffoldlang as sl
from scaffoldlang.optimize.proposer import proposed
from tests.optimize.models import GUIDE, SPACE, Known, Model, items
from tests.runs.studies import figures, lines_of, text_of

GOOD = "grid { rows: 7, cols: 7 }\n" + GUIDE


def fenced(*specs):
    return "Some ideas.\n" + "".join(f"```scaf\n{spec}\n```\nAnd:\n" for spec in specs)


def racer(**options):
    return Model(lambda variant: 0.95 if variant == (7, 7) else 0.4, **options)


class Writer:
    def __init__(self, *replies):
        self.replies, self.read = replies, []

    def __call__(self, messages):
        self.read.append(text_of(messages))
        return self.replies[min(len(self.read), len(self.replies)) - 1]


def test_a_proposal_can_win_and_its_writer_sees_no_held_out_item(tmp_path):
    model, writer = racer(), Writer(fenced("grid { rows: 0 }", GOOD), "I have no more.")
    found = sl.search(SPACE, items(120), model, 500, tmp_path, propose=writer, pictures=0)

    assert (found.best, found.best.name, found.verdict) == (sl.parse(GOOD), "proposal 1b", "helps")
    assert len(writer.read) == 2 and len(model.seen) + 2 == found.calls == found.total_calls <= 500
    shown = {int(number) for text in writer.read for number in re.findall(r"Is item (\d+)", text)}
    assert shown and not shown & {int(line["id"][1:]) for line in lines_of(tmp_path / "items.jsonl")}
    assert "could not be read" in writer.read[1] and "stands in place 1 " in writer.read[1]
    assert [(drop.name, drop.cause) for drop in found.dropped] == [
        ("proposal 1a", "invalid"),
        ("proposal 2", "invalid"),
    ]
    assert sl.rescore(tmp_path, pictures=0).best == sl.load(tmp_path / "best.scaf") == found.best


def test_a_resumed_search_replays_the_proposals(tmp_path):
    def search(model, writer, out=None):
        return sl.search(SPACE, items(60), model, 300, out, propose=writer, pictures=0)

    whole = search(racer(), Writer(fenced(GOOD)))
    with pytest.raises(OSError, match="killed"):
        search(racer(dies_at=215), first := Writer(fenced(GOOD)), tmp_path)
    resumed = search(racer(), second := Writer(fenced("dots {}")), tmp_path)
    assert (len(first.read), second.read, figures(resumed)) == (2, [], figures(whole))
    with pytest.raises(sl.InputError, match="its proposer differs"):
        search(racer(), None, tmp_path)


def test_a_proposer_that_fails_stops_the_search_until_it_is_back(tmp_path):
    def search(reply):
        return sl.search(SPACE, items(60), racer(), 300, tmp_path, propose=Known(lambda _: reply), pictures=0)

    with pytest.raises(sl.ScaffoldError, match="the call to the proposer failed: HTTP 400"):
        search(sl.Reply("", "failed", "HTTP 400"))
    assert search(fenced(GOOD)).best == sl.parse(GOOD)


@pytest.mark.parametrize(
    ("text", "cause", "why"),
    [
        ('extends "own.scaf"', "invalid", "only presets"),
        ("grid { rows: 2..4 }", "invalid", "one scaffold"),
        ("Just look harder!", "invalid", ""),
        ("zoom { by: score, steps: 8, beam: 8 }", "costly", "allows 5"),
    ],
)
def test_a_proposal_is_a_strangers_spec(tmp_path, monkeypatch, text, cause, why):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.scaf").write_text("dots {}")
    (drop,) = proposed(fenced(text), 1, 5)
    assert drop.cause == cause and why in drop.detail


def test_only_whole_blocks_count_and_no_more_than_were_asked_for():
    assert len(list(proposed(fenced(*[GOOD] * 50), 1, 1))) == 4
    assert list(proposed(fenced(GOOD) + "```scaf\ndots {", 1, 1)) == [sl.parse(GOOD)]


def test_a_proposal_that_cannot_be_used_on_the_data_is_dropped_and_listed():
    reply = fenced(
        "answer { type: integer }",
        "grid { font_size: 400px }",
        'extends "viser"',
        'prompt { user: "{{ question.__class__ }}" }',
    )
    found = sl.search(SPACE, items(45), racer(), 240, propose=Writer(reply, fenced(GOOD)))
    assert [(drop.name, drop.cause) for drop in found.dropped if drop.name.startswith("proposal")] == [
        ("proposal 1a", "contradictory"),
        ("proposal 1b", "undrawable"),
        ("proposal 1c", "duplicate"),
        ("proposal 1d", "contradictory"),
    ]
