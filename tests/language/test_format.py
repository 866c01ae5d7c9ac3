import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import scaffoldlang as sl
from fuzz.specs import check_format
from scaffoldlang.language.format import format_tree
from scaffoldlang.language.loading import presets
from scaffoldlang.language.parse import parse_tree
from tests.strategies import blocks, write


def fmt(text):
    return format_tree(parse_tree(text, "t"))


prose = st.text(' \t\n"\\/#{}aé', max_size=14)
newline = st.sampled_from(["\n", "\r\n", "\n\n\n", ' // a "note"\n', "\n  //x { \n", "\n\n// far\n\n"])
end = newline | st.sampled_from([",", " , "])
scalar = st.one_of(
    st.sampled_from(["3", "-0.25", ".5", "1e-9", "2px", "2.50%", "auto", "#A0b"]),
    prose.map(json.dumps),
    prose.filter(lambda text: '""' not in text).map(lambda text: f'"""{text}"""'),
)


def joined(parts):
    return st.lists(st.tuples(parts, end), max_size=3).map(lambda pairs: "".join(a + b for a, b in pairs))


value = st.recursive(scalar, lambda inner: joined(inner).map("[{}]".format), max_leaves=4)
options = st.builds(
    lambda bar, values: bar.join(values),
    st.sampled_from(["|", " | ", "| // or\n "]),
    st.lists(value | st.just("3..7"), min_size=1, max_size=3),
)
setting = st.builds("{}:{}".format, st.sampled_from(["a", "  rows "]), options)
entry = st.recursive(
    setting | st.just('extends  "x"'),
    lambda inner: st.builds(
        "{}{{{}{}}}".format, st.sampled_from(["dots", "variant v "]), end | st.just(""), joined(inner)
    ),
    max_leaves=4,
)


@given(joined(entry))
def test_formatting_keeps_meaning_and_comments_and_is_stable(text):
    check_format(text)


@given(blocks, prose.filter(lambda text: "{{" not in text))
def test_a_spec_prints_as_text_that_means_the_same(blocks, text):
    spec = sl.parse(write(blocks) + f"prompt {{ user: {json.dumps(text)} }}")
    assert sl.parse(str(spec)).settings == spec.settings


def test_a_length_keeps_its_digits():
    assert fmt("a: 0.1234567890123456% | 2.0px") == "a: 0.1234567890123456% | 2px\n"


def test_a_printed_space_has_its_variants_in_the_same_order():
    space = sl.parse("rows: none, dots { rows: 1..2 }, variant a { rows { count: 1..2 } }")
    assert list(sl.parse(str(space)).variants()) == list(space.variants())


def test_standard_form():
    messy = "// top\ndots{rows:3|4,cols :5}  // side\n\n\n\n"
    messy += 'rows {  // why\nlabels:["a", // one\n"b"]\n\n   count:2 }'
    assert fmt(messy) == (
        "// top\ndots { rows: 3 | 4, cols: 5 } // side\n\n"
        'rows { // why\n  labels: [\n    "a", // one\n    "b",\n  ]\n\n  count: 2\n}\n'
    )


@pytest.mark.parametrize("name", presets())
def test_presets_are_in_standard_form_and_open_with_a_summary(name):
    text = presets()[name].read_text(encoding="utf-8")
    assert fmt(text) == text
    assert re.match(r"// \w.*\.\n", text)
    assert list(sl.parse(str(sl.load(name))).variants()) == list(sl.load(name).variants())
