"""Reading what a client of the tool server names, and nothing outside the folders that it may use."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from scaffoldlang.compiler.spec import Spec, parse
from scaffoldlang.core.errors import InputError, suggest
from scaffoldlang.core.files import read_text
from scaffoldlang.core.sources import split_name
from scaffoldlang.language.document import read_document
from scaffoldlang.language.loading import MAX_EXTENDS, presets
from scaffoldlang.language.parse import MAX_CHARACTERS, parse_tree
from scaffoldlang.marks.regions import Region, load_regions

_MAX_NAME = 4096


class AllowedFolders:
    """The folders whose files a client may name. Symbolic links and `..` are resolved before the check."""

    def __init__(self, folders: Sequence[str | os.PathLike[str]]) -> None:
        for folder in folders:
            if not os.path.isdir(folder):  # noqa: PTH112 (`Path("")` is the current folder)
                raise InputError(f"`{folder}` is not a folder")
        self.paths = [Path(folder).resolve() for folder in folders]

    def __str__(self) -> str:
        return ", ".join(map(str, self.paths))

    def file(self, name: str | Path) -> Path:
        """The real path of a regular file. A relative one is sought in each folder, then in the current one.

        A file outside is refused in the same words whether it exists or not.
        """
        if "\0" in str(name) or not 0 < len(str(name)) <= _MAX_NAME:
            raise InputError(f"give the path of a file under {self}")
        real = (Path(os.path.realpath(folder / name)) for folder in [*self.paths, Path()])
        inside = [path for path in real if any(map(path.is_relative_to, self.paths))]
        if not inside:
            raise InputError(f"{name} is outside the folders that this server may read: {self}")
        if found := next(filter(os.path.isfile, inside), None):
            return found
        raise InputError(f"there is no file {name} under {self}")

    def picture(self, name: str) -> Path:
        """As `file`, but the name may end in a page or a time, as `report.pdf#page=3` does."""
        file, fragment = split_name(name)
        if not fragment:
            return self.file(name)
        part = Path(f"{self.file(file)}#{fragment}")
        return self.file(part) if os.path.lexists(part) else part  # a file of that very name would be read

    def spec(self, given: str) -> Spec:
        """A preset's name, a `.scaf` file, or a spec's text, which stands as if in the first folder."""
        if given in presets():
            return parse(f'extends "{given}"').named(given)
        if given.lower().endswith(".scaf") and not re.search("[{\n]", given):
            path = self._spec_file(given)
            text = read_text(path, MAX_CHARACTERS)
        elif re.fullmatch(r"[\w./\\:-]{0,200}", given):
            raise InputError(f"`{given}` is neither a preset nor a .scaf file; {suggest(given, presets())}")
        else:
            path, text = self.paths[0] / "<spec>", given
        self._check_parents(text, path)
        return parse(text, path)

    def _spec_file(self, name: str | Path) -> Path:
        """An error quotes a spec's lines, so a link must not pass another kind of file off as one."""
        if (path := self.file(name)).suffix.lower() != ".scaf":
            raise InputError(f"{name} is not a .scaf file")
        return path

    def _check_parents(self, text: str, path: Path) -> None:
        """Goes up `extends` ahead of the loader, so that the loader opens no file outside."""
        for _ in range(MAX_EXTENDS + 1):
            extends = read_document(parse_tree(text, str(path)), [])[1]
            if not (extends and extends.target.data.lower().endswith(".scaf")):
                return
            path = self._spec_file(path.parent / extends.target.data)
            text = read_text(path, MAX_CHARACTERS)

    def regions(self, name: str, scale: float, image: Path) -> tuple[Region, ...]:
        """Those in a file of regions that lie on `image`."""
        path = self.file(name)
        if path.suffix.lower() == ".txt" and (classes := path.with_name("classes.txt")).is_symlink():
            self.file(classes)  # YOLO's names are read from there
        return load_regions(path, scale=scale, image=str(image))
