"""Telling one Python function from another, so that a run folder does not mix their replies.

A snapshot holds a digest of the function's source, of the user's own code that it names, and of each value
that these can read. A value that changes while a run calls the function, such as a count of calls, is the
function's own state. Every other value is a setting, and must be the same for the run to go on.
"""

import hashlib
import inspect
import os
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import PurePath
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from scaffoldlang.backends.credentials import is_key

Snapshot = dict[str, str]
"""A digest of each value, by the path that leads to it, such as `settings['temperature']`."""

_PLAIN = str, bytes, int, float, complex, type(None), PurePath
_MOST_VALUES = 5000
"""The nearest so many are taken: a function may well reach a whole data set."""


def take_snapshot(function: object) -> Snapshot:
    snapshot: Snapshot = {}
    seen: dict[tuple[int, frozenset[str]], object] = {}  # holds each object, so that no id is used again
    waiting = deque[tuple[str, Any, frozenset[str]]]([("", function, frozenset())])
    while waiting and len(snapshot) < _MOST_VALUES:
        path, value, names = waiting.popleft()
        if isinstance(inner := value.__func__ if isinstance(value, MethodType) else value, FunctionType):
            names = frozenset(_names(inner.__code__))
        snapshot[path] = digest(snapshot.get(path, "") + ascii(_summary(value)))
        if not isinstance(value, _PLAIN) and (id(value), names) not in seen:
            seen[id(value), names] = value
            waiting += (
                (path + step, part, names) for step, part in islice(_parts(value, names), _MOST_VALUES)
            )
    return snapshot


def first_change(settings: Snapshot, now: Snapshot) -> str | None:
    """What is no longer as it was, in words."""
    path = next((path for path, value in settings.items() if now.get(path) != value), None)
    return None if path is None else f"`{path.lstrip('.')}`" if path else "its code"


def without_state(settings: Snapshot, before: Snapshot, after: Snapshot) -> Snapshot:
    """`settings` less the values that changed during a run."""
    return {path: value for path, value in settings.items() if before.get(path) == after.get(path)}


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for nested in code.co_consts:
        yield from _names(nested) if isinstance(nested, CodeType) else ()


def _summary(value: object) -> object:
    """What a value is by itself, apart from its parts."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, FunctionType):
        return _source(value.__code__)
    if isinstance(value, np.ndarray):
        return value.shape, value.flat[:_MOST_VALUES].tolist()
    if isinstance(value, Mapping | Set):
        return sorted(ascii(key) for key in list(value) if isinstance(key, _PLAIN))
    if isinstance(value, list | tuple | deque):
        return len(value)
    return getattr(value, "__name__", "") if isinstance(value, type | ModuleType) else type(value).__name__


def _source(code: CodeType) -> object:
    """The file may have been edited since it was imported, so the names and constants count too."""
    constants = [_source(c) if isinstance(c, CodeType) else _summary(c) for c in code.co_consts]
    text = code.co_code.hex()  # all there is of what was typed at a prompt, or of a lambda within its line
    with suppress(OSError):
        text = text if code.co_name == "<lambda>" else inspect.getsource(code)
    return text, code.co_names, constants


def _parts(value: Any, names: frozenset[str]) -> Iterator[tuple[str, Any]]:
    """What code that mentions these `names` can read through `value`, each with the step to it."""
    if isinstance(value, partial):
        yield from [("", value.func), (".args", value.args), (".keywords", value.keywords)]
    elif isinstance(value, MethodType):
        yield from [("", value.__func__), (".self", value.__self__)]
    elif isinstance(value, FunctionType):
        yield from [(".defaults", value.__defaults__), (".keywords", value.__kwdefaults__)]
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                yield f".{name}", cell.cell_contents
        if _is_users(value):
            for scope in (value.__globals__, vars(value)):
                yield from ((f".{name}", scope[name]) for name in sorted(names & {*scope}))
            if names & {"environ", "getenv"}:
                yield from _variables(value.__code__)
    elif isinstance(value, Mapping):
        yield from ((f"[{key!a:.60}]", part) for key, part in list(value.items()) if isinstance(key, _PLAIN))
    elif isinstance(value, list | tuple | deque):
        yield from ((f"[{at}]", part) for at, part in enumerate(list(value)))
    elif _is_users(value if isinstance(value, type | ModuleType) else type(value)):
        for name in sorted({*names, "__call__"}):
            if (part := inspect.getattr_static(value, name, _parts)) is not _parts:
                if isinstance(part, MemberDescriptorType):  # a slot
                    part = getattr(value, name, None)
                binds = isinstance(part, FunctionType) and not isinstance(value, ModuleType)
                yield f".{name}", MethodType(part, value) if binds and name not in _vars(value) else part
    elif not isinstance(value, ModuleType):  # of a library's object, only what is plain or named
        for name, part in list(_vars(value).items()):
            if name in names or name == "__wrapped__" or (isinstance(part, str) and not name.startswith("_")):
                yield f".{name}", part


def _variables(code: CodeType) -> Iterator[tuple[str, str | None]]:
    """The environment variables that `code` may name. Another key makes no other model."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _variables(constant)
        elif isinstance(constant, str) and constant.isidentifier():
            value = os.environ.get(constant)
            if not is_key(constant, value or ""):
                yield f".${constant}", value


def _vars(value: object) -> Mapping[str, Any]:
    return getattr(value, "__dict__", {})


def _is_users(defined: FunctionType | type | ModuleType) -> bool:
    """Not of the standard library or of an installed package."""
    module = (defined.__name__ if isinstance(defined, ModuleType) else defined.__module__) or ""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_library = module.partition(".")[0] in (*sys.stdlib_module_names, "scaffoldlang")
    return not (is_library or "site-packages" in file or "dist-packages" in file)
