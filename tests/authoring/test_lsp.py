"""The language server, driven over standard input and output."""

import json
import subprocess
from itertools import count

import pytest

from scaffoldlang.compiler.blocks import BLOCKS
from tests.authoring.watching import ROOT, SCAFFOLDC

CARET = "‸"
URI = "untitled:new"


class Editor:
    def __init__(self, capabilities):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen([*SCAFFOLDC, "lsp", "--stdio"], cwd=ROOT, **pipes)
        self.ids, self.published = count(1), {}
        self.capabilities = self.request("initialize", capabilities=capabilities)["capabilities"]
        self.send(method="initialized", params={})

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def request(self, method, **params):
        self.send(id=next(self.ids), method=method, params=params or None)
        while True:
            headers = dict(
                line.split(b": ") for line in iter(lambda: self.process.stdout.readline().strip(), b"")
            )
            message = json.loads(self.process.stdout.read(int(headers[b"Content-Length"])))
            if "id" in message:
                return message["result"]
            assert message["method"] == "textDocument/publishDiagnostics", message
            self.published[message["params"]["uri"]] = message["params"]["diagnostics"]

    def tell(self, event, uri=URI, document=(), **params):
        """Returns the diagnostics that follow."""
        self.send(
            method=f"textDocument/{event}", params={"textDocument": {"uri": uri, **dict(document)}, **params}
        )
        self.request("textDocument/hover", textDocument={"uri": URI}, position={"line": 0, "character": 0})
        return self.published[uri]

    def open(self, text, uri=URI):
        return self.tell("didOpen", uri, {"languageId": "scaf", "version": 1, "text": text})

    def at(self, method, text, uri=URI, **params):
        """Opens `text` and asks at its caret."""
        *above, line = text.partition(CARET)[0].split("\n")
        self.open(text.replace(CARET, ""), uri)
        position = {"line": len(above), "character": len(line.encode("utf-16-le")) // 2}
        return self.request(f"textDocument/{method}", textDocument={"uri": uri}, position=position, **params)

    def offered(self, text, uri=URI):
        return {item["label"]: item for item in self.at("completion", text, uri)}

    def formatted(self, text):
        self.open(text)
        options = {"tabSize": 2, "insertSpaces": True}
        return self.request("textDocument/formatting", textDocument={"uri": URI}, options=options)

    def close(self):
        self.request("shutdown")
        self.send(method="exit")
        assert (self.process.wait(20), self.process.communicate()[1]) == (0, b"")


@pytest.fixture(scope="module")
def editor():
    editor = Editor({"textDocument": {"completion": {"completionItem": {"snippetSupport": True}}}})
    editor.open("")
    yield editor
    editor.close()


def ends(found):
    return [found["range"][end][part] for end in ("start", "end") for part in ("line", "character")]


def test_diagnostics_come_and_go_while_typing(editor):
    (unclosed,) = editor.open("dots {\n  rows: 4\n")
    assert ends(unclosed) == [0, 5, 0, 6] and "never closed" in unclosed["message"]
    change = {"text": "dots {\n  colour: red\n  radius: 2\n}"}
    key, unit = editor.tell("didChange", document={"version": 2}, contentChanges=[change])
    assert ends(key) == [1, 2, 1, 13] and "did you mean `color`?" in key["message"]
    assert ends(unit) == [2, 10, 2, 11]
    assert editor.tell("didChange", document={"version": 3}, contentChanges=[{"text": "dots {}"}]) == []


def test_a_conflict_in_one_variant_is_found(editor):
    (found,) = editor.open('rows { count: 2..3, labels: ["a", "b"] }')
    assert "rows.count=3" in found["message"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_columns_are_in_utf16_units(editor, newline):
    text = f'// é\u2028😀\f{newline}prompt {{ user: "é😀杯", cot: maybe }}'
    assert [ends(found) for found in editor.open(text)] == [[1, 28, 1, 33]]
    assert ends(editor.at("hover", text.replace("cot", f"c{CARET}ot"))) == [1, 23, 1, 26]
    assert ends(editor.offered(text.replace("maybe", f"be{CARET}"))["before"]["textEdit"]) == [1, 28, 1, 30]


def test_an_editor_may_count_bytes_and_take_no_snippets():
    editor = Editor({"general": {"positionEncodings": ["utf-8"]}})
    assert editor.capabilities["positionEncoding"] == "utf-8"
    assert [ends(found) for found in editor.open('prompt { user: "é😀杯", cot: maybe }')] == [[0, 33, 0, 38]]
    assert editor.offered(f"do{CARET}")["dots"]["textEdit"]["newText"] == "dots"
    editor.close()


def test_an_error_in_a_parent_shows_at_extends_until_it_is_saved(editor, tmp_path):
    parent, child = tmp_path / "bäse.scaf", (tmp_path / "my child.scaf").as_uri()
    parent.write_text("dots {\n  rows: x\n}")
    (found,) = editor.open('\nextends "bäse.scaf"', child)
    assert ends(found) == [1, 8, 1, 19] and "bäse.scaf:2:9" in found["message"]
    editor.open("dots {}", parent.as_uri())
    parent.write_text("dots {}")
    editor.tell("didSave", parent.as_uri())
    assert editor.published[child] == []
    assert {"scaffold", "bäse.scaf"} <= set(editor.offered(f'extends "{CARET}', child))
    assert editor.tell("didClose", child) == []


def test_blocks_and_keys_are_the_compilers(editor):
    assert set(editor.offered(CARET)) == {*BLOCKS, "field", "extends", "variant"}
    assert set(editor.offered(f"variant a {{\n  {CARET}")) == {*BLOCKS, "field"}
    for kind, block in BLOCKS.items():
        assert set(editor.offered(f"{kind} {{\n  {CARET}")) == set(block.model_fields)
    assert editor.offered(f"gr{CARET}")["grid"]["textEdit"]["newText"] == "grid {\n\t$0\n}"
    assert editor.offered(f"dots {{ ji{CARET} }}")["jitter"]["textEdit"]["newText"] == "jitter: "
    assert editor.offered(f"dots {{ ji{CARET}: 0 }}")["jitter"]["textEdit"]["newText"] == "jitter"


@pytest.mark.parametrize(
    ("text", "there", "absent"),
    [
        ("dots { rows: 3\n  ‸\n  cols: 2 }", "radius", {"rows", "cols"}),
        ("field a {}\nfi‸", "field", {"options"}),
        ("field a { type: text\n  ‸", "options", {"type", "dots"}),
        ("answer { field a { type: ‸", "point", {"record"}),
        ("dots { labels: ‸", "chess", {"rows"}),
        ("dots { labels: chess | le‸ }", "letters", {"rows"}),
        ("dots { labels: chess |\n  ‸", "letters", {"rows"}),
        ("prompt { images: [original, ‸", "overlay", {"user"}),
        ("dots { labels: [1, 2\n  color: ‸", "binary", {"chess"}),
        ('dots { rows: ?? “x”\n}\nprompt { user: "}"\n  ‸', "cot", {"rows", "dots"}),
        ("dots { // }\n  ‸", "rows", {"grid"}),
        ("variant a { answer { type: ‸ } }", "point", {"dots"}),
        ("dots: ‸", "none", {"chess"}),
        ('prompt { user: """\n  😀 {{ qu‸', "question", {"cot"}),
        ('prompt { user: "{{ rows.‸ }}" }', "labels", {"question"}),
        ('prompt { user: "{{ rows.labels | ‸ }}" }', "join", {"question"}),
    ],
)
def test_completion_in_half_typed_files(editor, text, there, absent):
    offered = set(editor.offered(text))
    assert there in offered and not offered & absent


@pytest.mark.parametrize(
    "text",
    ["// do‸", "dots {} // ‸\n", 'prompt { user: "a ‸" }', "nothing { ‸ }", "dots { what: ‸", "variant ‸"],
)
def test_nothing_is_offered_where_nothing_fits(editor, text):
    assert editor.offered(text) == {}


def test_a_space_opens_values_but_not_keys(editor):
    context = {"triggerKind": 2, "triggerCharacter": " "}
    assert editor.at("completion", "dots { labels: ‸", context=context)
    assert not editor.at("completion", "dots {\n ‸", context=context)


def test_hover_gives_the_fields_own_documentation(editor):
    def hover(text):
        found = editor.at("hover", text)
        return found and found["contents"]["value"]

    fields = BLOCKS["dots"].model_fields
    assert fields["jitter"].description in hover("dots {\n  jit‸ter")
    assert fields["color"].description in hover("dots { color: ‸binary }")
    assert fields["rows"].description in hover('prompt { user: "{{ dots.ro‸ws }}" }')
    assert BLOCKS["zoom"].__doc__.strip() in hover("‸zoom {")
    assert "SCAFFOLD" in hover('extends "scaf‸fold"')
    assert hover("// do‸ts") is hover("dots { wh‸at: 1 }") is None


def test_formatting(editor):
    (edit,) = editor.formatted('dots{rows:3}\r\nprompt{user:"😀"} // é😀')
    assert edit["newText"] == 'dots { rows: 3 }\r\nprompt { user: "😀" } // é😀\r\n'
    assert ends(edit) == [0, 0, 1, 24]
    assert editor.formatted(edit["newText"]) == editor.formatted("dots{rows:") == []


def test_every_keystroke_of_a_file_is_answered(editor):
    text = 'extends viser\nvariant a { dots { labels: ["é", 2] | none } }\n'
    text += 'prompt { user: """{{ dots.rows }}😀""" }'
    for typed in range(len(text) + 1):
        assert isinstance(editor.at("completion", text[:typed] + CARET), list)
        assert all(ends(found)[0] <= text[:typed].count("\n") for found in editor.published[URI])
