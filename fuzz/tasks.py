"""Saved replies and judges' verdicts, as the tasks read and grade them."""

import json
import tempfile
from pathlib import Path
from random import Random

import scaffoldlang as sl
from fuzz.replies import SCRAPS, reply
from fuzz.target import Target

_SET = {
    "category": "VD",
    "subcategory": "a",
    "set_id": 0,
    "figure_id": 0,
    "question_id": 0,
    "visual_input": 1,
}
_ROWS = [
    *(("own", {"answer": answer}) for answer in ("a red cat", "1,200", "yes", 3, 2.5, ["red", "blue"])),
    ("own", {"answer": "B", "choices": ["red", "blue"]}),
    ("own", {"answer": "-$1,200"}),
    ("own", {"answers": ["45%", "B-", "5 cm"]}),
    ("own", {"answers": ["2"] * 7 + ["two cats"] * 3}),
    ("chair", {"image_id": 1, "gt_object": ["cat"]}),
    ("clevr", {"answer": "cube"}),
    ("click", {"answer": [10, 10, 200, 200]}),
    ("egothink", {"answer": "a cup"}),
    ("hallusionbench", {"gt_answer": 1, **_SET}),
    ("pope", {"answer": "yes"}),
    ("scene", {"answer": ["red circle", "blue star"]}),
    ("screenspot", {"bbox": [10, 10, 200, 200], "data_type": "icon", "img_size": [640, 480]}),
    ("spot_difference", {"answer": [[50, 50], [120, 120]]}),
]


def _generate(rng: Random) -> tuple[tuple[str, dict[str, object]], str]:
    return rng.choice(_ROWS), reply(rng)


def _check(setting: tuple[str, dict[str, object]], text: str) -> None:
    """The text serves as the reply, and as the verdict on it."""
    task, row = setting
    with tempfile.TemporaryDirectory() as folder:
        synonyms = Path(folder, "synonyms.txt")
        synonyms.write_text("cat, kitten\n", encoding="utf-8")
        data = [{"question": "Is there a cat in the image?", "image": "1.jpg", **row}]
        saved = [{"reply": text, "verdict": f"{text}."} | (_SET if task == "hallusionbench" else {})]
        scores = sl.score(data, saved, task, synonyms=synonyms if task == "chair" else None)
    json.dumps(scores.grades, allow_nan=False)
    assert 0 <= scores.grades[0]["score"] <= 1


SAVED_REPLIES = Target(_generate, _check, SCRAPS, 1_000_000)
