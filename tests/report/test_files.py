import csv
import json

import scaffoldlang as sl
from scaffoldlang.report import gallery
from tests.runs.studies import Model, photo, rows_of

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@x", "  =1", "\t=1"]


def sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def page_data(folder):
    page = (folder / "report.html").read_text()
    return json.loads(page.partition('type="application/json">')[2].partition("</script>")[0])


def test_table_json_and_csv_agree(tmp_path):
    model = Model(lambda number, marked: "[[yes]]" if marked or number < 2 else "[[no]]")
    space = sl.load("scaffold").set({"dots.rows": "3..4"})
    results = sl.run(["plain", space], rows_of(tmp_path, 10), model, tmp_path / "out")
    stored = json.loads((tmp_path / "out/results.json").read_text())
    assert stored == json.loads(json.dumps(results.to_json()))
    row, arm = sheet(tmp_path / "out/results.csv")[2], stored["arms"][2]
    assert (row["arm"], row["dots.rows"], row["verdict"]) == (arm["name"], "4", "helps")
    assert [float(row[key]) for key in ("delta", "delta_low", "delta_high")] == [0.8, *arm["interval"]]
    assert {"100.0", "+80.0", "0.016", "helps"} <= set(str(results).split("\n\n")[1].splitlines()[-1].split())
    assert len(sheet(tmp_path / "out/answers.csv")) == 30


def test_replies_stay_text_in_a_spreadsheet(tmp_path):
    replies = [*FORMULAS, 'caf\u00e9, "two"\nlines', "half a pair \ud83d", "x" * 50_000]
    sl.run(
        "plain",
        rows_of(tmp_path, len(replies)),
        Model(lambda n, marked: replies[n]),
        tmp_path / "out",
        follow_up=False,
    )
    *formulas, plain, surrogate, long = (row["reply"] for row in sheet(tmp_path / "out/answers.csv"))
    assert formulas == [f"'{formula}" for formula in FORMULAS]
    assert (plain, surrogate, len(long)) == (replies[-3], "half a pair ?", 32_000)


def test_pictures_and_room_go_first_to_what_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_REPLIES", 5)
    model = Model(
        lambda number, marked: "[[no]]" if (number, marked) in ((7, True), (11, False)) else "[[yes]]"
    )
    sl.run(["plain", "scaffold"], rows_of(tmp_path, 20), model, tmp_path / "out", pictures=2)
    data = page_data(tmp_path / "out")
    assert {item[0] for item in data["items"][:2]} == {"q7", "q11"}
    assert (len(data["items"]), len(data["urls"])) == (5, 4)  # both arms send the same original


def test_a_picture_that_changed_since_the_run_is_not_shown_as_sent(tmp_path):
    model = Model(lambda number, marked: "[[yes]]" if marked else "[[no]]")
    sl.run(["plain", "scaffold"], rows_of(tmp_path, 3), model, tmp_path / "out", pictures=0)
    assert not page_data(tmp_path / "out")["urls"]
    photo(tmp_path / "1.png", 200)
    photo(tmp_path / "2.png", 200)
    sl.rescore(tmp_path / "out")
    assert len(page_data(tmp_path / "out")["urls"]) == 2


def pictured(folder):
    """The ids of the items that have a picture."""
    return {item[0] for item in page_data(folder)["items"] if len(item[5]["0"][2][0][5]) > 2}


def test_a_number_of_pictures_that_is_asked_for_is_given(tmp_path):
    sl.run(["plain", "cot"], rows_of(tmp_path, 40), Model(), tmp_path / "out", pictures=36)
    assert len(pictured(tmp_path / "out")) == 36


def test_when_room_runs_out_the_changed_items_have_their_pictures(tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "_PICTURE_BYTES", 60_000)
    model = Model(lambda number, marked: "[[no]]" if marked and number >= 27 else "[[yes]]")
    sl.run(["plain", "scaffold"], rows_of(tmp_path, 30), model, tmp_path / "out")
    assert {"q27", "q28", "q29"} <= pictured(tmp_path / "out") and len(pictured(tmp_path / "out")) < 12
