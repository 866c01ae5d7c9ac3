"""Templates, made from the syntax that they allow and some that they do not."""

import json
from random import Random

import scaffoldlang as sl
from fuzz.specs import PICTURE, check_error
from fuzz.target import Target
from scaffoldlang.compiler.template import FILTERS
from scaffoldlang.core.settings import MAX_TEMPLATE

_ITEM = {"n": 3, "text": "a b", "list": [1, "a", None, [2.5]], "long": "word " * 2000, "answer": "SECRET"}
_NAMES = [
    "a",
    "b",
    "question",
    "item",
    "item.n",
    "item.text",
    "item.list",
    "item.long",
    "dots",
    "dots.labels",
]
_LITERALS = ["0", "1", "-1", "999", "99999999999", "0.5", "1e999", "none", "true", "[]", "''", "'a'", "'%s'"]
_DOUBTFUL = ["loop", "loop.index", "range", "self", "rows", "guide", "'\\ud800'", "'answer'", "'__class__'"]
_ATOMS = (_NAMES + _LITERALS) * 6 + _DOUBTFUL
_OPERATORS = ["+", "-", "*", "/", "//", "%", "~", "~", "==", "<", "in", "not in", "and", "or"]
_EXPRESSIONS = [
    *("(E O E)", "(E O E)", "E | F", "E | F", "E | F(E)", "E | F(E, E)", "E | F(attribute=E)", "(E)[E]"),
    *(
        "(E)[E:E]",
        "(E)[::E]",
        "[E, E]",
        "(E, E)",
        "range(E)",
        "(E if E else E)",
        "(E if E)",
        "(not E)",
        "(-E)",
    ),
    *("(E is defined)", "(E is even)", "(E is odd(E))"),
]
_STATEMENTS = [
    *("{{ E }}", "{{ E }}", "{{- E -}}", "SS", "SS", "text\n", "{% set a = E %}S", "{% set a, b = E %}S"),
    *("{% if E %}S{% elif E %}S{% else %}S{% endif %}", "{% for a in E %}S{% else %}S{% endfor %}"),
    *(
        "{% for b in range(999) if E %}S{% endfor %}",
        "{% for a, b in E %}S{% endfor %}",
        "{% raw %}S{% endraw %}",
    ),
]
_SCRAPS = [
    *"{}()[]'\"\n \\-|.,#9",
    *(
        "{{",
        "}}",
        "{%",
        "%}",
        "{%-",
        "{#",
        "\0#",
        "**",
        "{{ a }}",
        "|list",
        "|string",
        "|title",
        "[0]",
        ".a",
        "~a",
    ),
    *("{% set a = a ~ a %}", "{% set a = [a, a] %}", "{% for a in item.long %}", "{% endfor %}", "{% raw %}"),
    *("{% elif a %}", "{% set a %}", "{% macro a() %}", "{% set a.b = 1 %}", "{% print a %}", "{{ x }}\n"),
]


def _expand(rng: Random, form: str, depth: int) -> str:
    """In a form, S is a statement, E an expression, O an operator and F a filter."""
    deeper = rng.random() < depth / 4
    forms = {"S": _STATEMENTS if deeper else ["{{ E }}"], "E": _EXPRESSIONS if deeper else _ATOMS}
    forms |= {"O": _OPERATORS, "F": list(FILTERS)}
    return "".join(_expand(rng, rng.choice(forms[c]), depth - 1) if c in forms else c for c in form)


def _generate(rng: Random) -> tuple[str, str]:
    key = rng.choice(["prompt { user", "prompt { system", "prompt { guide", "answer { instruction"])
    return key, _expand(rng, "{% set a = E %}{% set b = 2 %}", 1) + _expand(rng, "S", rng.randint(3, 5))


def _check(key: str, text: str) -> None:
    try:
        spec = sl.parse(f"dots {{}}\n{key}: {json.dumps(text, ensure_ascii=False)} }}")
        prompt = spec.compile(PICTURE, "Why?", item=_ITEM).prompt
    except sl.SpecError as error:
        check_error(error)
    else:
        # Neither the answer nor one of Python's own objects shows.
        assert not any(leak in prompt.encode() for leak in (b"SECRET", b" at 0x", b"Context", b"Reference"))


TEMPLATES = Target(_generate, _check, _SCRAPS, MAX_TEMPLATE)
