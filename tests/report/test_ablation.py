import json

import pytest

import scaffoldlang as sl
from scaffoldlang.report import exports
from tests.optimize.models import GUIDE, SPACE, items, variant_in
from tests.runs.studies import Model, number_in, rows_of, text_of


def model(messages):
    """Of every ten items, one is right for each row, and five more with four columns."""
    rows, cols = variant if isinstance(variant := variant_in(messages), tuple) else (0, 0)
    return "yes" if number_in(messages) % 10 < rows + 5 * (cols == 4) else "no"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return sl.run(["plain", SPACE], items(20), model, tmp_path_factory.mktemp("run"), pictures=0)


def test_each_key_has_its_effect_over_the_other_keys(results):
    effects = json.loads((results.folder / "results.json").read_text())["effects"]
    assert [(row["key"], row["setting"]) for row in effects] == [
        (f"grid.{key}", value) for key in ("rows", "cols") for value in "234"
    ]
    assert [row["value"] for row in effects[3:]] == pytest.approx([0.3, 0.3, 0.8])
    assert [row["delta"] for row in effects] == pytest.approx([None, 0.1, 0.2, None, 0, 0.5])
    assert [row["verdict"] for row in effects[3:]] == [None, "inconclusive", "helps"]
    assert effects[5]["interval"][0] < 0.5 < effects[5]["interval"][1]
    assert "Each key, averaged over the others" in str(results)


def test_a_pair_of_keys_gives_a_heat_map(results):
    (pair,) = results.ablation.pairs
    assert (pair.keys, pair.rows, pair.columns) == (("grid.rows", "grid.cols"), list("234"), list("234"))
    assert pair.cells == [[0.2, 0.2, 0.7], [0.3, 0.3, 0.8], [0.4, 0.4, 0.9]]
    page = (results.folder / "report.html").read_text()
    assert '<td style="--heat: 0">20.0</td>' in page and '<td style="--heat: 100">90.0</td>' in page


def test_tables_are_exported(results):
    assert "| 3 | 30.0 | 30.0 | 80.0 |\n" in (results.folder / "tables.md").read_text()
    assert "3 & 30.0 & 30.0 & 80.0 \\\\\n" in (results.folder / "tables.tex").read_text()
    assert sl.rescore(results.folder).to_latex() == results.to_latex()


def test_a_named_variants_effect_is_not_credited_to_its_keys():
    space = sl.parse(
        "variant low { grid { rows: 2..3, cols: 2 } }\nvariant high { grid { rows: 3..4, cols: 4 } }\n"
        + GUIDE
    )
    effects = sl.run(space, items(10), model).ablation.effects
    deltas = {effect.key: effect.estimates[1].effect.delta for effect in effects}
    assert deltas == pytest.approx({"variant": 0.6, "grid.rows in low": 0.1, "grid.rows in high": 0.1})


def test_a_run_with_no_space_has_no_ablation(tmp_path):
    results = sl.run(["plain", "cot"], items(4), model, tmp_path)
    assert (results.to_json()["effects"], len(results.tables)) == ([], 1)
    assert "What each key does" not in (tmp_path / "report.html").read_text()


def test_settings_stay_text(tmp_path):
    space = sl.parse('prompt { guide: "<script>x</script>" | "a|b & $c_d\\n%" }')
    sl.run(space, items(4), lambda messages: "yes" if "script" in text_of(messages) else "no", tmp_path)
    assert "<script>x" not in (tmp_path / "report.html").read_text()
    assert r"| a\|b \& \$c_d % |" in (tmp_path / "tables.md").read_text()
    assert r"& a\textbar{}b \& \$c\_d \% &" in (tmp_path / "tables.tex").read_text()


def test_latex_has_minus_signs_and_no_stray_commands():
    text = exports.latex([("#1", [["arm", "delta"], ["[x] \\input", "-1.5 to -0.5"]])])
    assert "\\caption{\\#1}" in text
    assert r"{[}x{]} \textbackslash{}input & $-$1.5 to $-$0.5 \\" in text


def test_a_table_leaves_out_the_name_of_the_only_space(tmp_path):
    def names(specs):
        return [row[0] for row in sl.run(specs, rows_of(tmp_path, 2), Model()).tables[0][1][1:]]

    space = sl.parse("grid { rows: 2..3 }")
    assert names({"plain": "plain", "long": space}) == ["plain", "[grid.rows=2]", "[grid.rows=3]"]
    assert names({"one": space, "two": space})[::2] == ["one[grid.rows=2]", "two[grid.rows=2]"]
