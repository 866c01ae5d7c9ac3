"""The language server: the compiler's diagnostics, fields and formatter, in the protocol's terms."""

import re
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.workspace import TextDocument

from scaffoldlang.authoring import assist
from scaffoldlang.authoring.cursor import Cursor, cursor_at
from scaffoldlang.authoring.variants import check_combinations
from scaffoldlang.compiler.spec import parse
from scaffoldlang.core.errors import Diagnostic, SpecError
from scaffoldlang.core.version import __version__
from scaffoldlang.language.format import format_tree
from scaffoldlang.language.parse import parse_tree
from scaffoldlang.language.syntax import Extends

_SECONDS = 0.05
"""How long each keystroke may spend on the variants of a space."""

# Whole texts are exchanged, and lines are split here: pygls also ends a line at U+2028 or a form feed,
# where editors do not.
server = LanguageServer("scaffoldc", __version__, text_document_sync_kind=lsp.TextDocumentSyncKind.Full)


class Buffer:
    """An open file. Offsets count the characters of `text`, as the compiler's spans do."""

    def __init__(self, document: TextDocument) -> None:
        self.source, self._codec = document.source, document.position_codec
        self.mark = "\ufeff" * self.source.startswith("\ufeff")
        self.text = re.sub(r"\r\n?", "\n", self.source.removeprefix(self.mark))
        self.path = Path(document.path) if document.uri.startswith("file:") else None
        self.name = str(self.path or "<spec>")

    def position(self, offset: int) -> lsp.Position:
        """Columns are in the units agreed with the editor, mostly UTF-16."""
        before = self.mark + self.text[:offset]
        return lsp.Position(before.count("\n"), self._codec.client_num_units(before.rpartition("\n")[2]))

    def range(self, start: int, end: int) -> lsp.Range:
        return lsp.Range(self.position(start), self.position(end))

    def cursor(self, at: lsp.Position) -> Cursor:
        lines = (self.mark + self.text).split("\n")
        line = lines[at.line] if at.line < len(lines) else ""
        units = min(at.character, self._codec.client_num_units(line))
        column = self._codec.position_from_client_units([line], lsp.Position(0, units)).character
        offset = sum(len(earlier) + 1 for earlier in lines[: at.line]) + column - len(self.mark)
        return cursor_at(self.text, max(0, min(offset, len(self.text))))

    def diagnostics(self) -> list[lsp.Diagnostic]:
        try:
            check_combinations(parse(self.source, self.path), _SECONDS)
        except SpecError as error:
            return [self._diagnostic(problem) for problem in error.diagnostics]
        return []

    def _diagnostic(self, problem: Diagnostic) -> lsp.Diagnostic:
        message, span = problem.message + (f"\nhint: {problem.hint}" if problem.hint else ""), problem.span
        if span and span.source.name != self.name:  # shown at the `extends` that leads there
            message = f"{span.source.name}:{span.line}:{span.column}: {message}"
            entries = parse_tree(self.source, self.name).entries
            span = next((entry.target.span for entry in entries if isinstance(entry, Extends)), None)
        start, marked = (span.start, span.text.partition("\n")[0]) if span else (0, "")
        where = self.range(start, start + len(marked))
        return lsp.Diagnostic(where, message, lsp.DiagnosticSeverity.Error, source="scaffoldc")


def _buffer(uri: str) -> Buffer:
    return Buffer(server.workspace.get_text_document(uri))


def _publish(document: TextDocument) -> None:
    found = Buffer(document).diagnostics()
    server.text_document_publish_diagnostics(
        lsp.PublishDiagnosticsParams(document.uri, found, document.version)
    )


def _markdown(text: str) -> lsp.MarkupContent:
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, text)


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
def opened(params: lsp.DidOpenTextDocumentParams) -> None:
    _publish(server.workspace.get_text_document(params.text_document.uri))


@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def changed(params: lsp.DidChangeTextDocumentParams) -> None:
    _publish(server.workspace.get_text_document(params.text_document.uri))


@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
def saved(params: lsp.DidSaveTextDocumentParams) -> None:
    """Any open file may extend the one that was saved."""
    for document in server.workspace.text_documents.values():
        _publish(document)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: lsp.DidCloseTextDocumentParams) -> None:
    server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=[" ", '"', ".", "["]))
def completion(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    buffer = _buffer(params.text_document.uri)
    cursor = buffer.cursor(params.position)
    if params.context and params.context.trigger_character and not cursor.key:
        return []  # a space opens the list of values, but indenting opens nothing
    snippets = _takes_snippets()
    return [
        lsp.CompletionItem(
            offer.word.strip('"'),
            kind=lsp.CompletionItemKind[offer.kind],
            documentation=_markdown(offer.help) if offer.help else None,
            filter_text=offer.word if cursor.in_string else None,
            insert_text_format=lsp.InsertTextFormat.Snippet if snippets and "$0" in offer.after else None,
            text_edit=lsp.TextEdit(
                buffer.range(offer.start, offer.end),
                offer.word + offer.after * (snippets or "$0" not in offer.after),
            ),
        )
        for offer in assist.offers(cursor, buffer.path)
    ]


def _takes_snippets() -> bool:
    document = server.client_capabilities.text_document
    item = document and document.completion and document.completion.completion_item
    return bool(item and item.snippet_support)


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def hover(params: lsp.HoverParams) -> lsp.Hover | None:
    buffer = _buffer(params.text_document.uri)
    found = assist.hover(buffer.cursor(params.position))
    return lsp.Hover(_markdown(found[0]), buffer.range(*found[1:])) if found else None


@server.feature(lsp.TEXT_DOCUMENT_FORMATTING)
def formatting(params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    """A file with a syntax error is left as it is."""
    buffer = _buffer(params.text_document.uri)
    try:
        text = format_tree(parse_tree(buffer.source, buffer.name))
    except SpecError:
        return []
    edit = lsp.TextEdit(
        buffer.range(0, len(buffer.text)), text.replace("\n", "\r\n") if "\r\n" in buffer.source else text
    )
    return [edit] if text != buffer.text else []
