"""`extends`, alternatives, named variants and `set`."""

import pickle
from itertools import islice

import pytest

import scaffoldlang as sl
from tests.support import flat, problems


def test_extends_merges_key_by_key_from_the_files_own_folder(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "base.scaf").write_text('extends "scaffold"\ndots { rows: 4 }')
    (tmp_path / "sub" / "child.scaf").write_text('extends "../base.scaf"\ndots { cols: 3 }')
    (dots,) = sl.load(tmp_path / "sub" / "child.scaf").settings.marks
    assert (dots.rows, dots.cols, dots.color) == (4, 3, "binary")


def test_none_removes_an_inherited_block():
    assert [mark.kind for mark in sl.parse('extends "scaffold"\ndots: none\ngrid {}').settings.marks] == [
        "grid"
    ]


def test_a_file_saved_on_windows_means_the_same(tmp_path):
    text = 'rows {\n\tcount: 2 // two\n}\nprompt { user: """\n  a\n    b\n""" }\n'
    (tmp_path / "w.scaf").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert sl.load(tmp_path / "w.scaf") == sl.parse(text)
    assert sl.parse(text).compile(flat()).prompt == "a\n  b"


def test_named_variants_multiply_with_alternatives():
    space = sl.parse(
        "dots { rows: 3..4 }\nvariant a { dots { color: red | #00f } }\nvariant b { dots: none }\n"
        "variant c { dots { rows: 9 } }"
    )
    assert [spec.variant for spec in space.variants()] == [
        {"variant": "a", "dots.rows": 3, "dots.color": "red"},
        {"variant": "a", "dots.rows": 3, "dots.color": "#00f"},
        {"variant": "a", "dots.rows": 4, "dots.color": "red"},
        {"variant": "a", "dots.rows": 4, "dots.color": "#00f"},
        {"variant": "b"},
        {"variant": "c"},
    ]
    assert space.variant_at(2).name == "spec[a, dots.rows=4, dots.color=red]"
    assert str(space.variant_at(-1)) == "dots {\n  rows: 9\n}\n"


def test_a_vast_space_is_lazy():
    space = sl.parse("dots { rows: 1..100, cols: 1..100 }\ngrid { rows: 1..100, cols: 1..100 }")
    assert space.variant_count == 10**8
    assert [spec.variant["grid.cols"] for spec in islice(space.variants(), 3)] == [1, 2, 3]
    assert set(space.variant_at(10**8 - 1).variant.values()) == {100}
    with pytest.raises(sl.SpecError, match="100,000,000 variants"):
        space.compile(flat())


def test_a_conflict_belongs_to_its_variant_alone():
    fine, short = sl.parse("rows { labels: [a, b], count: 2..3 }").variants()
    assert len(fine.compile(flat()).scene.anchors) == 2
    with pytest.raises(sl.SpecError, match="needs 3 labels"):
        short.compile(flat())


@pytest.mark.parametrize(
    ("name", "count"),
    [("matrix_size", 25), ("color", 4), ("coordinates", 4), ("jitter", 2), ("structure", 8), ("modality", 4)],
)
def test_each_variant_of_an_ablation_sends_something_different(name, count):
    outs = [spec.compile(flat(308, 336, "teal"), "What?") for spec in sl.load(f"ablations/{name}").variants()]
    sent = {(out.prompt, out.request[-1].pictures[-1].digest) for out in outs}
    # On one flat colour, `binary` is either `black` or `white`.
    assert len(outs) == count == len(sent) + (name == "color")


@pytest.mark.parametrize(
    ("key", "value", "written"),
    [
        ("dots.rows", 4, "4"),
        ("dots.rows", "3..5", "3..5"),
        ("dots.rows", range(3, 6), "3..5"),
        ("dots.color", "#ff0000", "#ff0000"),
        ("dots.radius", "2px", "2px"),
        ("dots.casing", True, "true"),
        ("dots.labels", None, "none"),
        ("rows.labels", ["&", 1], '["&", 1]'),
        ("prompt.guide", "none", "none"),
        ("prompt.user", "See https://x // {{ question }}", '"See https://x // {{ question }}"'),
        ("prompt.user", '"a" | "b"', '"a" | "b"'),
        ("answer.instruction", "[[42]]", '"[[42]]"'),
    ],
)
def test_set_reads_values_as_a_file_would(key, value, written):
    kind, name = key.split(".")
    assert sl.load("plain").set({key: value}) == sl.parse(f"{kind} {{ {name}: {written} }}")


def test_set_makes_a_copy():
    spec = sl.load("scaffold")
    assert spec.set({"dots": None}).settings.marks == ()
    assert spec == sl.load("scaffold") == pickle.loads(pickle.dumps(spec))


@pytest.mark.parametrize(
    "changes", [{"dots.rws": 3}, {"dots.rows": "x"}, {"rows": 3}, {"dots.rows": "3 }\ngrid {"}]
)
def test_set_checks_what_it_is_given(changes):
    with pytest.raises(sl.InputError, match=r"rws|rows"):
        sl.load("scaffold").set(changes)


def test_set_wins_over_variants_but_gives_the_baseline_no_marks():
    space = sl.load("ablations/structure").set({"rows.labels": "chess", "grid.rows": 2})
    marks = {spec.variant["variant"]: spec.settings.marks for spec in space.variants()}
    assert marks["baseline"] == ()
    assert [mark.labels for mark in marks["letters"]] == ["chess"]
    assert [mark.rows for mark in marks["grid"]] == [2]
    assert space.set({"variant": "grid"}).settings.marks == marks["grid"]


def test_extends_joins_sixteen_files_and_no_more(tmp_path):
    (tmp_path / "1.scaf").write_text("dots {}")
    for number in range(2, 18):
        (tmp_path / f"{number}.scaf").write_text(f'extends "{number - 1}.scaf"')
    assert sl.load(tmp_path / "16.scaf").settings.marks
    with pytest.raises(sl.SpecError, match="may join 16 files"):
        sl.load(tmp_path / "17.scaf")


def test_a_cycle_is_an_error_with_a_place(tmp_path):
    (tmp_path / "a.scaf").write_text('extends "b.scaf"')
    (tmp_path / "b.scaf").write_text('\nextends "a.scaf"')
    with pytest.raises(sl.SpecError, match=r"b\.scaf:2:9: error: .*cycle"):
        sl.load(tmp_path / "a.scaf")


@pytest.mark.parametrize(
    "target", ["secret.txt", "link.scaf", "{folder}/other.scaf", "missing.scaf", "a\\u0000.scaf"]
)
def test_extends_opens_nothing_but_relative_scaf_files(tmp_path, target):
    (tmp_path / "secret.txt").write_text("KEY=hunter2")
    (tmp_path / "other.scaf").write_text("dots {}")
    (tmp_path / "link.scaf").symlink_to(tmp_path / "secret.txt")
    (tmp_path / "a.scaf").write_text(f'extends "{target.format(folder=tmp_path)}"')
    with pytest.raises(sl.SpecError, match=r"a\.scaf:1:9") as caught:
        sl.load(tmp_path / "a.scaf")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a {" * 5000, "nested more than"),
        ("dots { labels: " + "[" * 5000, "nested more than"),
        ("// " + "x" * 300_000, "longer than the limit"),
        ("dots { rows: " + "9" * 5000 + " }", "too large"),
        (
            "".join(f"{kind} {{ rows: 1..100, cols: 1..100 }}" for kind in ("dots", "grid"))
            + "rows { count: 1..100 }"
            "canvas { max_side: 16..16384 }",
            "the limit is 1,000,000,000,000",
        ),
        ("".join(f"variant v{number} {{}}" for number in range(1001)), "1,000 named variants"),
        ("prompt { user: " + " | ".join(f'"{number}"' for number in range(700)) + " }", "all templates"),
    ],
    ids=["blocks", "lists", "size", "number", "space", "variants", "templates"],
)
def test_limits(text, expected):
    assert expected in problems(text)[0].message
