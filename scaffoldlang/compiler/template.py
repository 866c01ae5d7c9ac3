"""Jinja for templates that come from strangers.

Jinja's own sandbox limits neither time nor memory, so only listed syntax and filters are allowed, data is
reached by key alone, and the size of every value that is computed is charged to a budget.
"""

import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, Undefined, nodes, pass_context
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from scaffoldlang.core.errors import suggest

BUDGET = 2_000_000
"""Roughly the characters that one rendering may handle."""
MAX_DEPTH = 40
_STEP = 10
FILTERS = (
    *("abs", "capitalize", "count", "default", "first", "int", "join", "last", "length", "list", "lower"),
    *("max", "min", "replace", "reverse", "round", "sort", "string", "title", "trim", "upper"),
)
_TESTS = ("defined", "undefined", "none", "even", "odd", "string", "number")
_LOOP = ("index", "index0", "revindex", "first", "last", "length")
_SYNTAX = (
    *(nodes.Template, nodes.Output, nodes.If, nodes.For, nodes.Assign, nodes.TemplateData, nodes.Const),
    *(nodes.Name, nodes.Getattr, nodes.Getitem, nodes.Slice, nodes.List, nodes.Tuple, nodes.CondExpr),
    *(nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not, nodes.Neg, nodes.Concat, nodes.Add),
    *(nodes.Sub, nodes.Mul, nodes.Div, nodes.FloorDiv, nodes.Mod, nodes.Filter, nodes.Test, nodes.Keyword),
    nodes.Call,
)
_TOO_MUCH = "the template does too much work or writes too much text"


class TemplateFault(Exception):
    """`line` counts from 1 in the template; `word` is what to point at in it."""

    def __init__(self, message: str, line: int = 1, word: str = "", hint: str | None = None) -> None:
        super().__init__(message)
        self.message, self.line, self.word, self.hint = message, line, word, hint


class Use(NamedTuple):
    """A template reads `name`, or `name.key`."""

    name: str
    key: str | None
    line: int


class Program(NamedTuple):
    template: Template
    uses: tuple[Use, ...]
    guarded: frozenset[str]
    """The names that it tests with `is defined`."""

    def reads(self, name: str) -> bool:
        return any(use.name == name for use in self.uses)

    def render(self, names: Mapping[str, Any]) -> str:
        try:
            return self.template.render({**names, " budget": [BUDGET]})
        except Exception as error:  # noqa: BLE001 (whatever a template trips over is its author's to mend)
            frames = traceback.extract_tb(error.__traceback__)
            line = next((frame.lineno for frame in reversed(frames) if frame.filename == "<template>"), 1)
            fault = (
                error
                if isinstance(error, TemplateFault)
                else TemplateFault(f"in the template: {error}"[:200])
            )
            raise TemplateFault(fault.message, line or 1, fault.word, fault.hint) from None


@lru_cache(maxsize=256)
def compile_template(text: str) -> Program:
    try:
        tree = _sandbox().parse(text)
        _check(tree, 0)
        guarded = frozenset(
            test.node.name
            for test in tree.find_all(nodes.Test)
            if test.name.endswith("defined") and isinstance(test.node, nodes.Name)
        )
        uses = tuple(_uses(tree))
        return Program(
            _sandbox().from_string(_Meter().visit(tree).set_environment(_sandbox())), uses, guarded
        )
    except TemplateSyntaxError as error:
        raise TemplateFault(f"in the template: {error.message}", error.lineno) from None
    except (RecursionError, SyntaxError, MemoryError, ValueError):
        raise TemplateFault("the template is nested too deeply, or holds too long a number") from None


def _check(node: nodes.Node, depth: int) -> None:
    line = node.lineno or 1
    if depth > MAX_DEPTH:
        raise TemplateFault(f"the template is nested more than {MAX_DEPTH} levels deep", line)
    spread = getattr(node, "dyn_args", None) or getattr(node, "dyn_kwargs", None)
    if not isinstance(node, _SYNTAX) or getattr(node, "recursive", False) or spread:
        hint = "they have `{{ values }}`, filters, `if`, `for` and `set`"
        raise TemplateFault(f"templates do not allow this ({type(node).__name__.lower()})", line, hint=hint)
    if isinstance(node, nodes.Call) and getattr(node.node, "name", None) != "range":
        hint = 'use a filter, as in `{{ rows.labels | join(", ") }}`'
        raise TemplateFault("templates cannot call functions or methods", line, "(", hint)
    if isinstance(node, nodes.Filter | nodes.Test):
        known = FILTERS if isinstance(node, nodes.Filter) else _TESTS
        if node.name not in known:
            message = f"unknown {type(node).__name__.lower()} `{node.name}`"
            raise TemplateFault(message, line, node.name, suggest(node.name, known))
    # Looking up an `attribute` in every entry is work that the budget would not see.
    orders = isinstance(node, nodes.Filter) and node.name in ("sort", "min", "max")
    if orders and any(getattr(part, "key", "") != "reverse" for part in node.iter_child_nodes(("node",))):
        raise TemplateFault("`sort`, `min` and `max` take no argument, except `sort(reverse=true)`", line)
    if isinstance(node, nodes.Const) and re.search("[\ud800-\udfff]", str(node.value)):
        raise TemplateFault("this escape is half of a character", line, hint="write the character itself")
    for child in node.iter_child_nodes():
        _check(child, depth + 1)


def _uses(tree: nodes.Template) -> Iterator[Use]:
    names = list(tree.find_all(nodes.Name))
    own = {"loop", "range"} | {name.name for name in names if name.ctx != "load"}
    # `{% set question = question | trim %}` still reads the question.
    own -= {"question", "guide", "item", "instruction"}
    yield from (Use(name.name, None, name.lineno) for name in names if name.name not in own)
    for node in tree.find_all(nodes.Getattr):
        if isinstance(node.node, nodes.Name) and node.node.name not in own:
            yield Use(node.node.name, node.attr, node.lineno)


class _Meter(NodeTransformer):
    """Sends every value through `_charge`, which also keeps Jinja from computing while it compiles."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        super().generic_visit(node)
        if isinstance(node, nodes.Getattr | nodes.Getitem | nodes.Call) and isinstance(
            node.node, nodes.Filter
        ):
            # Looking into a value is not using all of it. What computed it was charged for its operands.
            inner = node.node.node
            node.node = inner if isinstance(inner, nodes.Name | nodes.Getattr) else node.node
        if (
            not isinstance(node, nodes.Expr)
            or isinstance(node, nodes.Slice)
            or getattr(node, "ctx", "") == "store"
        ):
            return node
        return nodes.Filter(node, "_charge", [], [], None, None, lineno=node.lineno)


@pass_context
def _charge(context: Context, value: Any) -> Any:
    if value is _range or isinstance(value, LoopContext):
        raise TemplateFault("`loop` and `range` are no values", hint="write `loop.index` or `range(3)`")
    if isinstance(value, Iterator):
        value = list(value)
    budget, pending = context[" budget"], [value]
    while pending:
        part = pending.pop()
        budget[0] -= _STEP + (len(part) if isinstance(part, str) else 0)
        if budget[0] < 0 or (isinstance(part, int) and abs(part) > 10**18):
            raise TemplateFault(_TOO_MUCH)
        if isinstance(part, list | tuple | dict):
            pending += part.items() if isinstance(part, dict) else part
    return value


def _afford(size: int) -> None:
    if size > BUDGET:
        raise TemplateFault(_TOO_MUCH)


def _join(items: Any, separator: Any = "") -> str:
    texts = [str(item) for item in items]
    _afford(len(texts) * len(str(separator)))
    return str(separator).join(texts)


def _replace(text: Any, old: Any, new: Any) -> str:
    _afford(str(text).count(str(old)) * len(str(new)))
    return str(text).replace(str(old), str(new))


def _round(number: float, digits: int = 0) -> float:
    return round(number, max(-20, min(20, digits)))


def _trim(text: Any) -> str:
    return str(text).strip()


def _range(*bounds: int) -> list[int]:
    _afford(len(range(*bounds)) * _STEP)
    return list(range(*bounds))


def _shown(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return _join(value, ", ")
    return "" if value is None else value


class _Missing(StrictUndefined):
    __repr__ = StrictUndefined._fail_with_undefined_error


class _NoKey(_Missing):
    """The hint is slow to find, so it waits for the error: a template may just be testing for the key."""

    def __init__(self, holder: Any, key: Any) -> None:
        def fault(_: str) -> TemplateFault:
            hint = suggest(str(key), map(str, holder)) if isinstance(holder, dict) else None
            return TemplateFault(f"in the template: there is no `{key}` here", hint=hint)

        super().__init__(exc=fault)  # type: ignore[arg-type]


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset("*%")

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if not all(isinstance(side, int | float | Undefined) for side in (left, right)):
            raise TemplateFault(f"in templates, `{operator}` works on numbers only", word=operator)
        return super().call_binop(context, operator, left, right)

    def getattr(self, obj: Any, attribute: str) -> Any:
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, Undefined):
            return obj
        if isinstance(obj, LoopContext) and argument in _LOOP:
            return getattr(obj, argument)
        if isinstance(obj, dict | list | tuple | str):
            try:
                return obj[argument]
            except (LookupError, TypeError):
                pass
        return _NoKey(obj, argument)


@cache
def _sandbox() -> _Sandbox:
    sandbox = _Sandbox(
        undefined=_Missing,
        optimized=False,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
        # `#` is a label, so `{#` must not open a comment.
        comment_start_string="\0#",
        comment_end_string="#\0",
    )
    bounded: dict[str, Callable[..., Any]] = {
        "join": _join,
        "replace": _replace,
        "round": _round,
        "trim": _trim,
    }
    sandbox.filters = {name: sandbox.filters[name] for name in FILTERS} | bounded | {"_charge": _charge}
    sandbox.globals = {"range": _range}
    return sandbox
