"""The JSON objects and tool calls in a reply."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_MAX_FAILURES = 16
"""A search gives up after this many objects that cannot be read, since each may cost a pass over the text."""
_MAX_DEPTH = 20
_START = re.compile(
    r"""\{\s{0,80}(?:"[^"\n]{1,80}"|'[^'\n]{1,80}'|[a-z_]\w{1,40}) ?:"""
    r"|(?<![\w.\\])(?P<name>[A-Za-z_][\w.]{2,60})\(\s{0,80}(?=\{|\w{1,40} ?=[^=])"
)
_TOKEN = re.compile(
    r"""\s*+(?:(?P<text>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')|(?P<key>[A-Za-z_]\w*+)\s*+[:=]"""
    r"|(?P<word>[\w.+-]++)|(?P<sign>[{}\[\](),:]))",
    re.S,
)
_ARGUMENTS = ("arguments", "parameters", "input", "args")
_AS_JSON = {"(": "[", ")": "]", "True": "true", "False": "false", "None": "null"}


class JsonRecord(NamedTuple):
    """A JSON object, or the arguments of a call."""

    fields: dict[str, Any]
    tool: str | None
    """The name of the tool that is called. None for a bare object."""
    start: int
    end: int


def find_records(text: str) -> list[JsonRecord]:
    """The outermost objects and calls, in order.

    A call is `{"name": ..., "arguments": {...}}`, `click({...})` or `click(x=1, y=2)`. Python's way of
    writing values is read as well as JSON's.
    """
    records: list[JsonRecord] = []
    position = failures = 0
    while failures < _MAX_FAILURES and (start := _START.search(text, position)):
        try:
            fields, position = _read(text, start.end("name") if start["name"] else start.start())
        except ValueError:
            position, failures = start.end(), failures + 1
        else:
            records.append(JsonRecord(*_unwrapped(fields, start["name"]), start.start(), position))
    return records


def opens_a_record(text: str) -> bool:
    """Whether an object or a call begins in the text, be it whole or not."""
    return bool(_START.search(text))


def only_object(text: str) -> dict[str, Any] | None:
    """The fields of the one object or call in the text, which may be repeated."""
    found = [record.fields for record in find_records(text)]
    return found[0] if found and found.count(found[0]) == len(found) else None


def _read(text: str, position: int) -> tuple[dict[str, Any], int]:
    """The fields between the bracket at `position` and its partner, and where they end."""
    called, depth, pieces = text[position] == "(", 0, list[str]()
    while token := _TOKEN.match(text, position):
        piece, position = _as_json(token), token.end()
        depth += (piece in ("[", "{")) - (piece in ("]", "}"))
        if piece in ("]", "}") and pieces[-1] == ",":
            pieces.pop()
        pieces.append(piece)
        if not 0 < depth <= _MAX_DEPTH:
            break
    if depth:
        raise ValueError("the brackets do not close")
    if called:
        pieces = pieces[1:-1] if pieces[1] == "{" else ["{", *pieces[1:-1], "}"]
    return json.loads(" ".join(pieces), strict=False, object_pairs_hook=_object), position


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs) and any(fields[key] != value for key, value in pairs):
        raise ValueError("a field has two values")
    return fields


def _as_json(token: re.Match[str]) -> str:
    if token["key"]:
        return f'"{token["key"]}":'
    if quoted := token["text"]:
        # A backslash that JSON does not know, as in LaTeX, stands for itself.
        return '"' + re.sub(r'\\u[\da-fA-F]{4}|\\.|"', _escaped, quoted[1:-1], flags=re.S) + '"'
    piece = token["word"] or token["sign"]
    return _AS_JSON.get(piece, piece)


def _escaped(found: re.Match[str]) -> str:
    known = len(found[0]) > 2 or found[0][1:] in ('"', "\\", "/", "n", "r", "t")
    return found[0] if known else json.dumps(found[0].replace("\\'", "'"))[1:-1]


def _unwrapped(fields: dict[str, Any], tool: str | None) -> tuple[dict[str, Any], str | None]:
    if fields.get("type") == "function" and isinstance(fields.get("function"), dict):
        fields = fields["function"]
    arguments = next((fields[key] for key in _ARGUMENTS if key in fields), None)
    if not isinstance(name := fields.get("name"), str) or tool:
        return fields, tool
    if isinstance(arguments, str) and arguments.startswith("{"):  # OpenAI's API encodes them twice
        arguments = next((record.fields for record in find_records(arguments)), None)
    return (arguments, name) if isinstance(arguments, dict) else (fields, None)


def key_words(key: str) -> set[str]:
    """The words of a field's name, in the singular: `elementIds` has `element` and `id`."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", key)
    return {word.lower().removesuffix("s") for word in words}


def objects_in(value: Any, skipping: frozenset[str]) -> Iterator[dict[str, Any]]:
    """The plain fields of each object in `value`, less the fields whose names hold a word of `skipping`."""
    if isinstance(value, list):
        for entry in value:
            yield from objects_in(entry, skipping)
    elif isinstance(value, dict):
        kept = {key: entry for key, entry in value.items() if not key_words(key) & skipping}
        nested = {key: list(objects_in(entry, skipping)) for key, entry in kept.items()}
        yield {key: entry for key, entry in kept.items() if not nested[key]}
        for objects in nested.values():
            yield from objects
