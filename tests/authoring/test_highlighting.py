"""The TextMate grammar cuts text where the language's own grammar does."""

import json
import re
from importlib.resources import files

import pytest

from scaffoldlang.language.loading import presets
from scaffoldlang.language.parse import scaf_parser

GRAMMAR = files("scaffoldlang.grammar")
RULES = json.loads(GRAMMAR.joinpath("scaf.tmLanguage.json").read_text(encoding="utf-8"))["patterns"]
SCOPES = {
    "_NEWLINE": "comment",
    "NUMBER": "constant.numeric",
    "LENGTH": "constant.numeric",
    "COLOR": "constant.other.color",
    "STRING": "string.quoted.double",
    "RAW_STRING": "string.quoted.triple",
    "EXTENDS": "keyword.control",
}
TEXTS = {name: file.read_text(encoding="utf-8") for name, file in presets().items()}
TEXTS["values"] = 'a { b: 3..7 | .5 | -1e3 | 2.5%, c: [#fff, x-y, "// no"], extends_it: 2px } // yes\n'


@pytest.mark.parametrize("name", TEXTS)
def test_each_token_gets_its_scope(name):
    text = TEXTS[name]
    for token in scaf_parser().lex(text):
        if token in ("\n", "variant", "field"):
            continue
        matches = (
            (rule, re.match(rule.get("match") or rule["begin"], text[token.start_pos :])) for rule in RULES
        )
        rule, found = next((rule, found) for rule, found in matches if found)
        assert rule["name"].startswith(SCOPES.get(token.type, ""))
        assert "begin" in rule or found[0] == token.rstrip("\n")
