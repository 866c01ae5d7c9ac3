import base64
import json
import tracemalloc

import numpy as np
import pyarrow
import pytest
from PIL import Image
from pyarrow import parquet

import scaffoldlang as sl
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import Box
from scaffoldlang.evaluation.data.dataset import load_data
from scaffoldlang.evaluation.item import Response
from scaffoldlang.evaluation.synth import synth
from scaffoldlang.evaluation.tasks.base import TaskOptions
from tests.evaluation.files import pictures, png, write

CLEAN = 'image,question,answer\na.png,"Is it red, or pink?",yes\nb.png,Is it é?,no\n'
RECORDS = [
    {"image": "a.png", "question": "Is it red, or pink?", "answer": "yes"},
    {"image": "b.png", "question": "Is it é?", "answer": "no"},
]


@pytest.fixture
def folder(tmp_path):
    pictures(tmp_path, "a.png", "b.png", "c.png")
    return tmp_path


def read(answers, question="What?", answer_type=None, **cells):
    rows = [{"question": question, "answer": answer, **cells} for answer in answers]
    items = list(load_data(rows, photos=False, options=TaskOptions(answer_type=answer_type)))
    return items[0].answer.type, [item.truth for item in items]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.csv", CLEAN),
        ("d.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("d.csv", CLEAN.replace("\n", "\r")),
        ("d.csv", "Image;QUESTION; Answer \na.png;Is it red, or pink?;Yes\nb.png;Is it é?;NO\n"),
        ("d.csv", "sep=;\nimage;question;answer;;\na.png;Is it red, or pink?;TRUE;;\nb.png;Is it é?;FALSE\n"),
        (
            "d.csv",
            "Question, answer: my study,,\n,,\n" + CLEAN.replace("yes\n", "1\n,,\n\n").replace("no\n", "0"),
        ),
        ("d.csv", CLEAN.replace("yes\n", "1.0\nimage,question,answer\n").replace(",no", ", false ")),
        ("d.csv", CLEAN.replace("yes\n", "yes\n\ufeffimage,question,answer\n")),
        ("d.tsv", "answer\tquestion\timage\ny\tIs it red, or pink?\ta.png\nn\tIs it é?\t.\\b.png\n"),
        ("d.csv", 'id,image,question,answer\n1.0,a.png,"Is it red, or pink?",1.0\n2.0,b.png,Is it é?,0.0'),
        ("d.jsonl", RECORDS),
        ("d.json", RECORDS),
        ("d.json", "\ufeff" + json.dumps({"info": {}, "questions": RECORDS}, indent=1)),
        ("d.json", "\n\n".join(map(json.dumps, RECORDS))),
        (
            "d.jsonl",
            [{"Image": r["image"], "Question": r["question"], "Answer": r == RECORDS[0]} for r in RECORDS],
        ),
    ],
)
def test_files_as_people_save_them_hold_the_same_items(folder, name, content):
    items = load_data(write(folder / name, content))
    assert [(i.id, i.question, i.truth, i.answer.type, i.images) for i in items] == [
        ("1", "Is it red, or pink?", "yes", "yes_no", (folder / "a.png",)),
        ("2", "Is it é?", "no", "yes_no", (folder / "b.png",)),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", CLEAN.encode("cp1252"), "not UTF-8"),
        ("d.csv", CLEAN.replace('"', ""), "line 2: more cells than the header"),
        ("d.csv", CLEAN.replace('?"', "?"), "line 2.*check the quotes"),
        ("d.csv", "image,question,answer,Answer\n", "two columns are called `answer`"),
        ("d.csv", "image,question,answer\n", "no rows"),
        ("d.csv", "", "empty"),
        ("d.csv", CLEAN.replace("answer", "gold"), "line 2, line 3: no `answer` column.*--column answer="),
        (
            "d.csv",
            "id,image,question,answer\n7,a.png,Q,x\n7,b.png,Q,y\n",
            "line 3: an earlier row has the id",
        ),
        ("d.csv", CLEAN.replace("a.png", "https://example.com/a.png"), "is a URL"),
        ("d.jsonl", '{"image": "a.png"}\n{"ima', "line 2: not valid JSON"),
        ("d.json", '[{"image": "a.png"},', "not valid JSON"),
        ("d.json", "[1]", "row 1: expected an object"),
        ("d.parquet", "text", "not a readable Parquet"),
        ("d.xlsx", "text", "not a readable Excel workbook"),
        ("d.xls", "text", "save it as .csv"),
    ],
)
def test_bad_files_name_the_cause(folder, name, content, message):
    with pytest.raises(InputError, match=message):
        load_data(write(folder / name, content))


def test_every_bad_row_is_reported_at_once(folder):
    path = write(
        folder / "d.csv", "image,question,answer\nx.png,Q,1\na.png,Q,2\n\ny.png,Q,3\na.png,,4\n,Q,5\n"
    )
    with pytest.raises(InputError) as error:
        load_data(path)
    for part in (
        "4 rows",
        "line 2: no image",
        "x.png",
        "line 5: no image",
        "line 6: `question`",
        "line 7: `image`",
    ):
        assert part in str(error.value)


def test_renaming_filtering_and_an_image_folder(folder):
    path = write(
        folder / "sub/d.csv", "Pic;Ask;Gold;answer;Kind\na.png;Q;3;x;A\nlost.png;Q;4;x;b\nb.png;Q;5;x;a\n"
    )
    columns = {"image": "pic", "question": "ask", "answer": "Gold"}
    dataset = load_data(path, images=folder, columns=columns, where={"kind": "a"})
    assert [(item.id, item.truth) for item in dataset] == [("1", 3), ("3", 5)]
    with pytest.raises(InputError, match="no column `golf`; did you mean `gold`"):
        load_data(path, columns=columns | {"answer": "golf"})


def test_the_answer_type_follows_from_the_whole_column():
    assert read(["1", "0"]) == ("yes_no", ["yes", "no"])
    assert read(["1", "0"], "How many cats?") == ("integer", [1, 0])
    assert read([[1, 0, 3, 2]], "How many in each row?")[0] == "list"
    assert read(["1.5", "2", "0,25"]) == ("number", [1.5, 2, 0.25])
    assert read(["1", "0"], answer_type="integer") == ("integer", [1, 0])
    assert read([1, 0, "2.0"]) == ("integer", [1, 0, 2])
    assert read(["yes", "2"]) == ("text", ["yes", "2"])
    assert read(["b", "(A)"], "Which? (A) cat (B) dog") == ("choice", ["B", "A"])
    assert read(["B", "A"], "Which letter is it?") == ("text", ["B", "A"])
    assert read(["[1, 2, 30, 40]"]) == ("point", [[1, 2, 30, 40]])
    assert read([["1", "2", "30.5", "40"]]) == ("point", [[1, 2, 30.5, 40]])
    assert read(["1", "0"], "How\u00a0many cats?")[0] == "integer"
    assert read(["['cat', 'dog']"]) == ("list", [["cat", "dog"]])
    with pytest.raises(InputError, match="--answer-type"):
        load_data([{"question": q, "answer": 1} for q in ("How many?", "Is it?")], photos=False)


@pytest.mark.parametrize(
    ("answers", "truths"),
    [
        (["1,200", "\u221245"], [1200, -45]),
        (["1\u00a0200", "2.5E+04"], [1200, 25_000]),
        (["1.200", "1.200.000"], [1200, 1_200_000]),
        (["1.200", "0.5"], [1.2, 0.5]),
        (["12,125", "1.234,5"], [12.125, 1234.5]),
        (["12,125", "1,234.5"], [12_125, 1234.5]),
        ([1.125, 1e-05], [1.125, 0.00001]),
    ],
)
def test_the_column_decides_what_marks_decimals(answers, truths):
    assert read(answers)[1] == truths


def test_numbers_in_doubt_are_not_guessed_at():
    with pytest.raises(InputError, match=r"row 2: the point in `1\.200` may mark decimals or thousands"):
        read(["3", "1.200"])
    assert read(["3", "1.200"], answer_type="integer")[1] == [3, 1200]
    assert read(["3", "1.200"], answer_type="number")[1] == [3, 1.2]
    with pytest.raises(InputError, match="row 2: the answer `#DIV/0!` is what a failed formula leaves"):
        read(["3", "#DIV/0!"])


@pytest.mark.parametrize("answers", [["A", "c"], ["Red", "blue"], [0, 2], ["1", "3"], ["A", "C. blue"]])
@pytest.mark.parametrize(
    "cells",
    [
        {"choices": '["red", "green", "blue"]'},
        {"choices": "red | green | blue"},
        {"options": ["(A) red", "(B) green", "(C) blue"]},
        {"A": "red", "B": "green", "C": "blue", "D": ""},
    ],
)
def test_choices(answers, cells):
    assert read(answers, **cells) == ("choice", ["A", "C"])


def test_numbers_that_name_choices_are_not_guessed_at():
    assert read([2, 3], choices=[3, 2, 5])[1] == ["B", "A"]
    with pytest.raises(InputError, match="from 0 or from 1"):
        read([1, 2], choices="a1|b1|c1")
    with pytest.raises(InputError, match="row 2: the answer `pink` is none of the choices"):
        read(["red", "pink"], choices="red|blue")


def test_templates_see_nothing_that_gives_the_answer_away():
    telling = {"gt_label": "x", "boxes_2": [], "Explanation": "x", "image": "cat/1.png"}
    rows = [
        {"question": "Q", "gold": a, "kind": a, "topic": "pets", **telling} for a in ("cat", "dog", "cat")
    ]
    for item in load_data(rows, columns={"answer": "gold"}, photos=False):
        assert item.fields == {"question": "Q", "topic": "pets"}


def test_clusters_link_images_copies_and_groups(folder):
    write(folder / "copy.png", (folder / "a.png").read_bytes())
    write(folder / "d.png", png(99))
    write(folder / "e.png", png(98))
    rows = "a.png,,\nb.png,,g\ncopy.png,,\nc.png,,g\ne.png,,\nd.png,c.png,\n".replace("\n", ",Q,yes\n")
    dataset = load_data(write(folder / "d.csv", "image,Image 2,group,question,answer\n" + rows))
    assert dataset.clusters == {"1": ["1", "3"], "2": ["2", "4", "6"], "5": ["5"]}
    chosen = list(dataset.select(["6", "3"]))
    assert [(item.id, item.cluster, len(item.images)) for item in chosen] == [("3", "1", 1), ("6", "2", 2)]


def test_python_images_and_a_generator_can_be_read_twice():
    red = Image.new("RGB", (8, 8), "red")
    images = [red, np.asarray(red), png(1), png(1)]
    dataset = load_data({"image": image, "question": "Q", "answer": True} for image in images)
    assert [item.cluster for item in dataset] == [item.cluster for item in dataset] == ["1", "1", "3", "3"]


def test_vlmevalkit_rows_borrow_images_from_earlier_and_later_rows(tmp_path):
    big = png(1) + bytes(200_000)
    one, two = (base64.b64encode(data).decode() for data in (big, png(2)))
    cells = ["2", one, two, "1", str([one, two])]
    rows = "".join(f'{n}\t{cell}\t"é\n{n}"\tx\ty\tB\n' for n, cell in enumerate(cells))
    items = list(load_data(write(tmp_path / "d.tsv", "index\timage\tquestion\tA\tB\tanswer\n" + rows)))
    assert [item.images for item in items] == [(png(2),), (big,), (png(2),), (big,), (big, png(2))]
    assert {(item.choices, item.truth) for item in items} == {(("x", "y"), "B")}


def test_parquet_shards_stream_their_images(tmp_path):
    (tmp_path / "data").mkdir()
    for shard in range(2):
        rows = [
            {"image": {"bytes": png(n // 2) + bytes(100_000), "path": None}, "question": "Q", "answer": n}
            for n in range(200 * shard, 200 * shard + 200)
        ]
        parquet.write_table(
            pyarrow.Table.from_pylist(rows), tmp_path / f"data/test-0000{shard}-of-00002.parquet"
        )
    load_data(tmp_path, photos=False)
    tracemalloc.start()
    dataset = load_data(tmp_path)
    truths = [item.truth for item in dataset]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (truths, len(dataset.clusters)) == (list(range(400)), 200)
    assert peak < 8_000_000  # the images take 40 MB
    write(tmp_path / "data/train-00000-of-00001.parquet", "")
    with pytest.raises(InputError, match="several data sets"):
        load_data(tmp_path)


def test_a_few_items_of_a_large_file_are_read_once(folder, monkeypatch):
    monkeypatch.setattr("scaffoldlang.evaluation.data.dataset._KEPT_BYTES", 3000)
    dataset = load_data(path := write(folder / "d.jsonl", RECORDS))
    few = dataset.select(["2"])
    first = list(few)
    assert first == list(dataset)[1:]
    path.unlink()
    assert list(few) == list(few.select(["2"])) == first
    with pytest.raises(InputError, match=r"d\.jsonl"):
        list(dataset)


def test_a_file_that_shrinks_is_noticed(folder):
    dataset = load_data(write(folder / "d.jsonl", RECORDS))
    write(folder / "d.jsonl", RECORDS[:1])
    with pytest.raises(InputError, match="changed"):
        list(dataset)
    assert load_data(folder / "d.jsonl").digest != dataset.digest


@pytest.mark.parametrize(
    ("kind", "task", "answer_type"),
    [
        ("scene", "scene", "list"),
        ("rows", "own", "text"),
        ("counting", "own", "integer"),
        ("search", "own", "yes_no"),
        ("spatial", "own", "choice"),
        ("differences", "spot_difference", "list"),
        ("targets", "click", "point"),
    ],
)
def test_synthetic_sets_need_no_task_name_and_their_truth_scores_full_marks(
    tmp_path, kind, task, answer_type
):
    synth(kind, tmp_path, n=2)
    dataset = load_data(tmp_path)
    assert dataset.task.name == task
    for item in dataset:
        assert item.answer.type == answer_type
        assert not {"answer", "boxes", "boxes_2"} & set(item.fields)
        out = sl.load("plain").compile(
            list(item.images), item.question, choices=item.choices, answer=item.answer
        )
        said = [*Box(*item.truth).center] if task == "click" else item.truth
        result = out.next(f"[[ {', '.join(map(str, said)) if isinstance(said, list) else said} ]]").result
        assert dataset.task.grade(item, Response(result.status, result.answer, result.reply))["score"] == 1
