import asyncio

import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.client.budget import Budget, BudgetSpentError
from scaffoldlang.client.client import Client
from tests.backends.calls import EXAMPLES, isolated, served  # noqa: F401
from tests.backends.server import Server, error, pictures, say

CAT = EXAMPLES / "cat.jpg"
ZOOM = sl.parse("""
    grid { rows: 4, cols: 4, labels: chess }
    prompt { images: [overlay] }
    answer { type: point }
    zoom { steps: 1, radius: 0, show: regrid }
""")


@pytest.fixture
def photo():
    return Image.open(EXAMPLES / "coffee.jpg").resize((1600, 1200))


def test_a_zoomed_answer_is_in_source_pixels_and_a_rerun_is_free(photo):
    with Server(say("[[B2]]"), say("[[C3]]")) as server:
        first, again = (sl.ask(ZOOM, photo, "the cup", model=served(server), cache=True) for _ in range(2))
    assert (first.status, first.answer, first.usage.input_tokens) == ("ok", [650, 487.5], 200)
    assert (again, len(server.requests)) == (first, 2)


def test_a_models_own_pixels_come_back_as_the_sources(photo):
    spec = sl.parse("answer { type: point, coordinates: pixels }")
    with Server(say("[[512, 192]]")) as server:
        result = sl.ask(spec, photo, "the cup", model=served(server, "gpt-4o"))
    assert [picture.size for picture in pictures(server.requests[0].body["messages"])] == [(1024, 768)]
    assert result.answer == [800, 300]


@pytest.mark.parametrize(
    ("response", "status"),
    [
        (say("I cannot find it."), "not_found"),
        (say("[[Z99]]"), "unparsed"),
        (error(400), "failed"),
        (say(None, refusal="No."), "refused"),
        (say("[[B2]] or rather", "length"), "truncated"),
    ],
)
def test_a_first_step_that_goes_wrong_ends_with_no_answer(photo, response, status):
    with Server(response) as server:
        result = sl.ask(ZOOM, photo, "the cup", model=served(server), follow_up=False)
    assert (result.status, result.answer, result.matches, len(server.requests)) == (status, None, (), 1)


def test_zoom_steps_count_against_the_budget(photo):
    async def converse():
        async with Client(lambda _: "[[B2]]", budget=Budget(1)) as client:
            await client.converse(ZOOM.compile(photo, "the cup"))

    with pytest.raises(BudgetSpentError):
        asyncio.run(converse())


def test_ask_works_inside_a_running_loop():
    async def notebook_cell():
        blocking = sl.ask("scaffold", CAT, "What?", model=lambda _: "[[a cat]]")
        return blocking, await sl.ask_async("scaffold", CAT, "What?", model=lambda _: "[[a cat]]")

    blocking, awaited = asyncio.run(notebook_cell())
    assert blocking == awaited
    assert blocking.answer == "a cat"


def test_a_users_async_client_serves_one_question_after_another():
    from openai import AsyncOpenAI

    with Server(say("[[B]]")) as server:
        client = AsyncOpenAI(base_url=server.url, api_key="none", max_retries=0)

        async def model(messages):
            completion = await client.chat.completions.create(model="test", messages=messages)
            return completion.choices[0].message.content

        answers = [sl.ask("plain", CAT, "What?", model, choices=["dog", "cat"]).answer for _ in range(3)]
    assert answers == ["B"] * 3
