"""Documents: a tree's blocks by name, and how one document is laid over another."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import filterfalse

from scaffoldlang.core.errors import Diagnostic, InputError, Span, SpecError, suggest
from scaffoldlang.language.syntax import FIELD, Entry, Extends, Group, Setting, Tree

MAX_NAMED_VARIANTS = 1000


@dataclass(frozen=True)
class Section:
    """One block's settings, or its removal (`dots: none`)."""

    span: Span
    settings: Mapping[str, Setting] = field(default_factory=dict)
    removed: bool = False


Layer = Mapping[str, Section]
"""Blocks by their kind. A field of a record stands under `field.NAME`."""


def field_name(kind: str) -> str | None:
    """The NAME of a layer's `field.NAME`, and None for any other block."""
    return kind.partition(".")[2] or None


def as_written(kind: str) -> str:
    """What opens that block of a layer in a file."""
    return kind.replace(".", " ")


@dataclass(frozen=True)
class Document:
    base: Layer = field(default_factory=dict)
    variants: Mapping[str, Layer] = field(default_factory=dict)
    """What each named variant lays over the base."""

    def layers(self) -> dict[str | None, Layer]:
        """The blocks in force under each named variant; under None if there is no such variant."""
        variants: dict[str | None, Layer] = dict(self.variants.items()) or {None: {}}
        return {name: in_force(merge(in_force(self.base), layer)) for name, layer in variants.items()}

    def only_variant(self, name: str) -> "Document":
        if name not in self.variants:
            raise InputError(f"there is no variant `{name}`; {suggest(name, self.variants)}")
        return Document(self.layers()[name])

    def extended_by(self, child: "Document") -> "Document":
        """The child's settings win, also over those of inherited variants."""
        variants = {name: _without(layer, child.base) for name, layer in self.variants.items()}
        for name, layer in child.variants.items():
            variants[name] = merge(variants.get(name, {}), layer)
        return Document(merge(self.base, child.base), variants)

    def with_changes(self, changes: Layer) -> "Document":
        """Like extending, but a block that only some variants have is not added to the others."""
        base, variants = {}, dict(self.variants)
        for kind, section in changes.items():
            owners = [name for name, layer in variants.items() if kind in in_force(layer)]
            if section.removed or not owners or kind in in_force(self.base):
                base[kind] = section
            else:
                variants |= {name: merge(variants[name], {kind: section}) for name in owners}
        return Document(self.base, variants).extended_by(Document(base))


def in_force(layer: Layer) -> Layer:
    return {kind: section for kind, section in layer.items() if not section.removed}


def merge(under: Layer, over: Layer) -> Layer:
    """Key by key."""
    merged = dict(_less_removed_fields(under, over))
    for kind, section in over.items():
        if kind in under and not section.removed:
            section = replace(section, settings={**under[kind].settings, **section.settings})
        merged[kind] = section
    return merged


def _less_removed_fields(under: Layer, over: Layer) -> Layer:
    """An answer that is removed takes its fields with it."""
    if "answer" in over and over["answer"].removed:
        return {kind: section for kind, section in under.items() if not field_name(kind)}
    return under


def _without(layer: Layer, overriding: Layer) -> Layer:
    kept = {}
    for kind, section in _less_removed_fields(layer, overriding).items():
        if not (over := overriding.get(kind)):
            kept[kind] = section
        elif not over.removed:
            settings = {key: setting for key, setting in section.settings.items() if key not in over.settings}
            kept[kind] = replace(section, settings=settings)
    return kept


def read_document(tree: Tree, problems: list[Diagnostic]) -> tuple[Document, Extends | None]:
    """The tree's own blocks, and what it extends. Errors of structure are added to `problems`."""
    extends: Extends | None = None
    variants: dict[str, Layer] = {}
    blocks = []
    for entry in tree.entries:
        if isinstance(entry, Extends):
            if extends:
                problems.append(Diagnostic("a spec extends at most one other", entry.span))
            extends = extends or entry
        elif not (isinstance(entry, Group) and entry.name == "variant"):
            blocks.append(entry)
        elif entry.label is None:
            problems.append(Diagnostic("a variant needs a name", entry.span, "write `variant NAME { ... }`"))
        elif len(variants) == MAX_NAMED_VARIANTS:
            message = f"a file holds at most {MAX_NAMED_VARIANTS:,} named variants"
            raise SpecError(Diagnostic(message, entry.span, "use alternatives, as in `rows: 3..7`"))
        elif entry.label in variants:
            problems.append(Diagnostic(f"variant `{entry.label}` is repeated", entry.span))
        else:
            variants[entry.label] = _layer(entry.entries, problems)
    return Document(_layer(blocks, problems), variants), extends


def _layer(entries: Iterable[Entry], problems: list[Diagnostic]) -> Layer:
    layer: dict[str, Section] = {}
    for entry in _with_fields_lifted(entries):
        if isinstance(entry, Extends) or (isinstance(entry, Group) and entry.name == "variant"):
            problems.append(Diagnostic("`extends` and `variant` belong at the top level", entry.span))
            continue
        if isinstance(entry, Setting):
            name, section = entry.key, Section(entry.span, removed=True)
            if [option.data for option in entry.options] != ["none"]:
                hint = "keys go inside a block, as in `dots { rows: 4 }`; `dots: none` removes a block"
                if name == FIELD:
                    hint = f"write `field {entry.label or 'NAME'} {{ type: ... }}`"
                problems.append(Diagnostic(f"`{name}` is set outside any block", entry.span, hint))
                continue
        else:
            name, section = entry.name, Section(entry.span, _settings(entry, problems))
            if entry.label and name != FIELD:
                problems.append(
                    Diagnostic(f"`{name}` takes no name", entry.span, f"write `{name} {{ ... }}`")
                )
        if name == FIELD:
            if not (entry.label and entry.label.isidentifier()):
                message = "a field needs a name of letters, digits and `_`"
                problems.append(Diagnostic(message, entry.span, "write `field NAME { ... }`"))
                continue
            name = f"{FIELD}.{entry.label}"
        if name in layer:
            problems.append(_repeated(as_written(name), entry.span, layer[name].span))
        layer.setdefault(name, section)
    return layer


def _with_fields_lifted(entries: Iterable[Entry]) -> Iterator[Entry]:
    """A field means the same inside `answer` as after it."""
    for entry in entries:
        if isinstance(entry, Group) and entry.name == "answer":
            yield replace(entry, entries=tuple(filterfalse(_is_field, entry.entries)))
            yield from filter(_is_field, entry.entries)
        else:
            yield entry


def _is_field(entry: Entry) -> bool:
    return (
        entry.name == FIELD if isinstance(entry, Group) else isinstance(entry, Setting) and bool(entry.label)
    )


def _settings(group: Group, problems: list[Diagnostic]) -> dict[str, Setting]:
    settings: dict[str, Setting] = {}
    for entry in group.entries:
        if not isinstance(entry, Setting) or entry.label:
            hint = f"close `{group.name}` with `}}` first"
            problems.append(Diagnostic(f"`{group.name}` holds only `key: value` entries", entry.span, hint))
        elif entry.key in settings:
            problems.append(_repeated(entry.key, entry.span, settings[entry.key].span))
        else:
            settings[entry.key] = entry
    return settings


def _repeated(name: str, again: Span, first: Span) -> Diagnostic:
    return Diagnostic(f"`{name}` is repeated", again, f"it is already set on line {first.line}; keep one")
