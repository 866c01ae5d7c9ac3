import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.core.geometry import Box

PICTURE = Image.new("RGB", (600, 600), "grey")
GRIDS = [sl.parse(f"grid {{ rows: {n}, cols: {n} }}") for n in (3, 4, 5)]
BARE = [sl.parse(f'prompt {{ guide: "{n}" }}') for n in range(5)]


def polled(voters, replies, **options):
    out = sl.vote(voters[: len(replies)]).compile(PICTURE, "What?", **options)
    for reply in replies:
        assert not out.done
        out = out.next(reply)
    return out.result


@pytest.mark.parametrize(
    ("kind", "replies", "answer"),
    [
        ("yes_no", ["[[no]]", "[[yes]]", "Yes."], "yes"),
        ("yes_no", ["[[no]]", "[[yes]]"], "no"),
        ("yes_no", ["hmm", None, "[[yes]]"], "yes"),
        ("text", ["[[blue]]", "[[Dark  red]]", "[[dark red]]"], "Dark red"),
        ("integer", ["[[9]]", "[[2]]", "[[4]]"], 4),
        ("integer", ["[[9]]", "[[2]]", "[[9]]", "[[3]]", "[[4]]"], 9),
        ("list", ["[[cat, dog, dog]]", "[[dog, cat, hen]]", "[[dog, dog, fox]]"], ["cat", "dog", "dog"]),
        ("list", ["[[a1, b2]]", "[[b2, a1]]", "[[b2, a1]]"], ["b2", "a1"]),
    ],
)
def test_values_go_by_majority(kind, replies, answer):
    result = polled(BARE, replies, answer=sl.Answer(type=kind))
    assert (result.status, " ".join(result.answer.split()) if kind == "text" else result.answer) == (
        "ok",
        answer,
    )


def test_the_reply_is_one_that_backs_the_answer():
    result = polled(BARE, ["[[A]]", "Clearly [[B]]", "[[B]]", "[[C]]"], choices=["x", "y", "z"])
    assert (result.answer, result.reply) == ("B", "Clearly [[B]]")


def test_with_no_readable_reply_there_is_no_answer():
    result = polled(GRIDS, ["Hmm", None, "[[Z99]]"], answer=sl.Answer(type="point"))
    assert (result.status, result.answer) == ("unparsed", None)


def test_a_failed_call_is_not_outvoted():
    out = sl.vote(BARE).compile(PICTURE, "What?").next("[[a]]").next(sl.Reply("", "failed", "down"))
    assert (out.done, out.result.status, out.result.detail) == (True, "failed", "down")


@given(st.floats(1, 599), st.floats(1, 599))
def test_partitions_that_are_all_right_narrow_the_point_down(x, y):
    def holding(spec):
        anchors = spec.compile(PICTURE).scene.anchors
        return next(a for a in anchors if a.region.x0 <= x < a.region.x1 and a.region.y0 <= y < a.region.y1)

    cells = [holding(spec) for spec in GRIDS]
    point = polled(GRIDS, [f"[[{cell.label}]]" for cell in cells], answer=sl.Answer(type="point")).answer
    shared = cells[0].region.clip(cells[1].region).clip(cells[2].region)
    assert point == pytest.approx(shared.center)


def test_a_stray_point_is_outvoted_and_not_averaged_in():
    result = polled(GRIDS, ["[[C3]]", "[[B2]]", "[[B2]]"], answer=sl.Answer(type="point"))
    assert (result.answer, [match.label for match in result.matches]) == ([195, 195], ["B2", "B2"])


def test_rows_and_columns_cross():
    voters = [sl.parse("rows { count: 3 }"), sl.parse("columns { count: 6 }")]
    assert polled(voters, ["[[A]]", "[[6]]"], answer=sl.Answer(type="point")).answer == [550, 100]


def test_points_in_numbers_agree_when_near_and_else_the_most_central_wins():
    point = sl.Answer(type="point")
    assert polled(BARE, ["[[500, 20]]", "[[100, 100]]", "[[110, 104]]"], answer=point).answer == [105, 102]
    assert polled(BARE, ["[[20, 20]]", "[[580, 580]]", "[[200, 300]]"], answer=point).answer == [200, 300]


def test_boxes_that_overlap_give_their_median():
    replies = [
        "[[400, 400, 500, 500]]",
        "[[10, 10, 110, 110]]",
        "[[14, 8, 118, 100]]",
        "[[12, 20, 100, 120]]",
    ]
    assert polled(BARE, replies, answer=sl.Answer(type="box")).answer == [12, 10, 110, 110]


def test_a_list_keeps_the_places_that_most_voters_name():
    replies = ["[[A1, C3]]", "[[D4, A1, A4]]", "[[E1, E5]]"]
    found = polled(GRIDS, replies, answer=sl.Answer(type="list", of="point")).answer
    assert found == [[540, 540], [75, 75]]


def test_a_voter_may_zoom():
    zooming = sl.parse("grid { rows: 2, cols: 2 }\nzoom { radius: 0 }")
    poll = sl.vote(zooming, GRIDS[2]).compile(PICTURE, "Where?", answer=sl.Answer(type="point"))
    in_turn = poll.next("[[B2]]").next("[[A1]]").next("[[C3]]")
    assert len(list(poll.requests())) == 2 and poll.most_calls == 3
    together = poll.next_all(["[[B2]]", "[[C3]]"]).next_all(["[[A1]]"])
    assert [turn.reply for turn in together.turns] == [turn.reply for turn in in_turn.turns]
    assert Box(300, 300, 360, 360).center == tuple(in_turn.result.answer) == tuple(together.result.answer)


def test_a_call_that_fails_among_those_sent_together_fails_the_vote():
    failure = sl.Reply("", "failed", "the server is down", transient=True)
    poll = sl.vote(GRIDS).compile(PICTURE, "Is it?").next_all(["yes", failure, "yes"])
    assert poll.result.detail == "the server is down" and poll.turns[-1].reply is failure


@pytest.mark.parametrize(
    ("specs", "message"),
    [("plain", "2 to 32"), (sl.parse("dots { rows: 1..40 }"), "not 40"), (["plain", "plain"], "twice")],
)
def test_bad_votes_are_refused(specs, message):
    with pytest.raises(sl.InputError, match=message):
        sl.vote(specs)


def test_voters_must_ask_for_one_type():
    with pytest.raises(sl.InputError, match="different types"):
        sl.vote(sl.parse("answer { type: point | integer }")).compile(PICTURE, "What?")


def test_a_run_grades_the_reply_that_backs_the_answer():
    replies = iter(["A [[cup]]", "The [[cup]]", "A [[jug]]"])
    data = [{"image": PICTURE, "question": "What?", "answer": "cup"}]
    results = sl.run(
        sl.vote(BARE[:3]), data, lambda _: next(replies), score=lambda reply: reply == "A [[cup]]"
    )
    assert (results.arms[0].value, results.arms[0].turns) == (1, 3)
