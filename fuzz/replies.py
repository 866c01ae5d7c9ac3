"""Replies, for every type of answer, scheme of labels and convention of coordinates."""

import json
from collections.abc import Sequence
from functools import lru_cache
from random import Random

import scaffoldlang as sl
from fuzz.specs import MARKS, PICTURE
from fuzz.target import Target
from scaffoldlang.backends.profiles import known_profile

SCRAPS = [
    *"[](){},.:;\n \t&#$-*/='\"`",
    *(
        "[[",
        "]]",
        "[[...]]",
        "\\[",
        "</think>",
        "```",
        "# ",
        "- ",
        "1. ",
        ", ",
        ". ",
        " or ",
        " and ",
        " to ",
    ),
    *("not ", "n't ", "so ", "but ", "wait", "The answer is ", "total: ", "I cannot find ", "rather than "),
    *("yes", "No", "true", "none", "six", "five", "twenty-one", "ninety", "one", "million", "minus ", "red"),
    *("A", "B", "I", "a", "(C)", "B2", "AA", "row ", "column ", "cell ", "Row A: ", "top shelf", "circles"),
    *(
        "0",
        "1",
        "2",
        "7",
        "99",
        "1,200",
        "0.5",
        ".25",
        "-3",
        "1e9",
        "9" * 20,
        "px",
        "(1,2)",
        "(2,1,1)",
        "(2,B2)",
    ),
    *("x=", "y=", "x_min: ", "width=", "h=", "correct", "Object list 1: "),
    *(
        "<think>",
        "<answer>",
        "</answer>",
        "\\boxed{",
        "\\text{",
        "\\frac{1}{2}",
        "\\sqrt{2}",
        "$$",
        "**",
        "^",
        "=",
    ),
    *(
        "<tool_call>",
        '{"answer": ',
        '{"element": ',
        '"name": "click", "arguments": ',
        "click(",
        "null",
        "\\u",
    ),
    *("not found", "If ", "Therefore, ", ", which ", "mark ", "left of ", " through ", "There are no ", "%"),
    *('<point x="', '" y="', '<points coords="', '">', "box_2d", "point_2d", "),(", "(y, x)", "normalized"),
]
_FORMS = [
    *("_", "_", "___", "________", "[[_]]", "[[_, _]]", "___ [[__]]", "The answer is _", "[[_]]_[[_]]"),
    *("(N, N)", "[[N, N, N, N]]", "[[(N, N), (N, N)]]", "[[1, N, N]]", "x=N y=N _", "x=N y=N w=N h=N"),
    *("A: _\nB: _", "[[(1,1): _; (1,2): _]]", "row N, column N", "- _\n- __\n"),
    *(
        "<think>_</think>_",
        "__ \\boxed{__}",
        "<answer>__</answer>",
        '{"answer": _}',
        '{"id": N, "x": N, "y": N}',
    ),
    *(
        'click({"element": _})',
        "click(x=N, y=N)",
        '{"box_2d": [N, N, N, N]}',
        "(N,N),(N,N)",
        "_ is N. So __.",
    ),
    *('<point x="N" y="N">', '<points coords="1 1 N N">', "(A) _\n(B) _\n__"),
]
_RECORDS = [
    *('{"element": "_"}', '{"element": N}', '{"element": [N, N]}', '{"element": [[N, N], "_", null, {}]}'),
    *('{"action": "click", "element": "__"}', '{"action": "_", "x": N, "y": N}', '{"element": {"_": N}}'),
    *("action: click\nelement: __", "element: _\n_", "click(__)", "_ click(element=N) _", "[[element: __]]"),
    *(
        '{"element": 1e999}',
        '{"element": [-1e999, true]}',
        '{"a": [{"element": "_"}, {"element": N}]}',
        "___",
    ),
]
_NUMBERS = ["0", "1", "2", "50", "120", "240", "321", "1000", "0.3", "0.99", "1.0", "-5", "999999999"]
_SCHEMES = ["cartesian", "letters", "numbers", "pixel", "chess", "symbols", "none"]
_MARKS = [
    *("", "", "canvas { margin: 9px }", "rows { count: 2 }", "rows {}, columns {}", "axes {}", "marks {}"),
    *(
        "marks { labels: ids }",
        'rows { labels: ["top shelf", "a.*", "-3", "or", "(x)"] }',
        "dots {}, zoom {}",
    ),
    *(f"grid {{ labels: {scheme} }}" for scheme in _SCHEMES),
]
_VALUES = ["text", "yes_no", "choice", "integer", "number", "list", "list, of: integer", "list, of: choice"]
_MODELS = ["unknown", "unknown", "qwen2.5-vl", "qwen3-vl", "gemini", "molmo", "aguvis"]
_PLACES = ["point", "box", "point, extremes: true", "list, of: point", "list, of: box"]


def reply(rng: Random, forms: Sequence[str] = _FORMS) -> str:
    fillers = {"_": SCRAPS, "N": _NUMBERS}
    return "".join(rng.choice(fillers.get(c, c)) for c in rng.choice(forms))


def _generate(rng: Random) -> tuple[tuple[str, int, str], str]:
    answer = rng.choice(_VALUES) + rng.choice(["", "", ", per_label: true"])
    if rng.random() < 0.5:
        units, order = (
            rng.choice(["auto", "auto", "pixels", "unit", "percent", "thousand"]),
            rng.choice(["xy", "yx"]),
        )
        answer = f"{rng.choice(_PLACES)}, coordinates: {units}, order: {order}"
    marks = rng.choice(_MARKS)
    asked, forms = f"answer {{ type: {answer} }}", _FORMS
    if rng.random() < 0.3:
        need = rng.choice(["", ", optional: true", ", required_for: click"])
        action = "field action { options: [click, done] }\n" * ("click" in need)
        asked = f"answer {{ type: record }}\n{action}field element {{ type: {answer}{need} }}"
        forms = _RECORDS
    spec = f"{marks}\n{asked}, prompt {{ images: [] }}"
    return (spec, rng.choice([1, 1, 2]), rng.choice(_MODELS)), reply(rng, forms)


@lru_cache(maxsize=4096)
def _compiled(spec: str, frames: int, model: str) -> sl.Compiled:
    choices = ["red", "light red", "7"] if frames == 1 else None
    marks, profile = MARKS if spec.startswith("marks") else None, known_profile(model)
    return sl.parse(spec).compile(
        [PICTURE] * frames, "Why?", marks=marks, choices=choices, profile=profile, follow_up=frames == 2
    )


def _check(setting: tuple[str, int, str], text: str) -> None:
    out = _compiled(*setting)
    places = out.locate(text)
    while not out.done:
        out = out.next(text)
    assert (out.result.status == "ok") == (out.result.answer is not None)
    json.dumps(out.result.to_json(), allow_nan=False)
    for place in (*places, *out.result.matches):
        x0, y0, x1, y1 = (round(end, 6) for end in place.region)
        assert 0 <= x0 <= x1 <= PICTURE.width and 0 <= y0 <= y1 <= PICTURE.height


REPLIES = Target(_generate, _check, SCRAPS, 1_000_000)
