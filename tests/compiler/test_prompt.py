from concurrent.futures import ThreadPoolExecutor

import pytest

import scaffoldlang as sl
from tests.support import COFFEE, changed, flat, labels, photo, pictures


def prompt(template, blocks="", **options):
    return sl.parse(f'{blocks}\nprompt {{ user: """\n{template}\n""" }}').compile(flat(), **options).prompt


def test_one_setting_changes_picture_prompt_and_decoder_together():
    before, after = (
        sl.load("scaffold").set(changes).compile(photo())
        for changes in ({}, {"dots.labels": "letters", "dots.rows": 2})
    )
    assert changed(before.image, after.image).any()
    assert "(6,6)" in before.prompt and "(6,6)" not in after.prompt
    assert "2 rows" in after.prompt and "from A to L" in after.prompt
    assert not after.locate("(1,1)") and after.locate("[[L]]")[0].point == (548, 320)


def test_scaffold_sends_a_system_message_then_original_and_overlay():
    out = sl.load("scaffold").compile(COFFEE, question="Where is the cup?")
    system, user = out.request
    assert system.role == "system" and "\n4. " in system.text
    assert user.text == "Where is the cup?"
    assert [picture.image.tobytes() for picture in user.pictures] == [
        photo(600, 400).tobytes(),
        out.image.tobytes(),
    ]
    assert [image.size for image in pictures(out.messages)] == [(600, 400)] * 2


def test_originals_come_first_and_frames_are_numbered():
    out = sl.load("scaffold_pair").compile([flat(color="red"), flat(300, 300, "blue")])
    sent = out.request[-1].pictures
    assert [picture.size for picture in sent] == [(640, 480), (300, 300)] * 2
    assert [len(picture.image.getcolors()) == 1 for picture in sent] == [True, True, False, False]
    assert (labels(out)[0], labels(out)[-1]) == ("(1,1,1)", "(2,6,6)")
    assert "(t,1,1)" in out.prompt and out.locate("(2, 1, 1)")[0].frame == 1


def test_text_only_and_image_only():
    baseline, text, image, both = (
        s.compile(flat(), "What?") for s in sl.load("ablations/modality").variants()
    )
    sent = [out.request[-1].pictures[0].digest for out in (baseline, text, image, both)]
    assert sent[0] == sent[1] != sent[2] == sent[3]
    assert baseline.prompt == image.prompt == "What?"
    assert "&, #, @, $" in text.prompt and "&, #, @, $" in both.prompt


def test_the_guide_lists_shuffled_labels_as_drawn():
    spec = sl.parse("rows { count: 8, shuffle: true }")
    outs = [spec.compile(photo(), seed=seed) for seed in (0, 0, 1)]
    assert labels(outs[0]) == labels(outs[1]) != labels(outs[2]) != labels(spec.compile(flat(), seed=1))
    assert all(", ".join(labels(out)) in out.prompt for out in outs)


def test_reasoning_goes_before_or_after():
    before, after = (
        sl.load(name).compile(flat(), "Why?").request[-1].text for name in ("cot", "scaffold_cot")
    )
    assert (
        before.endswith("Why?")
        and after.startswith("Why?")
        and "step by step" in before
        and "step by step" in after
    )


def test_templates_see_marks_as_laid_out():
    blocks = 'dots { rows: 2, cols: auto, color: binary }, rows { labels: ["&", "#"] }'
    text = "{{ dots.rows }}x{{ dots.cols }} {{ dots.color }} {{ dots.labels[-1] }}"
    text += ' {#{{ rows.labels | join("") }}#}'
    assert prompt(text, blocks) == "2x3 binary (2,3) {#&##}"


def test_loops_and_conditions():
    text = "{% for n in range(rows.count) %}\n{% set name = rows.labels[n] %}\n"
    text += "{{ loop.index }}{{ name | lower }}\n{% endfor %}"
    assert prompt(text + "\n{% if grid is defined %}no{% endif %}", "rows { count: 2 }") == "1a\n2b"


def test_an_item_is_read_by_key_and_never_shows_its_answer():
    item = {"values": [1, 2], "Answer": "secret"}
    assert prompt("{{ item.values }} {{ item }}", item=item) == "1, 2 {'values': [1, 2]}"
    with pytest.raises(sl.SpecError, match=r"3:1: error: .*no `Answer`"):
        prompt('{{ item["Answer"] }}', item=item)


def test_a_missing_field_may_be_tested_for_and_else_gets_a_hint():
    item = {"hints": ["a", "b"]}
    assert prompt("{{ item.hint | default(item.hints | sort(reverse=true)) }}", item=item) == "b, a"
    with pytest.raises(sl.SpecError, match=r"(?s)no `hint` here.*hint: did you mean `hints`"):
        prompt("{{ item.hint }}", item=item)


def test_a_question_is_text_and_is_never_lost():
    assert prompt("{{ question }}", question="{{ 7 * 7 }}") == "{{ 7 * 7 }}"
    assert prompt("Look closely.", question="Is it red?") == "Look closely.\n\nIs it red?"


def test_the_instruction_is_said_once_where_the_template_puts_it():
    assert prompt("{{ instruction }} Then stop.", "answer { type: integer }").count("[[") == 1
    assert prompt("Count.", 'answer { instruction: "Digits only." }') == "Count.\n\nDigits only."
    assert (
        "[["
        not in sl.load("scaffold").set({"answer.instruction": "none"}).compile(flat(), "Describe.").prompt
    )


def test_choices_are_lettered_and_make_the_answer_a_choice():
    out = sl.load("plain").compile(flat(), "Colour?", choices=["red", "white"])
    assert out.prompt.startswith("Colour?\n(A) red\n(B) white\n")
    assert out.next("It is white.").result.answer == "B"


def test_a_spec_that_contradicts_the_task_fails():
    with pytest.raises(sl.SpecError, match=r"mark_grid:\d+:\d+: .*task needs `type: yes_no`"):
        sl.load("mark_grid").compile(flat(), answer=sl.Answer(type="yes_no"))


DOUBLING = '{% set a = "xx" %}' + "{% set a = a ~ a %}" * 60


@pytest.mark.parametrize(
    "template",
    [
        "{{ question.__class__ }}",
        '{{ question["__class__"] }}',
        "{{ question.upper() }}",
        '{{ question | attr("__class__") }}',
        "{{ range.__globals__ }}",
        "{% for a in [1] %}{{ loop._iterator }}{% endfor %}",
        '{% include "other" %}',
        "{% macro f() %}{{ f() }}{% endmacro %}",
        "{% for a in [1] recursive %}{% endfor %}",
        '{{ "x" * 10000000000 }}',
        "{{ 9 ** 9 ** 9 }}",
        '{{ "%9999999999s" % 1 }}',
        '{{ "x" | center(10000000000) }}',
        "{{ range(10000000000) | length }}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        DOUBLING,
        "{% set a = [1] %}" + "{% set a = [a, a] %}" * 60 + "{{ a }}",
        "{% set a = 9 %}" + "{% set a = a * a %}" * 60,
        "{% set a = range(9999) | join %}{{ a | join(a) }}",
        '{% set a = range(9999) | join %}{{ a | replace("", a) }}',
        "{{ " + "(" * 3000 + "1" + ")" * 3000 + " }}",
        "{{ " + "9" * 9000 + " }}",
        "{% for a in [1] %}" * 30 + "{% endfor %}" * 30,
        "{{ 1 / 0 }}",
        "{{ range }}",
        "{% for a in [1] %}{{ loop }}{% endfor %}",
        '{{ "\\ud800" }}',
        '{{ ["a"] | sort(attribute="0.0.0") }}',
        '{{ ["a"] | max(false, "0.0.0") }}',
    ],
    ids=lambda template: template[:40],
)
def test_a_hostile_template_gets_an_error_with_a_place(template):
    with pytest.raises(sl.SpecError, match=r"<spec>:\d+:\d+: error"):
        prompt(template)


def test_a_result_is_safe_to_share_and_to_draw_on():
    out = sl.load("scaffold").compile(photo(), "Why?")
    expected = sl.load("scaffold").compile(photo(), "Why?").messages
    out.image.paste("red", (0, 0, 300, 300))
    with ThreadPoolExecutor(8) as pool:
        assert all(messages == expected for messages in pool.map(lambda _: out.messages, range(8)))


def test_a_notebook_shows_picture_and_prompt_as_text():
    page = sl.load("scaffold").compile(photo(), "<script>x</script>")._repr_html_()
    assert (
        '<img alt="overlay" src="data:image/' in page and "<script>" not in page and "&lt;script&gt;" in page
    )
