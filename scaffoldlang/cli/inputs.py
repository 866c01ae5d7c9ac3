"""The images that the command line names."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.picture import SUFFIXES, parts_of

OWN = ".scaf"
"""Ends the stem of every output that is written among inputs, so that a later run can leave it alone."""


def find_images(names: Sequence[str]) -> list[Path]:
    """A folder stands for the pictures directly in it, in natural order (frame2 before frame10)."""
    paths = [
        path
        for name in names
        for path in (_inside(Path(name)) if Path(name).is_dir() else parts_of(Path(name)))
    ]
    # An earlier output is taken only if it is asked for by name, not swept up by a folder or a wildcard.
    if all(path.stem.endswith(OWN) for path in paths) and not any(Path(name).is_dir() for name in names):
        return paths
    images = [path for path in paths if not path.stem.endswith(OWN)]
    if skipped := len(paths) - len(images):
        print(f"note: skipped {skipped} earlier outputs (*{OWN}.*)", file=sys.stderr)
    if not images:
        raise InputError(f"there are no pictures in {', '.join(names)}")
    return images


def _inside(folder: Path) -> list[Path]:
    visible = [path for path in folder.iterdir() if not path.name.startswith(".")]
    pictures = [path for path in visible if path.suffix.lower() in SUFFIXES and not path.is_dir()]
    if others := len(visible) - len(pictures):
        print(f"note: skipped {others} subfolders or other files in {folder}", file=sys.stderr)
    return sorted(
        pictures,
        key=lambda path: (re.sub(r"\d+", lambda run: run[0].zfill(20), path.name.lower()), path.name),
    )
