"""Spec files and `--set` values, made from the blocks' own keys or from the presets."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from random import Random
from typing import Any

from PIL import Image

import scaffoldlang as sl
from fuzz.target import Target
from scaffoldlang.compiler.blocks import BLOCKS
from scaffoldlang.compiler.resolve import block_of
from scaffoldlang.language.document import as_written
from scaffoldlang.language.format import format_tree
from scaffoldlang.language.loading import presets
from scaffoldlang.language.parse import MAX_CHARACTERS, parse_tree
from scaffoldlang.language.syntax import Entry, Extends, Setting

PICTURE = Image.new("RGB", (320, 240))
MARKS = [{"box": [10, 10, 90, 90], "id": "a"}, {"point": [200, 100], "id": 2}]
_BLOCKS = {kind: block for kind in (*BLOCKS, "field.target", "field.a") if (block := block_of(kind))}
_SCRAPS = [
    *'{}[]|,:"\n#.%0\\ \tx',
    *('"""', "..", "//", "// c\n", "{{", "}}", "none", "px", "|1", "|\n", ",a:1", "\\u", "\\ud800", "\udcff"),
    *(
        "variant v {}",
        "field a {}",
        "dots {}",
        "dots: none\n",
        'extends "plain"\n',
        "a {}",
        "[],",
        "1,",
        "-1",
        "1e999",
    ),
]
_NUMBERS = [
    "0",
    "1",
    "2",
    "3",
    "7",
    "16",
    "512",
    "0.25",
    ".5",
    "1.0",
    "-0",
    "1e-9",
    "1e15",
    "0.1234567890123456",
]
_TEXTS = [
    "",
    " ",
    "a",
    "a b",
    "(1,2)",
    "&",
    "a\nb",
    " a\n\n  b ",
    'a"',
    '"""',
    "\\",
    "{{ question }}",
    "\u2028",
]
_PHRASES: dict[str, Callable[[Random], str]] = {
    "number": lambda rng: rng.choice(_NUMBERS),
    "whole": lambda rng: rng.choice(["1", "2", "5", "2..4"]),
    "length": lambda rng: rng.choice(_NUMBERS) + rng.choice(["px", "%"]),
    "colour": lambda rng: rng.choice(["#f80", "#00FF00", "#12345g", "Teal"]),
    "text": lambda rng: rng.choice([json.dumps, '"""{}"""'.format])("".join(rng.choices(_TEXTS, k=2))),
    "list": lambda rng: _list(rng),
}


def _end(rng: Random) -> str:
    return rng.choice([", ", "\n", "\n", "\n\n\n", "\r\n", " // note\n", "\n  // { \n"])


def _list(rng: Random) -> str:
    items = (_value(rng, "text number length", ("original", "overlay")) for _ in range(rng.randint(0, 4)))
    return f"[{''.join(item + _end(rng) for item in items)}]"


def _value(rng: Random, phrase: str, words: tuple[str, ...]) -> str:
    """Mostly of a kind that `phrase` names."""
    makers = [make for name, make in _PHRASES.items() if name in phrase or rng.random() < 0.01]
    return rng.choice(makers)(rng) if makers and (not words or rng.random() < 0.6) else rng.choice(words)


def _options(rng: Random, kind: str, key: str) -> str:
    takes = _BLOCKS[kind].takes(key)
    values = (_value(rng, takes.phrase, takes.words) for _ in range(rng.choice([1, 1, 1, 1, 2, 3])))
    return rng.choice([" | ", "|", " | // or\n"]).join(values)


def _blocks(rng: Random) -> str:
    text = ""
    for kind in rng.sample(list(_BLOCKS), rng.randint(0, 3)):
        keys = rng.sample(list(_BLOCKS[kind].model_fields), rng.randint(0, 3))
        body = _end(rng).join(f"{key}: {_options(rng, kind, key)}" for key in keys)
        head = as_written(kind)
        text += (f"{head}: none" if rng.random() < 0.1 else f"{head} {{ {body} }}") + _end(rng)
    return text


def _file(rng: Random) -> tuple[None, str]:
    preset = rng.choice(list(presets()))
    if rng.random() < 0.2:
        return None, presets()[preset].read_text(encoding="utf-8")
    names = rng.sample(["a", "b", "grid", "baseline"], rng.choice([0, 0, 1, 2]))
    variants = "".join(f"variant {name} {{ {_blocks(rng)} }}\n" for name in names)
    return None, rng.choice(["", "", f'extends "{preset}"\n']) + _blocks(rng) + variants


def _override(rng: Random) -> tuple[tuple[str, str], str]:
    kind = rng.choice(list(_BLOCKS))
    key = rng.choice(list(_BLOCKS[kind].model_fields))
    path = rng.choice([f"{kind}.{key}"] * 12 + [kind, "variant", f"{kind}.{rng.choice(_SCRAPS)}"])
    value = rng.choice([_options(rng, kind, key)] * 4 + [rng.choice(_TEXTS), "none"])
    return (rng.choice(list(presets())), path), value


def _meaning(entries: Iterable[Entry]) -> list[Any]:
    return [
        entry.target.data
        if isinstance(entry, Extends)
        else (entry.key, entry.label, [option.plain for option in entry.options])
        if isinstance(entry, Setting)
        else (entry.name, entry.label, _meaning(entry.entries))
        for entry in entries
    ]


def check_format(text: str) -> None:
    """Formatting keeps meaning and comments, and formatting twice changes nothing."""
    before = parse_tree(text, "fuzz")
    once = format_tree(before)
    after = parse_tree(once, "fuzz")
    assert _meaning(after.entries) == _meaning(before.entries)
    assert [comment.text for comment in after.comments] == [comment.text for comment in before.comments]
    assert format_tree(after) == once


def check_error(error: sl.SpecError) -> None:
    """Each problem has a place, and the whole is short and safe to print."""
    assert str(error).replace("\n", "").isprintable()
    assert len(str(error)) < 1500 * len(error.diagnostics)
    for problem in error.diagnostics:
        assert problem.span and 0 <= problem.span.start <= len(problem.span.source.text)


def _check_spec(make: Callable[[], sl.Spec]) -> None:
    try:
        space = make()
        shown = str(space).encode().decode()
        if len(shown) <= MAX_CHARACTERS:
            assert list(map(sl.parse(shown).variant_at, (0, -1))) == list(map(space.variant_at, (0, -1)))
        json.dumps(space.variant_at(0).variant, allow_nan=False)
        variant = space.variant_at(-1)
        out = variant.compile(PICTURE, "Why?", marks=MARKS if variant.settings.labels_regions else None)
        json.dumps([out.prompt, out.schema], ensure_ascii=False).encode()
    except sl.SpecError as error:
        check_error(error)


def _check_file(_: None, text: str) -> None:
    with suppress(sl.SpecError):
        check_format(text)
    _check_spec(lambda: sl.parse(text))


def _check_override(setting: tuple[str, str], value: str) -> None:
    preset, path = setting
    with suppress(sl.InputError):
        _check_spec(lambda: _load(preset).set({path: value}))


_load = cache(sl.load)
FILES = Target(_file, _check_file, _SCRAPS, MAX_CHARACTERS)
OVERRIDES = Target(_override, _check_override, _SCRAPS, MAX_CHARACTERS)
