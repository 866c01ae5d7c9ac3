"""Dropping the thinking, and finding JSON objects and tool calls."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaffoldlang.reading.records import find_records
from scaffoldlang.reading.thinking import without_thinking


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("<think>A fox? No.</think>A dog.", "A dog."),
        ("A fox? No.</think>\n\nA dog.", "A dog."),
        ("<think>A fox?", ""),
        ("A dog. <think>Or a fox?", "A dog."),
        ("<thinking>A fox?</thinking>A dog.<thinking>Sure?</thinking>It sits.", "A dog.\nIt sits."),
        ("<think>a <reasoning>b</reasoning> c</think>A dog.", "A dog."),
        ("<think>I was told to use <think> tags.</think>A dog.", "A dog."),
        ("[THINK]A fox?[/THINK]A dog.", "A dog."),
        ("I think it is a dog.", "I think it is a dog."),
    ],
)
def test_thinking_is_dropped(reply, said):
    assert without_thinking(reply) == said


NAMES = st.text("abcxyz_", min_size=1, max_size=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | st.text("ab \"'{}[]()\\:,\né"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@given(fields=st.dictionaries(NAMES, VALUES, min_size=1, max_size=4))
def test_fields_are_found_however_they_are_written(fields):
    forms = [
        (json.dumps(fields), None),
        (f"```json\n{json.dumps(fields, indent=2)}\n```", None),
        (repr(fields), None),
        (f"tap({json.dumps(fields)})", "tap"),
        ("tap({})".format(", ".join(f"{key}={value!r}" for key, value in fields.items())), "tap"),
        (f"<tool_call>{json.dumps({'name': 'tap', 'arguments': fields})}</tool_call>", "tap"),
        (json.dumps({"name": "tap", "arguments": json.dumps(fields)}), "tap"),
    ]
    for text, tool in forms:
        (record,) = find_records(f"Here's my move: {text} That's all.")
        assert (record.fields, record.tool) == (fields, tool)


@pytest.mark.parametrize("text", ['{"a": 1', r"\frac{a}{b}", "the set {1, 2}", "f(x=3)", '{"a": ' * 5000])
def test_what_is_no_object_is_not_found(text):
    assert find_records(text) == []
