"""Each shape is checked against its SDK's own types, and sent through that SDK to a stand-in transport."""

import base64
import io
import json
import random

import httpx2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from pydantic import TypeAdapter

import scaffoldlang as sl
from scaffoldlang.core.codec import encode, encode_screen
from scaffoldlang.core.message import Message, to_openai
from scaffoldlang.core.picture import Picture, read_picture
from scaffoldlang.core.sdks import messages_for
from tests.support import CAT, COFFEE


def screen(background="white", ink="black", size=(640, 480)):
    image, words = Image.new("RGB", size, background), random.Random(0)
    for y in range(0, size[1], 20):
        line = " ".join(words.choices(["Save", "Cancel", "File", "Edit", "1,024", "settings"], k=12))
        ImageDraw.Draw(image).text((8, y), line, ink, font_size=13)
    return image


SCREEN, PHOTO = Picture(screen()), read_picture(CAT)
REQUEST = (
    Message("system", ("Be brief.",)),
    Message("user", (SCREEN, "Where?")),
    Message("assistant", ("B2",)),
    Message("user", (PHOTO, " ")),
)
PNG, JPEG = (base64.b64encode(each).decode() for each in (SCREEN.encoded("png"), PHOTO.encoded("jpeg")))


def plain(value):
    """pydantic checks an `Iterable` only as it is read, and drops the keys that a type does not have."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    return value if isinstance(value, str | int | None) else list(map(plain, value))


def assert_conforms(value, annotation):
    adapter = TypeAdapter(annotation)
    assert plain(adapter.validate_python(value)) == value


@pytest.fixture
def transport():
    def handle(request):
        mock.body = json.loads(request.content)
        return httpx2.Response(200, json={})

    return (mock := httpx2.MockTransport(handle))


def test_openai(transport):
    import openai
    from openai.types.chat import ChatCompletionMessageParam
    from openai.types.responses import EasyInputMessageParam

    client = openai.OpenAI(api_key="none", http_client=httpx2.Client(transport=transport))
    chat, responses = messages_for(REQUEST, "openai"), messages_for(REQUEST, "responses")
    assert_conforms(chat["messages"], list[ChatCompletionMessageParam])
    client.chat.completions.create(model="m", **chat)
    assert transport.body["messages"] == to_openai(REQUEST)
    assert_conforms(responses["input"], list[EasyInputMessageParam])
    client.responses.with_raw_response.create(model="m", **responses)
    png, jpeg = (
        {"type": "input_image", "image_url": f"data:image/{kind};base64,{data}", "detail": "auto"}
        for kind, data in (("png", PNG), ("jpeg", JPEG))
    )
    assert transport.body["instructions"] == "Be brief."
    assert transport.body["input"] == [
        {"role": "user", "content": [png, {"type": "input_text", "text": "Where?"}]},
        {"role": "assistant", "content": "B2"},
        {"role": "user", "content": [jpeg]},
    ]


def test_anthropic(transport):
    import anthropic

    arguments = messages_for(REQUEST, "anthropic")
    assert_conforms(arguments["messages"], list[anthropic.types.MessageParam])
    client = anthropic.Anthropic(api_key="none", http_client=httpx2.Client(transport=transport))
    client.messages.create(model="m", max_tokens=9, **arguments)
    png, jpeg = (
        {"type": "image", "source": {"type": "base64", "media_type": f"image/{kind}", "data": data}}
        for kind, data in (("png", PNG), ("jpeg", JPEG))
    )
    assert transport.body["system"] == "Be brief."
    assert transport.body["messages"] == [
        {"role": "user", "content": [png, {"type": "text", "text": "Where?"}]},
        {"role": "assistant", "content": [{"type": "text", "text": "B2"}]},
        {"role": "user", "content": [jpeg]},
    ]


def test_gemini():
    from google import genai

    arguments, bodies = messages_for(REQUEST, "gemini"), []
    for content in arguments["contents"]:
        assert genai.types.Content.model_validate(content).model_dump(exclude_none=True) == content
    genai.types.GenerateContentConfig.model_validate(arguments["config"])

    def handle(request):
        bodies.append(json.loads(request.content))
        return httpx2.Response(200, json={})

    options = {"httpx_client": httpx2.Client(transport=httpx2.MockTransport(handle))}
    client = genai.Client(api_key="none", vertexai=False, http_options=options)
    client.models.generate_content(model="m", **arguments)
    assert bodies[0]["systemInstruction"]["parts"] == [{"text": "Be brief."}]
    first, second, third = bodies[0]["contents"]
    assert (first["role"], second, len(third["parts"])) == (
        "user",
        {"role": "model", "parts": [{"text": "B2"}]},
        1,
    )
    assert base64.urlsafe_b64decode(first["parts"][0]["inlineData"]["data"]) == SCREEN.encoded("png")


def test_a_compiled_spec_gives_its_own_turn():
    out = sl.load("mark_grid").compile(COFFEE, "The spoon").next("[[37]]")
    assert out.messages_for("openai") == {"messages": out.messages}
    assert [list(out.messages_for(sdk)) for sdk in ("responses", "anthropic", "gemini")] == [
        ["input"],
        ["messages"],
        ["contents"],
    ]
    assert (
        out.messages_for("anthropic", "png")["messages"][-1]["content"][0]["source"]["media_type"]
        == "image/png"
    )
    with pytest.raises(sl.InputError, match="did you mean `anthropic`"):
        out.messages_for("antropic")
    with pytest.raises(sl.InputError, match="auto, jpeg or png"):
        out.messages_for("gemini", "webp")


def pasted(image, size):
    image.paste(PHOTO.image.resize(size), (20, 20))
    return image


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (screen(), "png"),
        (screen("#1e1e1e", "#9cdcfe"), "png"),
        (screen(size=(400, 9000)), "png"),
        (pasted(screen(), (64, 64)), "png"),
        (pasted(screen(), (560, 400)), "jpeg"),
        (pasted(Image.new("RGB", (640, 480), "white"), (200, 150)), "jpeg"),
        (PHOTO.image, "jpeg"),
        (PHOTO.image.resize((2000, 1500), Image.Resampling.BICUBIC), "jpeg"),
        (PHOTO.image.convert("L").convert("RGB"), "jpeg"),
    ],
)
def test_auto_takes_the_smaller_format_and_keeps_a_screen_exact(image, expected):
    picture = Picture(image)
    assert picture.data_url("auto").startswith(f"data:image/{expected};")
    sent = picture.encoded("auto")
    assert len(sent) <= min(len(encode(image, "png")), len(picture.encoded("jpeg")))
    assert expected == "jpeg" or np.array_equal(Image.open(io.BytesIO(sent)), image)


@pytest.mark.parametrize("size", [(1, 1), (1, 50), (2, 2), (70_000, 3)])
def test_auto_can_send_any_size(size):
    picture = Picture(PHOTO.image.resize(size))
    assert Image.open(io.BytesIO(picture.encoded("auto"))).size == size


@pytest.mark.parametrize("size", [(1, 1), (1, 7), (7, 1), (333, 5), (30_000, 3)])
def test_a_screens_png_is_sound(size):
    import imagecodecs

    pixels = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 3), np.uint8)
    assert np.array_equal(imagecodecs.png_decode(encode_screen(Image.fromarray(pixels))), pixels)
