import json
import pickle

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scaffoldlang as sl
from scaffoldlang.cli.main import main
from scaffoldlang.language.format import format_tree
from scaffoldlang.language.parse import parse_tree
from tests.backends.server import Server, say
from tests.support import flat

MARKS = [
    {"box": [10, 10, 90, 50], "id": "save", "text": "Save", "role": "button"},
    {"box": [110, 10, 190, 50], "id": "name", "text": "Name", "role": "textbox"},
    {"box": [210, 10, 290, 50]},
]
STEP = sl.load("agent").compile(flat(), "Save it.", marks=MARKS)
CLICK = {"action": "click", "target": [50, 30], "target_id": "save"}
TYPE = {"action": "type", "target": [150, 30], "target_id": "name", "text": "Ada, or none"}
EVERY_TYPE = """
answer { type: record }
field note {}
field open { type: yes_no }
field pick { type: choice }
field count { type: integer }
field price { type: number, optional: true }
field tags { type: list, options: [red, "light blue"] }
field sizes { type: list, of: integer }
field spot { type: point }
field area { type: box }
field spots { type: list, of: point }
"""
VALUES = {
    "note": "x",
    "open": "yes",
    "pick": "B",
    "count": 2,
    "price": 1.5,
    "tags": ["red"],
    "sizes": [1, 200],
}


def record(fields, marks="", **options):
    return sl.parse(f"{marks}\nanswer {{ type: record }}\n{fields}").compile(flat(), "What?", **options)


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        (
            '{"action": "click", "target": "1", "to": null, "text": null, "direction": null, "key": null}',
            CLICK,
        ),
        (
            'It is not saved yet.\n```json\n{"Action": "CLICK", "target": 1.0, "text": "", "to": "N/A"}\n```',
            CLICK,
        ),
        ("{'thought': 'Not 2.', 'action': 'click', 'elementId': [1],}", CLICK),
        ('<think>{"action": "done"}</think>{"action": "click", "target": "label 1 (Save)"}', CLICK),
        ('<tool_call>{"name": "click", "arguments": {"element": 1}}</tool_call>', CLICK),
        (
            '{"type": "tool_use", "id": "t", "name": "act", "input": {"action": "click", "target": "1"}}',
            CLICK,
        ),
        (
            '{"id": "c", "type": "function", "function": {"name": "click", "arguments": "{\\"id\\": 1}"}}',
            CLICK,
        ),
        ('{"reasoning": "...", "action": {"type": "click", "index": 1}}', CLICK),
        ('{"action": [{"click": {"index": 1}}]}', CLICK),
        ('click({"target": 1})', CLICK),
        ("click(target=1)", CLICK),
        ("Thought: the button.\nAction: click(1)", CLICK),
        ("click [1]", CLICK),
        ("Sure. [[action: click, target: 1]]", CLICK),
        ('[[{"action": "click", "target": "1"}]]', CLICK),
        ("- **Action:** click\n- **Target:** 1\nReason: it saves\nthe file.", CLICK),
        (
            "\u201caction\u201d is clear: {\u201caction\u201d: \u201cclick\u201d, \u201ctarget\u201d: 1}",
            CLICK,
        ),
        ("action: type\ntarget: 2\ntext: Ada, or none", TYPE),
        ('action: type, target: 2, text: "Ada, or none"', TYPE),
        ('type("hi")', {"action": "type", "text": "hi"}),
        ('{"action": "type", "text": 1843}', {"action": "type", "text": "1843"}),
        ('{"action": "key", "text": "Enter"}', {"action": "key", "key": "Enter"}),
        ('type("a \\"b\\"\\n")', {"action": "type", "text": 'a "b"\n'}),
        ("scroll down", {"action": "scroll", "direction": "down"}),
        ('{"action": "drag", "from": 1, "to": 3}', CLICK | {"action": "drag", "to": [250, 30]}),
        ("Done.", {"action": "done"}),
        ('{"action": "done", "answer": "42"}', {"action": "done", "text": "42"}),
    ],
)
def test_an_action_is_read_as_models_write_it(reply, action):
    assert STEP.next(reply).result.answer == action


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ('{"action": "click"}', "`target` is missing"),
        ('{"action": "click", "target": null}', "`target` is missing"),
        ('{"action": "click", "target": 9}', "`target` cannot be 9"),
        ('{"action": "type", "target": 9, "text": "a"}', "`target` cannot be 9"),
        ('{"action": "type", "target": 2, "text": ""}', "`text` is missing"),
        ('{"action": "drag", "target": 1}', "`to` is missing"),
        ('{"action": "scroll", "direction": "sideways"}', "`direction` cannot be"),
        ('{"action": "double_click", "target": 1}', "`action` cannot be"),
        ('{"action": "click", "target": 1, "button": "right"}', "`button` is none of its fields"),
        ('{"action": "click", "x": 1, "y": 2}', "`x` is none of its fields"),
        ('{"action": "click", "target": [2, 2]}', "`target` cannot be"),
        ('{"action": "click", "target": "2 Items"}', "`target` cannot be"),
        ('{"action": "click", "target": "1 or 2"}', "`target` cannot be"),
        ('{"action": "click", "target": true}', "`target` cannot be"),
        ('{"action": "click", "target": 1, "element": 2}', "cannot be 1 and 2"),
        ('{"action": "click", "target": 1, "target": 2}', ""),
        ('hover({"target": 1})', "`action` is missing"),
        ('scroll({"action": "click", "target": 1})', "`action` cannot be"),
        ('[{"action": "click", "target": 1}, {"action": "done"}]', "several"),
        ('{"action": "click", "target": 1}\n{"action": "click", "target": 2', ""),
        ('Do not click({"target": 1}).', "deny"),
        ('If it is filled in, click({"target": 1})', "deny"),
        ('{"action": "click", "target": 1}\nWait, it is 2.', "deny"),
        ('Target: 2\n{"action": "click", "target": 1}', "two values"),
        ('action: type\ntext: {"action": "done"}', "two values"),
        ("action: type\ntext: Dear Ada,\nthank you", "where the last value ends"),
        ("action: click\ntarget: 1\naction: click\ntarget: 2", "cannot be"),
        ('{"action": "type", "text": "say "click(id=1)" now"}', "cannot be read"),
        ('So: {"action": "type", "text": "a <think>b</think> c"}', "thinking"),
        ('Previous action: {"action": "click", "target": 1}\nNow the name is due.', "doubt"),
        ("text: done", "`action` is missing"),
        ("drag(1)", "argument"),
        ("type something", "argument"),
        ("key points", "argument"),
        ("I am not done.", ""),
        ("The button is not visible, so I will scroll.", ""),
        ('{"action": "type", "text": "\\ud800"}', "`text` cannot be"),
    ],
)
def test_a_doubtful_action_is_not_read(reply, reason):
    result = STEP.next(reply).result
    assert (result.status, result.answer) == ("unparsed", None)
    assert reason in result.detail


@given(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\b\f"), min_size=1), st.booleans()
)
def test_the_text_to_type_is_kept_as_it_is(text, escaped):
    for typed in (text, f"[[{text}]] \u201cor\u201d click(id=1) <think> \\n"):
        reply = json.dumps({"action": "type", "text": typed}, ensure_ascii=escaped)
        assert STEP.next(reply).result.answer == {"action": "type", "text": typed}


@pytest.mark.parametrize(
    ("marks", "places"),
    [
        ("grid { rows: 2, cols: 2, labels: chess }", ["B1", ["A1", "A1", "B1", "B1"], ["A2"]]),
        ("grid { rows: 2, cols: 2, labels: cartesian }", ["(1,2)", ["(1,1)", "(1,2)"], ["(2,1)"]]),
        ("", [[480, 120], [0, 0, 640, 240], [[160, 360]]]),
    ],
)
def test_a_reply_that_fits_the_schema_is_read(marks, places):
    out = sl.parse(marks + EVERY_TYPE).compile(flat(), "What?", choices=["a", "b"])
    reply = VALUES | dict(zip(["spot", "area", "spots"], places, strict=True))
    jsonschema.validate(reply, out.schema)
    in_pixels = {"spot": [480, 120], "area": [0, 0, 640, 240], "spots": [[160, 360]]}
    assert out.next(json.dumps(reply | {"extra": 1})).result.answer == VALUES | in_pixels
    assert all(f'- "{name}": ' in out.prompt for name in reply)
    assert out.next(json.dumps(reply | {"spot": None})).result.status == "not_found"
    for wrong in ({"count": 2.5}, {"count": True}, {"tags": ["green"]}, {"open": "maybe"}, {"note": {}}):
        assert out.next(json.dumps(reply | wrong)).result.status == "unparsed"


def test_a_field_has_the_keys_of_an_answer():
    fields = "field a { type: point }, field b { type: point, coordinates: unit, order: yx }"
    out = record(fields, profile=sl.Profile(coordinates="thousand"))
    assert out.next('{"x": 500, "y": 250, "b": [0.25, 0.5]}').result.answer == {
        "a": [320, 120],
        "b": [320, 120],
    }
    out = record(
        'field n { type: integer, per_label: true, instruction: "Count" }',
        "rows { count: 2, labels: letters }",
    )
    jsonschema.validate(reply := {"n": {"A": 1, "B": 0}}, out.schema)
    assert out.next(json.dumps(reply)).result.answer == reply
    assert out.prompt.endswith('- "n": Count.')


def test_a_record_follows_a_zoom_and_is_asked_for_again():
    out = record(
        "field spot { type: point }",
        "grid { rows: 2, cols: 2, labels: chess }, zoom { radius: 0 }",
        follow_up=True,
    )
    assert out.schema is None
    out = out.next("[[B2]]").next("It is top left.")
    assert "JSON" in out.prompt and out.schema
    assert out.next('{"spot": "A1"}').result.answer == {"spot": [400, 300]}


def objects_of(schema):
    yield from [schema] * (schema.get("type") == "object")
    for inner in [*schema.get("properties", {}).values(), *schema.get("anyOf", []), schema.get("items")]:
        yield from objects_of(inner) if inner else ()


@pytest.mark.parametrize("out", [STEP, sl.parse(EVERY_TYPE).compile(flat())], ids=["agent", "every type"])
def test_the_schema_suits_each_provider(out):
    from anthropic import transform_schema
    from anthropic.types import ToolParam
    from google.genai import types
    from openai.lib._pydantic import _ensure_strict_json_schema
    from pydantic import TypeAdapter

    schema = out.schema
    jsonschema.Draft202012Validator.check_schema(schema)
    for each in objects_of(schema):
        assert each["additionalProperties"] is False and each["required"] == list(each["properties"])
    assert _ensure_strict_json_schema(copy := out.schema, path=(), root=copy) == schema
    TypeAdapter(ToolParam).validate_python({"name": "act", "input_schema": schema})
    assert transform_schema(schema)["required"] == schema["required"]
    typed = types.Schema.from_json_schema(json_schema=types.JSONSchema(**schema))
    assert list(typed.properties) == schema["required"]


def test_fields_are_inherited_changed_and_removed():
    child = sl.parse('extends "agent"\nfield to: none\nanswer { field target { type: box }, field why {} }')
    changed = sl.load("agent").set({"field.to": None, "field.target.type": "box", "field.why.type": "text"})
    assert list(child.settings.answer.fields) == ["action", "target", "text", "direction", "key", "why"]
    assert child.settings == changed.settings
    assert sl.parse(str(child)) == child == pickle.loads(pickle.dumps(child))
    assert child.set({"answer": None}).settings.answer is None
    described = child.set({"field.why.description": "why"}).settings.answer.fields["why"]
    assert described.description == "why"
    text = "field a { type: point } // one\nfield b: none\n"
    assert format_tree(parse_tree(text.replace("field ", "field   "), "x")) == text


def test_fields_have_alternatives_and_variants():
    space = sl.parse(
        "answer { type: record }, field a { type: point | box }, field b {}\nvariant v { field b: none }"
    )
    assert [each.variant for each in sl.parse(str(space)).variants()] == [
        {"variant": "v", "field.a.type": kind} for kind in ("point", "box")
    ]
    assert list(space.variant_at(1).settings.answer.fields) == ["a"]


@pytest.mark.parametrize(
    ("fields", "message", "place"),
    [
        ("", "needs fields", "type: record"),
        ("field {}", "needs a name", "field {}"),
        ("field a {}, field a { type: box }", "`field a` is repeated", "field a { type: box }"),
        ("field a { type: record }", "`type` takes", "record"),
        ("field a { enum: [x] }", "did you mean `options`", "enum: [x]"),
        ("field a { options: [x, X] }", "listed twice", "[x, X]"),
        ("field a { type: point, options: [x] }", "are words", "options: [x]"),
        ("field a { required_for: [x] }", "another field with `options`", "required_for: [x]"),
        (
            "field a { options: [click] }, field b { required_for: clik }",
            "mean `click`",
            "required_for: clik",
        ),
        ("field a { type: box, with_id: true }, field a_id {}", "already", "with_id: true"),
        ("field a_b {}, field aB {}", "could not tell", "field aB {}"),
        ("field a: point", "write `field a { type", "field a: point"),
        ("dots a: none", "unexpected `:`", ":"),
    ],
)
def test_a_fault_is_shown_at_its_place(fields, message, place):
    with pytest.raises(sl.SpecError) as raised:
        sl.parse(f"answer {{ type: record }}\n{fields}")
    assert message in str(raised.value)
    assert place in [each.span.text for each in raised.value.diagnostics]


def test_fields_need_a_record_and_a_vote_takes_none():
    with pytest.raises(sl.SpecError, match="no record"):
        sl.parse("field a {}")
    voters = sl.parse("grid { rows: 2..3 }, answer { type: record }, field a {}")
    with pytest.raises(sl.InputError, match="no vote"):
        sl.ask(sl.vote(voters), flat(), "What?", lambda messages: "")


@pytest.mark.parametrize("truth", [{"n": 2, "spot": [160, 120]}, "left", [0, 0, 320, 240]])
def test_a_run_asks_every_arm_for_the_record(truth, tmp_path):
    flat().save(tmp_path / "a.png")
    rows = [{"image": "a.png", "question": f"What {n}?", "answer": truth} for n in range(3)]
    (data := tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    spec = sl.parse(
        "grid { rows: 2, cols: 2, labels: chess }, answer { type: record }\n"
        "field n { type: integer }, field spot { type: point }"
    )
    seen = []

    def model(messages):
        asked = messages[-1]["content"][-1]["text"]
        return json.dumps({"n": 2, "spot": "A1" if "label" in asked else [160, 120]}) * ('"spot"' in asked)

    def score(answer, truth):
        seen.append(answer)
        return answer["n"] == 2

    for options in [{"score": score}, {}][: 1 + isinstance(truth, dict)]:
        folder = tmp_path / f"run{len(options)}"
        results = sl.run(["plain", spec], data, model, out=folder, **options)
        assert [arm["metrics"]["accuracy"] for arm in results.to_json()["arms"]] == [1, 1]
    assert seen and all(answer == {"n": 2, "spot": [160, 120]} for answer in seen)


def test_locate_names_the_places_of_an_action(tmp_path, capsys):
    flat().save(picture := tmp_path / "a.png")
    (marks := tmp_path / "a.json").write_text(json.dumps(MARKS))
    for text in ('{"action": "type", "target": 2, "text": "mark 1"}', "2"):
        assert main(["locate", "agent", str(picture), text, "--marks", str(marks), "--json"]) == 0
        assert [match["id"] for match in json.loads(capsys.readouterr().out)["matches"]] == ["name"]


def test_ask_prints_the_action_of_a_tool_call(tmp_path, capsys):
    flat().save(picture := tmp_path / "a.png")
    (marks := tmp_path / "a.json").write_text(json.dumps(MARKS))
    call = {"id": "c", "type": "function", "function": {"name": "click", "arguments": '{"target": "1"}'}}
    with Server(say(None, "tool_calls", tool_calls=[call])) as server:
        words = ["ask", "agent", picture, "-q", "Save.", "--marks", marks, "-o", tmp_path / "b.png"]
        assert main([*map(str, words), "-m", "openai:test", "--base-url", server.url]) == 0
    assert json.loads(capsys.readouterr().out) == CLICK


def test_a_search_asks_its_baselines_for_the_record(tmp_path):
    space = sl.parse("grid { rows: 2..3 }, answer { type: record }, field n { type: integer }")
    rows = [{"image": f"{n}.png", "question": "What?", "answer": {"n": 2}} for n in range(12)]
    for n in range(12):
        flat(100 + n, 100).save(tmp_path / f"{n}.png")
    (data := tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    asked = []

    def model(messages):
        asked.append(messages[-1]["content"][-1]["text"])
        return '{"n": 2}'

    sl.search(space, data, model, budget=100, out=tmp_path / "search")
    assert all('- "n": a whole number' in text for text in asked)
    assert any(text.startswith("What?") for text in asked)
