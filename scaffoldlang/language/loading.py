"""Finding specs (files and presets) and following `extends`."""

import os
from contextlib import suppress
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple

from scaffoldlang.core.errors import Diagnostic, InputError, SpecError, suggest
from scaffoldlang.core.files import read_text
from scaffoldlang.language.document import Document, read_document
from scaffoldlang.language.parse import MAX_CHARACTERS, parse_tree

MAX_EXTENDS = 16


class SpecText(NamedTuple):
    text: str
    name: str
    path: Path | None = None
    """None for presets and bare text, which can extend presets only."""


@cache
def presets() -> dict[str, Traversable]:
    root = files("scaffoldlang.specs")
    return {
        prefix + file.name.removesuffix(".scaf"): file
        for prefix, folder in (("", root), ("ablations/", root / "ablations"))
        for file in sorted(folder.iterdir(), key=lambda file: file.name)
        if file.name.endswith(".scaf")
    }


def preset_summaries() -> dict[str, str]:
    """The first line of each preset's opening comment."""
    return {
        name: file.read_text(encoding="utf-8").partition("\n")[0].lstrip("/ ")
        for name, file in presets().items()
    }


def find_spec(name: str | os.PathLike[str]) -> SpecText:
    """A file if there is one of that name, or else a preset."""
    path = Path(name)
    if os.path.exists(path) and not path.is_dir():  # noqa: PTH110 (`Path.exists` raises on a long name)
        from scaffoldlang.core.picture import SUFFIXES

        if path.suffix.lower() in SUFFIXES:
            raise InputError(f"{path} is a picture; the spec comes first: scaffoldc SPEC IMAGE")
        return SpecText(read_text(path, MAX_CHARACTERS), str(path), path)
    if isinstance(name, str) and (preset := _preset(name)):
        return preset
    hint = "" if path.suffix else f"; {suggest(str(name), presets())}"
    raise InputError(f"no spec file or preset is named `{name}`{hint}")


def _preset(name: str) -> SpecText | None:
    file = presets().get(name)
    return SpecText(file.read_text(encoding="utf-8"), name) if file else None


def spec_files(name: str) -> list[Path]:
    """The files that loading `name` reads, up to and including one that is broken or missing."""
    paths = [Path(name)]
    with suppress(InputError):
        _load(find_spec(name), [], paths)
    return paths


def load_document(spec: SpecText, problems: list[Diagnostic]) -> Document:
    """The spec laid over all that it extends. Errors that leave it usable are added to `problems`."""
    return _load(spec, problems, [])


def _load(spec: SpecText, problems: list[Diagnostic], sought: list[Path]) -> Document:
    chain: list[Document] = []
    seen = {spec.path.resolve()} if spec.path else set()
    size = len(spec.text)
    while True:
        document, extends = read_document(parse_tree(spec.text, spec.name), problems)
        chain.append(document)
        if extends is None:
            break
        try:
            spec = _parent(extends.target.data, spec.path, sought)
            size += len(spec.text)
            if spec.path in seen:
                raise InputError("`extends` goes round in a cycle")
            if len(chain) >= MAX_EXTENDS or size > MAX_CHARACTERS:
                raise InputError(
                    f"`extends` may join {MAX_EXTENDS} files, of {MAX_CHARACTERS:,} characters in all"
                )
        except InputError as error:
            message, _, hint = str(error).partition("; ")
            raise SpecError(*problems, Diagnostic(message, extends.target.span, hint or None)) from None
        seen |= {spec.path} if spec.path else set()
    merged = Document()
    for document in reversed(chain):
        merged = merged.extended_by(document)
    return merged


def _parent(target: str, child: Path | None, sought: list[Path]) -> SpecText:
    """Only `.scaf` files are opened, so that no spec can get another file into an error message."""
    if preset := _preset(target):
        return preset
    if not target.lower().endswith(".scaf"):
        raise InputError(f"`{target}` is neither a preset nor a .scaf file; {suggest(target, presets())}")
    if Path(target).anchor or not target.isprintable():
        raise InputError("`extends` takes a relative path; write it as seen from this file")
    if child is None:
        raise InputError("text with no file can extend only presets; load it from a file, or pass `path`")
    sought.append(shown := child.parent / target)
    path = Path(os.path.realpath(shown))
    if not os.path.isfile(path) or path.suffix.lower() != ".scaf":  # noqa: PTH113
        raise InputError(f"there is no .scaf file at {shown}; paths are relative to the file that extends")
    return SpecText(read_text(path, MAX_CHARACTERS), os.path.normpath(shown), path)
