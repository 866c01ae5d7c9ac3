"""Settings that come from `--set` or from Python, turned into the syntax that a file would hold."""

import json
from collections.abc import Iterable
from numbers import Real

from scaffoldlang.core.errors import InputError, SpecError
from scaffoldlang.language.parse import parse_tree
from scaffoldlang.language.syntax import FIELD, Setting

_KEYWORDS = ("auto", "none")


def split_path(path: str, value: object) -> tuple[str, str]:
    """The block and the key of `block.key` or `field.NAME.key`. The key is empty where a block is removed."""
    names = path.strip().split(".")
    if names[:2] == ["answer", FIELD]:
        del names[0]
    depth = 2 if names[0] == FIELD else 1
    removes = len(names) == depth and value in (None, "none")
    if not (all(map(str.isidentifier, names)) and (removes or len(names) == depth + 1)):
        block = "field.NAME" if depth == 2 else "block"
        raise InputError(
            f"cannot set `{path}`: write `{block}.key=value`, or `{block}=none` to remove a block"
        )
    return ".".join(names[:depth]), "" if removes else names[-1]


def parse_override(path: str, value: object, is_text: bool) -> Setting:
    """A str is read as it would be in a file, so `"3..7"` is a range; if it cannot be, it is a string.

    For a key that `is_text`, only keywords and quoted strings are read so: anything else is the text itself.
    """
    if isinstance(value, str):
        setting = _parse(path, value)
        if setting and not (
            is_text and any(o.kind != "string" and o.data not in _KEYWORDS for o in setting.options)
        ):
            return setting
    if setting := _parse(path, _spell(value)):
        return setting
    raise InputError(f"`{path}` cannot be set to {repr(value)[:80]}")


def _parse(path: str, text: str) -> Setting | None:
    try:
        tree = parse_tree(f"{path.rpartition('.')[2]}: {text}", f"--set {path}")
    except SpecError:
        return None
    setting, *others = tree.entries
    return setting if isinstance(setting, Setting) and not others and not tree.comments else None


def _spell(value: object) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, range) and value.step == 1:
        return f"{value.start}..{value.stop - 1}"
    if isinstance(value, Iterable) and not isinstance(value, Real):
        return f"[{', '.join(map(_spell, value))}]"
    return str(value)
