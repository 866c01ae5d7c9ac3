"""Reading users' text files and writing files whole."""

import os
import stat
import threading
from pathlib import Path

from scaffoldlang.core.errors import InputError, ScaffoldError


def read_text(path: Path, max_bytes: int) -> str:
    """A UTF-8 file with any line ends, refused if it is longer than `max_bytes`."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if len(text) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes:,} bytes")
    return text


def write_whole(path: Path, data: bytes, *, follow_links: bool = True) -> None:
    """Writes `path` all at once, making its folder if need be: a kill leaves the old file or the new.

    Without `follow_links`, a symbolic link at `path` is itself replaced, and its target is left alone.
    """
    try:
        old = path.stat() if (follow_links or not path.is_symlink()) and path.exists() else None
        if old and not stat.S_ISREG(old.st_mode):  # a device or a pipe is written to, never replaced
            path.write_bytes(data)
            return
        target = path.resolve() if old else path
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{os.getpid()}-{threading.get_ident()}.part")
        try:
            partial.write_bytes(data)
            if old:
                partial.chmod(stat.S_IMODE(old.st_mode))
            partial.replace(target)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise ScaffoldError(f"cannot write {path}: {error.strerror}") from None
