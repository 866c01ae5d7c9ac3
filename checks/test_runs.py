"""Runs on the benchmarks' own files: what is stored in a run folder is enough to grade as the tasks do."""

import json

import pytest

import scaffoldlang as sl
from scaffoldlang.evaluation.data.dataset import load_data
from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.runs.plan import Placement
from scaffoldlang.runs.store import _read_item, item_line


@pytest.mark.parametrize(
    ("task", "path", "reply"),
    [
        ("pope", "pope/built_on_photos", "Yes, there is."),
        ("pope", "hf_parquet", "[[no]]"),
        (None, "vlmevalkit_tsv/POPE_like.tsv", "[[no]]"),
        ("vsr", "vsr/with_images.jsonl", "[[true]]"),
        ("chair", "coco/annotations/instances_val2017.json", "A person sits on a chair with a dog."),
    ],
)
def test_a_run_is_rescored_alike(shared, tmp_path, task, path, reply):
    data = shared / "data"
    options = {
        "images": data / "coco" if path.startswith(("pope", "coco")) else None,
        "synonyms": data / "chair/synonyms.txt" if task == "chair" else None,
    }
    specs = ["plain", "grounding_grid"]
    results = sl.run(specs, data / path, lambda messages: reply, tmp_path, task=task, limit=18, **options)
    plain, grid = results.arms
    assert plain.statuses["ok"] == plain.n > 0 and not results.excluded
    assert (grid.metrics, grid.verdict) == (plain.metrics, "inconclusive")
    assert "data:image/jpeg" in (tmp_path / "report.html").read_text()
    assert sl.rescore(tmp_path).arms == results.arms


@pytest.mark.parametrize(
    ("task", "path"),
    [
        ("hallusionbench", "hallusionbench/HallusionBench.json"),
        ("mementos", "mementos"),
        ("egothink", "egothink"),
        ("mme", "mme/questions"),
    ],
)
def test_items_are_stored_whole(shared, task, path):
    for item in load_data(
        shared / "data" / path, task, photos=False, options=TaskOptions(judged=task != "mme")
    ):
        assert _read_item(json.loads(item_line(item, Placement())))[0] == item
