"""From a document to typed settings, with every error of meaning found at once."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.compiler.blocks import BLOCKS, Canvas, Prompt, Settings, Tiles, Zoom
from scaffoldlang.compiler.guide import EXTRA_FACTS
from scaffoldlang.compiler.prompt import NAMES
from scaffoldlang.compiler.records import MAX_FIELDS, RecordField, field_conflicts, record_of
from scaffoldlang.compiler.template import TemplateFault, compile_template
from scaffoldlang.core.errors import Diagnostic, Span, SpecError, suggest
from scaffoldlang.core.settings import Block, Conflict
from scaffoldlang.language.document import Document, Layer, Section, field_name
from scaffoldlang.language.syntax import FIELD, Setting, Value
from scaffoldlang.marks import KINDS, layout_order
from scaffoldlang.marks.base import Mark

B = TypeVar("B", bound=Block)
MAX_TEMPLATES = 60_000
"""Characters in all alternatives of all templates, each counted as at least 100."""
# What people type, and the key that they mean, where the two are not spelt alike.
_MEANT = {
    "columns": "cols",
    "width": "line_width",
    "thickness": "line_width",
    "size": "font_size",
    "rows": "count",
    "cols": "count",
    "outline": "casing",
    "alpha": "opacity",
    "text": "user",
    "noise": "jitter",
    "choices": "options",
    "enum": "options",
    "values": "options",
    "required": "optional",
}
_MEANT_WORDS = {"count": "integer", "click": "point", "float": "number", "bool": "yes_no", "bbox": "box"}
_UNSEEN = {"guide": ("guide", "instruction", "brackets"), "instruction": ("instruction", "brackets")}


def block_of(kind: str) -> type[Block] | None:
    """The block that stands under `kind` in a layer, if there is one."""
    return RecordField if field_name(kind) else BLOCKS.get(kind)


def holds_text(kind: str, key: str) -> bool:
    """Whether the key takes free text, which `--set` need not quote."""
    block = block_of(kind)
    return key in (
        ("description", "instruction") if block is RecordField else block.templates if block else ()
    )


def check_values(document: Document) -> Iterator[Diagnostic]:
    """Every block, key and alternative on its own. This takes no longer for a larger space."""
    templates = 0
    for layer in (document.base, *document.variants.values()):
        for kind, section in layer.items():
            if not (block := block_of(kind)):
                hint = suggest(kind, [*BLOCKS, FIELD, "variant", "extends"])
                yield Diagnostic(f"unknown block `{kind}`", section.span, hint)
                continue
            for setting in section.settings.values():
                if setting.key in block.templates:
                    templates += sum(max(100, len(option.span.text)) for option in setting.options)
                    if templates > MAX_TEMPLATES:
                        message = f"all templates together are past the limit of {MAX_TEMPLATES:,} characters"
                        yield Diagnostic(message, setting.span)
                        return
                yield from _check_setting(block, setting)


def _check_setting(block: type[Block], setting: Setting) -> Iterator[Diagnostic]:
    key, known = setting.key, block.model_fields
    if key not in known:
        meant = _MEANT.get(key, "")
        hint = suggest(meant if meant in known else key, known)
        yield Diagnostic(f"`{block.kind}` has no key `{key}`", setting.span, hint)
        return
    for option in setting.options:
        # A key's limits are an interval, so a range is valid if both its ends are.
        for value in (option.data[0], option.data[-1]) if option.kind == "range" else (option.plain,):
            try:
                block.model_validate({key: value})
            except ValidationError as error:
                yield _bad_value(block, key, option, error)
                break
        else:
            if key in block.templates:
                try:
                    compile_template(option.data)
                except TemplateFault as fault:
                    yield template_diagnostic(option, fault)


def _bad_value(block: type[Block], key: str, value: Value, error: ValidationError) -> Diagnostic:
    takes = block.takes(key)
    reasons = (str(entry.get("ctx", {}).get("error", "")) for entry in error.errors())
    if value.kind == "list" and (reason := next(filter(None, reasons), None)):
        return Diagnostic(reason, value.span)
    if value.kind == "number" and "length" in takes.phrase and value.data > 0:
        hint = f"write `{value.data}px`, or a percentage to scale with the image"
        return Diagnostic(f"`{key}` needs a unit", value.span, hint)
    meant = _MEANT_WORDS.get(value.data) if value.kind == "word" else None
    near = (
        suggest(meant if meant in takes.words else value.data, takes.words)
        if isinstance(value.data, str)
        else ""
    )
    shown = value.span.text if len(value.span.text) <= 40 and "\n" not in value.span.text else "..."
    message = f"`{key}` takes {takes.phrase}, not `{shown}`"
    return Diagnostic(message, value.span, near if near.startswith("did you") else None)


def template_diagnostic(value: Value, fault: TemplateFault) -> Diagnostic:
    """Finds the fault's line of the template, and its word in that line, in the source."""
    span, lines = value.span, value.span.text.split("\n")
    skipped = int(len(lines) > 1 and not lines[0][3:].strip())
    at = min(len(lines) - 1, fault.line - 1 + skipped)
    line = lines[at]
    tag = min((found for found in (line.find("{{"), line.find("{%")) if found >= 0), default=-1)
    word = line.find(fault.word, max(0, tag)) if fault.word else -1
    column = next(found for found in (word, tag, len(line) - len(line.lstrip())) if found >= 0)
    start = span.start + sum(len(earlier) + 1 for earlier in lines[:at]) + column
    return Diagnostic(fault.message, Span(span.source, start, start + len(fault.word)), fault.hint)


def place_of(layer: Layer, kind: str, key: str) -> Span | None:
    """Where `kind.key` is set; or else the nearest thing to it."""
    section = layer.get(kind) or next(iter(layer.values()), None)
    if section and kind in layer and key in section.settings:
        return section.settings[key].span
    return section.span if section else None


def conflict_diagnostic(layer: Layer, kind: str, conflict: Conflict) -> Diagnostic:
    return Diagnostic(conflict.message, place_of(layer, kind, conflict.key), conflict.hint)


def check_variant(layer: Layer) -> tuple[dict[str, Block], list[Diagnostic]]:
    """The blocks of one variant whose values are valid, and what is wrong with them together."""
    blocks: dict[str, Block] = {}
    problems: list[Diagnostic] = []
    for kind, section in layer.items():
        if block := block_of(kind):
            problems += _check_names(block, section, layer)
            try:
                blocks[kind] = block.model_validate(_values(section))
            except ValidationError:
                continue  # `check_values` has the reason
            problems += (conflict_diagnostic(layer, kind, conflict) for conflict in blocks[kind].conflicts())
    unlabelled = not any(getattr(blocks.get(kind), "names_places", True) for kind in _marks_in(layer))
    for kind, answer in blocks.items():
        if isinstance(answer, Answer) and answer.coordinates == "labels" and unlabelled:
            conflict = Conflict("coordinates", "no mark has labels to answer with", "add one, or use `auto`")
            problems.append(conflict_diagnostic(layer, kind, conflict))
    if all(kind in blocks for kind in layer if kind == "answer" or field_name(kind)):
        problems += (conflict_diagnostic(layer, *each) for each in _record_conflicts(blocks))
    if "tiles" in blocks and isinstance(asked := blocks.get("answer"), Answer) and asked.per_label:
        conflict = Conflict("per_label", "answers for each label cannot be combined over tiles")
        problems.append(conflict_diagnostic(layer, "answer", conflict))
    if "tiles" in blocks and isinstance(zoom := blocks.get("zoom"), Zoom) and zoom.by == "score":
        conflict = Conflict("by", "a zoom by `score` cuts the picture itself", "remove `tiles`")
        problems.append(conflict_diagnostic(layer, "zoom", conflict))
    return blocks, problems


def _fields_in(blocks: Mapping[str, Block]) -> dict[str, RecordField]:
    return {field_name(kind) or "": each for kind, each in blocks.items() if isinstance(each, RecordField)}


def _record_conflicts(blocks: Mapping[str, Block]) -> Iterator[tuple[str, Conflict]]:
    """What is wrong between the answer and its fields, each with the block to blame."""
    answer, fields = blocks.get("answer"), _fields_in(blocks)
    kinds = [f"{FIELD}.{name}" for name in fields]
    if not (isinstance(answer, Answer) and answer.type == "record"):
        if fields:
            hint = (
                "write `answer { type: record }`, or remove each field, as in "
                + f"`field {next(iter(fields))}: none`"
            )
            blamed = ("answer", "type") if answer else (kinds[0], "")
            yield blamed[0], Conflict(blamed[1], "there are fields, but the answer is no record", hint)
    elif not fields:
        yield "answer", Conflict("type", "a record needs fields", "add one: `field count { type: integer }`")
    elif len(fields) > MAX_FIELDS:
        yield kinds[MAX_FIELDS], Conflict("", f"a record has at most {MAX_FIELDS} fields")
    else:
        yield from ((f"{FIELD}.{name}", conflict) for name, conflict in field_conflicts(fields))


def _marks_in(layer: Layer) -> list[str]:
    blocks = (kind for kind in layer if not kind.startswith(f"{FIELD}."))
    return [kind for kind in blocks if kind in BLOCKS and issubclass(BLOCKS[kind], Mark)]


def _values(section: Section) -> dict[str, Any]:
    return {key: setting.options[0].plain for key, setting in section.settings.items()}


def _check_names(block: type[Block], section: Section, layer: Layer) -> Iterator[Diagnostic]:
    """Every name that a template reads exists, so that a misspelling shows before any image is read."""
    for key in block.templates:
        value = section.settings[key].options[0] if key in section.settings else None
        try:
            program = compile_template(value.data) if value and isinstance(value.data, str) else None
        except TemplateFault:
            continue  # `check_values` has the reason
        if not (value and program):
            continue
        known = [name for name in NAMES if name not in _UNSEEN.get(key, ())] + _marks_in(layer)
        if key == "look" and _values(section).get("by") == "score":
            known = ["question", "item", "target"]
        elif key == "target":
            known = ["question", "item"]
        for name, attribute, line in program.uses:
            if name == "item" and attribute == "answer":
                fault = TemplateFault("a template never sees the item's answer", line, "answer")
            elif (
                name not in NAMES
                and name in KINDS
                and attribute
                and attribute
                not in (facts := [*KINDS[name].model_fields, *EXTRA_FACTS, *KINDS[name].extra_facts])
            ):
                fault = TemplateFault(
                    f"`{name}` has no `{attribute}`", line, attribute, suggest(attribute, facts)
                )
            elif name in known or attribute or (name in KINDS and name in program.guarded):
                continue
            elif name in KINDS:
                hint = f"add the block, or test for it: `{{% if {name} is defined %}}`"
                fault = TemplateFault(
                    f"the template uses `{name}`, but there is no such block", line, name, hint
                )
            else:
                hint = f"{suggest(name, known)} (a field of the data is `item.{name}`)"
                fault = TemplateFault(f"unknown name `{name}` in the template", line, name, hint)
            yield template_diagnostic(value, fault)


def resolve(layer: Layer) -> Settings:
    """The settings of one variant, whose values `check_values` has passed."""
    blocks, problems = check_variant(layer)
    if problems:
        raise SpecError(*problems)

    def block(kind: type[B]) -> B | None:
        found = blocks.get(kind.kind)
        return found if isinstance(found, kind) else None

    marks = tuple(sorted((each for each in blocks.values() if isinstance(each, Mark)), key=layout_order))
    answer = block(Answer)
    if answer and (fields := _fields_in(blocks)):
        answer = record_of(answer, fields)
    return Settings(
        block(Canvas) or Canvas(), marks, block(Prompt) or Prompt(), answer, block(Zoom), block(Tiles)
    )
