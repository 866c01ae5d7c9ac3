"""Text to syntax tree."""

import json
import textwrap
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NoReturn

from lark import Lark, Token, UnexpectedInput
from lark import Tree as Node

from scaffoldlang.core.errors import Diagnostic, SourceText, Span, SpecError
from scaffoldlang.core.length import Length
from scaffoldlang.language.hints import explain_syntax_error
from scaffoldlang.language.syntax import FIELD, Entry, Extends, Group, Setting, Tree, Value

MAX_CHARACTERS = 256_000
MAX_DEPTH = 8
_MAX_DIGITS = 24


@cache
def scaf_parser() -> Lark:
    grammar = files("scaffoldlang.grammar").joinpath("scaf.lark").read_text(encoding="utf-8")
    # Building the tables takes a tenth of a cold start. They are kept beside the bytecode, and
    # Lark builds them anew if they are stale, torn or cannot be written.
    tables = Path(__file__).parent / "__pycache__" / "scaf.lark-tables"
    return Lark(grammar, parser="lalr", lexer="basic", cache=str(tables))


def parse_tree(text: str, name: str) -> Tree:
    """Raises SpecError at the first syntax error."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    source = SourceText(name, text)
    if len(text) > MAX_CHARACTERS:
        message = f"the spec is longer than the limit of {MAX_CHARACTERS:,} characters"
        raise SpecError(Diagnostic(message, Span(source, 0, 0)))
    build = _Builder(source)
    comments: list[Span] = []
    unclosed: list[Span] = []
    names: list[str] = []
    try:
        parser = scaf_parser().parse_interactive(text + "\n")
        for token in parser.lexer_thread.lex(parser.parser_state):  # type: ignore[no-untyped-call]
            if token.value == ":" and len(names) == 2 and names[0] != FIELD:
                raise SpecError(explain_syntax_error(source, build.span(token).start, unclosed))
            parser.feed_token(token)
            names = [*names[-1:], token.value] if token.type == "NAME" else []
            if token.startswith("//"):
                start = build.span(token).start
                comments.append(Span(source, start, start + len(token.rstrip())))
            elif token.value in ("{", "["):
                unclosed.append(build.span(token))
                if len(unclosed) > MAX_DEPTH:
                    build.fail(f"nested more than {MAX_DEPTH} levels deep", token)
            elif token.value in ("}", "]"):
                unclosed.pop()
        root = parser.feed_eof()  # type: ignore[no-untyped-call]
    except UnexpectedInput as error:
        ended = getattr(error, "token", None) == ""
        position = len(text) if ended else min(error.pos_in_stream or 0, len(text))
        raise SpecError(explain_syntax_error(source, position, unclosed)) from None
    return Tree(source, tuple(map(build.entry, root.children)), tuple(comments))


def dedent(raw: str) -> str:
    """The value of the text between triple quotes."""
    first, _, rest = raw.partition("\n")
    if not rest:
        return first
    body, newline, last = rest.rpartition("\n")
    rest = textwrap.dedent(rest if last.strip() else body)
    if not first.strip():
        return rest
    return f"{first}\n{rest}" if newline or last.strip() else first


class _Builder:
    def __init__(self, source: SourceText) -> None:
        self.source = source

    def span(self, first: Token, end: int | None = None) -> Span:
        return Span(self.source, first.start_pos or 0, end or first.end_pos or 0)

    def fail(self, message: str, token: Token, hint: str | None = None) -> NoReturn:
        raise SpecError(Diagnostic(message, self.span(token), hint))

    def entry(self, node: Node[Any]) -> Entry:
        children: list[Any] = node.children
        name, *rest = children
        if node.data == "extends":
            target = self.scalar(rest[0])
            return Extends(target, self.span(name, target.span.end))
        if node.data == "setting":
            options = tuple(map(self.value, rest[1:]))
            return Setting(
                str(name), options, self.span(name, options[-1].span.end), rest[0] and str(rest[0])
            )
        label, *entries, close = rest
        span = self.span(name, close.end_pos)
        return Group(str(name), label and str(label), tuple(map(self.entry, entries)), span)

    def value(self, node: Node[Any]) -> Value:
        children: list[Any] = node.children
        if node.data == "scalar":
            return self.scalar(children[0])
        span = self.span(children[0], children[-1].end_pos)
        if node.data == "list":
            return Value("list", tuple(map(self.value, children[1:-1])), span)
        low, high = (self.number(token, token) for token in children)
        if not (isinstance(low, int) and isinstance(high, int)):
            self.fail("a range takes whole numbers", children[0], "list the values: `0.1 | 0.2 | 0.3`")
        if low > high:
            self.fail("this range is empty", children[0], f"write `{high}..{low}`")
        return Value("range", range(low, high + 1), span)

    def number(self, text: str, token: Token) -> int | float:
        if len(text) > _MAX_DIGITS or abs(float(text)) > 1e15:
            self.fail("this number is too large or too long", token)
        return int(text) if text.lstrip("-").isdigit() else float(text)

    def scalar(self, token: Token) -> Value:
        span = self.span(token)
        match token.type:
            case "NUMBER":
                return Value("number", self.number(token, token), span)
            case "LENGTH":
                number = self.number(token.rstrip("px%"), token)
                return Value("length", Length(number, "%" if token.endswith("%") else "px"), span)
            case "RAW_STRING":
                return Value("string", dedent(token[3:-3]), span)
            case "STRING":
                try:
                    text = json.loads(token, strict=False)
                    text.encode()  # refuses half of a surrogate pair
                except ValueError:
                    hint = 'write `\\\\` for a backslash, or use a raw string: """..."""'
                    self.fail("this string holds an unknown escape", token, hint)
                return Value("string", text, span)
        return Value("color" if token.type == "COLOR" else "word", str(token), span)
