"""Completion and hover text. All words and documentation come from the blocks' own fields."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from scaffoldlang.authoring.cursor import Cursor
from scaffoldlang.compiler.blocks import BLOCKS
from scaffoldlang.compiler.guide import EXTRA_FACTS
from scaffoldlang.compiler.prompt import NAMES
from scaffoldlang.compiler.records import RecordField
from scaffoldlang.compiler.reference import block_help, key_help
from scaffoldlang.compiler.template import FILTERS
from scaffoldlang.core.settings import Block
from scaffoldlang.language.loading import preset_summaries
from scaffoldlang.language.syntax import FIELD
from scaffoldlang.marks import KINDS

_KEYWORDS = {
    "extends": "Starts from a preset or another `.scaf` file, and merges with it key by key.",
    "variant": "`variant NAME { ... }` holds blocks that change together. Each is one variant of the file.",
}


class Offer(NamedTuple):
    """`word` and then `after` replace the text from `start` to `end`. In `after`, `$0` is the cursor."""

    word: str
    kind: Literal["Keyword", "Class", "Property", "EnumMember", "File", "Variable", "Function"]
    help: str
    start: int
    end: int
    after: str = ""


def _block(name: str) -> type[Block] | None:
    return RecordField if name == FIELD else BLOCKS.get(name)


def offers(cursor: Cursor, path: Path | None) -> Iterator[Offer]:
    """What may be typed at the cursor, in the file at `path`."""
    block, key, start, end = _block(cursor.scope.name), cursor.key, cursor.start, cursor.end
    if cursor.kind not in ("", "NAME") and not cursor.in_string:
        return
    if key == "extends":
        yield from _parents(cursor, path)
    elif cursor.in_string:
        if block and key in block.templates:
            yield from _template_words(cursor)
    elif key and block:
        if key in block.model_fields:
            words = dict.fromkeys(block.takes(key).words)
            yield from (Offer(word, "EnumMember", key_help(block, key), start, end) for word in words)
    elif key:
        if key in BLOCKS:
            yield Offer("none", "Keyword", f"Removes the inherited `{key}` block.", start, end)
    elif cursor.leads:
        taken = {name for name, at in cursor.scope.entries.items() if at != start} - {"variant", FIELD}
        bare = re.match(r"[ \t]*([\n},]|//|\Z)", cursor.text[end : end + 200])
        yield from (o if bare else o._replace(after="") for o in _names(cursor) if o.word not in taken)


def _names(cursor: Cursor) -> Iterator[Offer]:
    scope, span = cursor.scope.name, (cursor.start, cursor.end)
    if block := _block(scope):
        yield from (Offer(key, "Property", key_help(block, key), *span, ": ") for key in block.model_fields)
    if scope in ("", "variant"):
        yield from (Offer(kind, "Class", block_help(b), *span, " {\n\t$0\n}") for kind, b in BLOCKS.items())
        yield Offer(FIELD, "Class", block_help(RecordField), *span, " ")
    if not scope:
        yield from (Offer(word, "Keyword", text, *span, " ") for word, text in _KEYWORDS.items())


def _parents(cursor: Cursor, path: Path | None) -> Iterator[Offer]:
    parents = preset_summaries()
    if path:
        parents |= {other.name: "" for other in sorted(path.parent.glob("*.scaf")) if other != path}
    end = min(cursor.end, f"{cursor.text}\n".index("\n", cursor.start))
    yield from (Offer(f'"{name}"', "File", text, cursor.start, end) for name, text in parents.items())


def _in_tag(cursor: Cursor) -> tuple[str, int, int] | None:
    """Inside `{{` or `{%`: what the tag holds before the word at the cursor, and that word's two ends."""
    before = cursor.text[max(cursor.start, cursor.offset - 200) : cursor.offset]
    tag = re.search(r"\{[{%]([^{}]*?)(\w*)\Z", before)
    rest = re.split(r"\W", cursor.text[cursor.offset : cursor.offset + 200])[0]
    return tag and (tag[1], cursor.offset - len(tag[2]), cursor.offset + len(rest))


def _template_words(cursor: Cursor) -> Iterator[Offer]:
    if not (tag := _in_tag(cursor)):
        return
    before, start, end = tag
    if before.rstrip().endswith("|"):
        yield from (Offer(name, "Function", "", start, end) for name in FILTERS)
    elif not before.endswith("."):
        yield from (Offer(name, "Variable", "", start, end) for name in NAMES)
        yield from (Offer(kind, "Class", block_help(mark), start, end) for kind, mark in KINDS.items())
    elif mark := KINDS.get(re.split(r"\W", before[:-1])[-1]):
        for key in dict.fromkeys([*mark.model_fields, *EXTRA_FACTS]):
            yield Offer(key, "Property", key_help(mark, key) if key in mark.model_fields else "", start, end)


def hover(cursor: Cursor) -> tuple[str, int, int] | None:
    """Markdown about what is under the cursor, and the two ends of that."""
    block, word = _block(cursor.scope.name), cursor.word
    text = None
    if cursor.key == "extends":
        text = preset_summaries().get(word.strip('"'))
    elif cursor.in_string and block and cursor.key in block.templates:
        named = (o for o in _template_words(cursor) if o.help and o.word == cursor.text[o.start : o.end])
        return next(((offer.help, offer.start, offer.end) for offer in named), None)
    elif cursor.kind in ("", "_NEWLINE"):
        return None
    elif block and (key := cursor.key or word) in block.model_fields:
        text = f"**{block.kind}.{key}**\n\n{key_help(block, key)}"
    elif cursor.leads:
        text = f"**{word}**\n\n{block_help(opened)}" if (opened := _block(word)) else _KEYWORDS.get(word)
    return (text, cursor.start, cursor.end) if text else None
