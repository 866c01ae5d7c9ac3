"""The names of rendered files: no two alike, none that is an input, and none that is someone else's."""

import argparse
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scaffoldlang.cli.inputs import OWN
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.sources import file_of, stem_of
from scaffoldlang.renderers.formats import FORMATS, RASTER, format_of
from scaffoldlang.renderers.seal import is_sealed

DEFAULT_FOLDER = "overlays"


class RenderJob(NamedTuple):
    """One input and where its overlays go. Paths are strings, which keeps a large batch small."""

    images: tuple[str, ...]
    outputs: tuple[tuple[str, ...], ...]
    """For each variant, a file for each image."""
    sheet: str | None


def add_force_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace files that scaffoldc did not write")


def plan(
    inputs: Sequence[Sequence[Path]],
    variants: Sequence[dict[str, Any]],
    target: str | None,
    file_format: str | None,
    keep: Iterable[Path],
    force: bool = False,
) -> list[RenderJob]:
    """`inputs` holds the images of each input. `keep` are further files that must not be overwritten.

    Other files that are in the way must be empty or our own, unless `force` is set.
    """
    images = [path for each in inputs for path in each]
    file = _file(target, len(inputs), file_format)
    lone = len(images) == len(variants) == 1
    folder = file.parent if file else Path(target or ("." if lone else DEFAULT_FOLDER))
    among_inputs = _identity(folder) in {_identity(parent) for parent in {path.parent for path in images}} - {
        None
    }
    own = OWN if among_inputs or (lone and not target) else ""
    protected = {_identity(file_of(path)) for path in (*images, *keep)} - {None}
    taken: set[str] = set()
    foreign: list[Path] = []

    def checked(path: Path) -> str:
        if (identity := _identity(path)) in protected:
            raise InputError(f"{path} is an input, and would be overwritten; choose another -o")
        if identity and not force and path.is_file() and path.stat().st_size and not is_sealed(path):
            foreign.append(path)
        taken.add(path.name.casefold())
        return str(path)

    def fresh(stem: str, suffix: str) -> str:
        name, copy = f"{stem}{own}{suffix}", 1
        while name.casefold() in taken:
            name = f"{stem}-{(copy := copy + 1)}{own}{suffix}"
        return checked(folder / name)

    def output(image: Path, frame: int, frames: int, tag: str) -> str:
        if file:
            return (
                checked(file) if lone else fresh(f"{file.stem}{f'-{frame}' * (frames > 1)}{tag}", file.suffix)
            )
        kept = image.suffix if image.suffix.lower() in RASTER else ".png"
        return fresh(stem_of(image) + tag, f".{file_format}" if file_format else kept)

    tags = [_tag(number, len(variants), variant) for number, variant in enumerate(variants, 1)]
    tasks = []
    for each in inputs:
        sheet = None
        if len(variants) > 1:
            sheet = (
                checked(file)
                if file and file.suffix.lower() in RASTER
                else fresh(f"{stem_of(file or each[0])}.sheet", ".jpg")
            )
        outputs = (tuple(output(image, n, len(each), tag) for n, image in enumerate(each, 1)) for tag in tags)
        tasks.append(RenderJob(tuple(map(str, each)), tuple(outputs), sheet))
    if foreign:
        others = f" (and {len(foreign) - 1:,} more)" if len(foreign) > 1 else ""
        raise InputError(
            f"{foreign[0]}{others} would be replaced, but was not written by scaffoldc or has changed since; "
            "choose another -o, or add --force"
        )
    return tasks


def _file(target: str | None, inputs: int, file_format: str | None) -> Path | None:
    """`target`, if it names a file and not a folder."""
    if not target or target.endswith(("/", os.sep)) or Path(target).is_dir():
        return None
    path = Path(target)
    if not path.exists() and (
        not path.suffix[1:].isalpha() or (inputs > 1 and path.suffix.lower() not in FORMATS)
    ):
        return None
    if file_format and FORMATS[f".{file_format}"] != format_of(path):
        raise InputError(f"--format {file_format} contradicts -o {target}")
    if format_of(path) and inputs > 1:
        raise InputError(
            f"-o {target} is one file, but there are {inputs} inputs; name a folder, or add --together"
        )
    return path


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _tag(number: int, count: int, variant: dict[str, Any]) -> str:
    if count == 1:
        return ""
    values = "_".join(re.sub(r"[^A-Za-z0-9.]+", "", str(value))[:16] for value in variant.values())
    return f".{number:0{len(str(count))}}_{values[:48]}".rstrip("_.")
