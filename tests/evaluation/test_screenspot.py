"""ScreenSpot's editions, from invented files in their layouts."""

import base64

import pyarrow
import pytest
from pyarrow import parquet
from pytest import approx

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.profile import Profile
from scaffoldlang.evaluation.data.dataset import load_data
from tests.evaluation.files import pictures, png, write
from tests.evaluation.grading import load, metrics

# The first is also a box when its width and height are taken for a corner.
TARGETS = [
    ("ios", "text", [4, 3, 20, 15]),
    ("ios", "icon", [20, 15, 30, 21]),
    ("shop", "text", [30, 6, 36, 9]),
]
CORNERS = [box for _, _, box in TARGETS]


def rows(spell):
    return [
        {"instruction": f"open {n}", "data_source": source, "data_type": kind, "bbox": spell(*box)}
        for n, (source, kind, box) in enumerate(TARGETS)
    ]


def extents(x0, y0, x1, y1):
    return [x0, y0, x1 - x0, y1 - y0]


def native(folder, suffix="", images="screenspot_imgs"):
    pictures(folder, f"{images}/a.png")
    named = [row | {"img_filename": "a.png"} for row in rows(extents)]
    write(folder / f"screenspot_mobile{suffix}.json", named[:2])
    write(folder / f"screenspot_web{suffix}.json", named[2:])


def second(folder):
    native(folder, "_v2", "screenspotv2_image")


def hugging_face(folder):
    fractions = rows(lambda x0, y0, x1, y1: [x0 / 40, y0 / 30, x1 / 40, y1 / 30])
    held = [{"file_name": "a.png", "image": {"bytes": png(0), "path": None}, **row} for row in fractions]
    (folder / "data").mkdir()
    parquet.write_table(pyarrow.Table.from_pylist(held), folder / "data/test-00000-of-00001.parquet")


def vlmevalkit(folder):
    image = base64.b64encode(png(0)).decode()
    for name, part in (("Mobile", rows(extents)[:2]), ("Web", rows(extents)[2:])):
        lines = [
            f"{n}\t{image}\t{r['instruction']}\t{r['bbox']}\t{r['data_type']}" for n, r in enumerate(part)
        ]
        write(
            folder / f"ScreenSpot_{name}.tsv", "\n".join(["index\timage\tquestion\tbbox\tdata_type", *lines])
        )


@pytest.mark.parametrize("layout", [native, second, hugging_face, vlmevalkit])
def test_each_layout_gives_the_same_boxes_and_parts(tmp_path, layout):
    layout(tmp_path)
    items = list(load_data(tmp_path, "ScreenSpot-v2"))
    assert [(item.truth, len(item.images)) for item in items] == [(box, 1) for box in CORNERS]
    assert '"open 0"' in items[0].question
    replies = ["[[(0.48, 0.48)]]", "[[(0.1, 0.1)]]", "[[(0.8, 0.25)]]"]
    assert metrics(load(tmp_path, "screenspot", profile=Profile(coordinates="unit")), replies) == approx(
        {"accuracy": 2 / 3, "mobile/accuracy": 0.5, "web/accuracy": 1, "text/accuracy": 1, "icon/accuracy": 0}
        | {"mobile/text/accuracy": 1, "mobile/icon/accuracy": 0, "web/text/accuracy": 1}
        | {"mean_accuracy": 2 / 3}
    )
    assert next(iter(load(tmp_path, "screenspot", where={"data_type": "text"}))).truth == CORNERS[0]


def test_two_editions_are_not_pooled(tmp_path):
    native(tmp_path)
    second(tmp_path)
    with pytest.raises(InputError, match="holds both"):
        load(tmp_path, "screenspot")


def test_pro_and_its_result_file(tmp_path):
    pictures(tmp_path, "images/cad/a.png")
    shared = {"platform": "linux", "group": "CAD"}
    annotations = [
        {"id": f"cad_{n}", "img_filename": "cad/a.png", "img_size": [40, 30], "instruction": f"open {n}"}
        | {"bbox": box, "ui_type": kind, **shared}
        for n, (_, kind, box) in enumerate(TARGETS)
    ]
    write(tmp_path / "annotations/cad.json", annotations)
    assert [item.truth for item in load_data(tmp_path, "ScreenSpot-Pro")] == CORNERS
    details = [
        {"img_path": "/mnt/images/cad/a.png", "prompt_to_evaluate": f"open {n}", "bbox": CORNERS[n]}
        | {"pred": point and [40 * point[0], 30 * point[1]], "raw_response": f"[{point}]" if point else "No."}
        | {"ui_type": TARGETS[n][1], **shared}
        for n, point in ((2, [0.8, 0.25]), (1, None), (0, [0.25, 0.25]))
    ]
    results = write(tmp_path / "results.json", {"details": details, "metrics": {}})
    for data, profile in ((tmp_path, None), (tmp_path, Profile(coordinates="unit")), (results, None)):
        got = metrics(load(data, "screenspot", profile=profile), results)
        assert (got["accuracy"], got["cad/text/accuracy"], got["linux/icon/accuracy"]) == approx(
            (2 / 3, 1, 0)
        )
