import asyncio

import pytest
from openai.types.chat import ChatCompletionMessage

import scaffoldlang as sl
from scaffoldlang.client.cache import call_key
from tests.agents.test_records import STEP
from tests.support import flat, pictures


def sent(history, spec="plain", **options):
    out = sl.load(spec).compile(flat(), "Now?", history=history, **options)
    return [(message.role, message.text) for message in out.request]


def test_pairs_go_before_the_question():
    seen = []
    history = [("First?", "<think>Hm.</think>One."), ["Second?", sl.Reply("Two.")]]
    asyncio.run(sl.ask_async("plain", flat(), "Now?", lambda m: seen.extend(m) or "Three.", history=history))
    assert [message["content"] for message in seen[:4]] == ["First?", "One.", "Second?", "Two."]
    assert [message["role"] for message in seen] == ["user", "assistant", "user", "assistant", "user"]


def test_a_result_says_what_its_label_stood_for():
    (_, earlier), reply, _ = sent([STEP.next("click(1)").result])
    assert '1 was the button "Save"' in earlier
    assert reply == ("assistant", "click(1)")
    assert "could not be used" in sent([("Go.", STEP.next("click(9)").result)])[0][1]


def test_chat_messages_are_taken_as_an_agent_has_them():
    call = {"id": "c", "type": "function", "function": {"name": "click", "arguments": '{"target": 1}'}}
    history = [
        {"role": "developer", "content": "Be brief."},
        {"role": "system", "content": "Be right."},
        {"role": "user", "content": [{"type": "text", "text": "Go."}]},
        ChatCompletionMessage(role="assistant", content=None, tool_calls=[call]),
        {"role": "tool", "tool_call_id": "c", "content": "Clicked."},
    ]
    assert sent(history, sl.parse('prompt { system: "Be right." }')) == [
        ("system", "Be right.\n\nBe brief."),
        ("user", "Go."),
        ("assistant", 'click({"target": 1})'),
        ("user", "Clicked.\nNow?"),
    ]


@pytest.mark.parametrize(("options", "widths"), [({}, [44]), ({"history_pictures": 2}, [42, 43, 44])])
def test_old_screenshots_are_sent_only_if_asked_for(options, widths):
    history = []
    for width in range(40, 45):
        out = sl.load("plain").compile(flat(width, 40), "Now?", history=history, **options)
        history = [*out.messages, {"role": "assistant", "content": "Next."}]
    assert [picture.width for picture in pictures(out.messages)] == widths
    assert len(out.messages) == 9


@pytest.mark.parametrize("keeps", ["true", "false"])
def test_each_turn_of_a_zoom_has_the_history_once(keeps):
    spec = sl.parse(f"grid {{ labels: chess }}, zoom {{ history: {keeps} }}")
    out = spec.compile(flat(), "Now?", history=[("First?", "One.")]).next("[[A1]]")
    assert [message.text for message in out.request].count("First?") == 1


def test_history_is_part_of_the_cache_key():
    histories = [None, [], [("a", "b")], [("a", "c")]]
    keys = [
        call_key({}, sl.load("plain").compile(flat(), "Now?", history=each).request) for each in histories
    ]
    assert keys[0] == keys[1] and len(set(keys)) == 3


@pytest.mark.parametrize(
    "history",
    [
        "text",
        ["ab"],
        [("a", 3)],
        {"role": "user"},
        [{"role": "robot", "content": "a"}],
        [{"role": "user", "content": [{"type": "audio"}]}],
        [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "examples/coffee.jpg"}}]}],
    ],
)
def test_anything_else_is_refused(history):
    with pytest.raises(sl.InputError, match="`history`"):
        sent(history, history_pictures=1)
