"""Telling one Python function from another, so that a run folder does not mix their replies."""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_PLAIN = str, bytes, int, float, type(None), PurePath
_ASSIGNING = "STORE_ATTR", "STORE_DEREF", "STORE_GLOBAL"
_EDITS_DICTS = {"STORE_SUBSCR", "DELETE_SUBSCR", "update", "setdefault", "pop", "clear"}


def fingerprint(function: object) -> str:
    """A digest of its code, of the user's own code that it calls, and of the plain values that these read.

    Lists, and whatever that code assigns to, are state and are left out. Of a library's object, only the
    plain attributes are seen.
    """
    found: list[tuple[tuple[str, ...], str]] = []
    assigned: set[str] = set()
    seen: dict[tuple[int, frozenset[str]], object] = {}  # holds each object, so that no id is used again
    waiting: list[tuple[tuple[str, ...], Any, frozenset[str]]] = [((), function, frozenset())]
    while waiting:
        path, value, words = waiting.pop()
        if isinstance(value, _PLAIN):
            found.append((path, ascii(value)))
        elif (id(value), words) not in seen:
            seen[id(value), words] = value
            if isinstance(inner := value.__func__ if isinstance(value, MethodType) else value, FunctionType):
                steps = list(_steps(inner.__code__))
                found.append((path, ascii([(name, _constant(argument)) for name, argument in steps])))
                assigned |= {argument for name, argument in steps if name in _ASSIGNING}
                words = frozenset(word for step in steps for word in step if isinstance(word, str))
            waiting += [((*path, name), part, words) for name, part in _parts(value, words)]
    kept = sorted(entry for entry in found if assigned.isdisjoint(entry[0]))
    return hashlib.sha256(ascii(kept).encode()).hexdigest()[:24]


def _steps(code: CodeType) -> Iterator[tuple[str, Any]]:
    """Each instruction and its argument, with those of nested functions; no file name or line number."""
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _steps(step.argval)
        else:
            yield step.opname, step.argval


def _constant(value: object) -> object:
    return sorted(map(ascii, value)) if isinstance(value, frozenset) else value


def _parts(value: Any, words: frozenset[str]) -> Iterator[tuple[str, Any]]:
    """What code that mentions these `words` may read through `value`, each by its name."""
    if isinstance(value, partial):
        yield from [("()", value.func), ("*", value.args), *value.keywords.items()]
    elif isinstance(value, MethodType):
        yield from [("()", value.__func__), (".", value.__self__)]
    elif isinstance(value, FunctionType):
        yield from [("=", value.__defaults__), *(value.__kwdefaults__ or {}).items()]
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                yield name, cell.cell_contents
        if _is_users(value):
            yield from (
                (name, value.__globals__[name]) for name in sorted(words) if name in value.__globals__
            )
    elif isinstance(value, tuple):
        yield from ((str(at), part) for at, part in enumerate(value))
    elif isinstance(value, dict):
        if words.isdisjoint(_EDITS_DICTS):
            yield from ((f"[{key!a}]", part) for key, part in list(value.items()) if isinstance(key, _PLAIN))
    elif _is_users(value if isinstance(value, type) else type(value)):
        for name in sorted({*words, "__call__"}):
            part = inspect.getattr_static(value, name, None)
            if part is not None:
                yield name, MethodType(part, value) if isinstance(part, FunctionType) else part
    else:
        for name, part in list(getattr(value, "__dict__", {}).items()):
            is_label = isinstance(part, str) and not (name.startswith("_") or isinstance(value, ModuleType))
            if is_label or name == "__wrapped__" or (name in words and isinstance(part, _PLAIN)):
                yield name, part


def _is_users(defined: FunctionType | type) -> bool:
    """Not of the standard library or of an installed package."""
    module = defined.__module__ or ""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_library = module.partition(".")[0] in (*sys.stdlib_module_names, "scaffoldlang")
    return not (is_library or "site-packages" in file or "dist-packages" in file)
