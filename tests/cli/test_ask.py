import json
import shutil

import pytest
from PIL import Image

from scaffoldlang.cli.main import main
from tests.backends.calls import EXAMPLES, isolated  # noqa: F401
from tests.backends.server import Server, error, pictures, say
from tests.client.transformers_serve import transformers_serve, without_splitting

CAT, COFFEE = EXAMPLES / "cat.jpg", EXAMPLES / "coffee.jpg"
POINT = ["--set", "answer.type=point"]


@pytest.fixture
def ask(capsys):
    def run(url, *words, spec="scaffold", question="What?", name="test"):
        model = [] if "-m" in words else ["-m", f"openai:{name}"]
        line = ["ask", spec, "-q", question, *model, "--base-url", url, *words]
        return main(list(map(str, line))), *capsys.readouterr()

    return run


def test_the_answer_alone_goes_to_standard_output(ask):
    with Server(say("I see \x1b[2J[[a\x07 cat]]")) as server:
        first, again, fresh = (
            ask(server.url, CAT, *words) for words in (["--shared-cache"], ["--shared-cache"], [])
        )
    assert first == fresh == (0, "a cat\n", "calls: 1; from the cache: 0; tokens: 100 in, 5 out\n")
    assert again == (0, "a cat\n", "calls: 0; from the cache: 1; tokens: 0 in, 0 out\n")


@pytest.mark.parametrize(
    ("response", "status", "code"),
    [
        (say("[[(2,3)]]"), "ok", 0),
        (say("I cannot find it."), "not_found", 0),
        (say(None, refusal="No."), "refused", 0),
        (say("[[(2,", "length"), "truncated", 0),
        (error(400), "failed", 1),
    ],
)
def test_statuses(ask, response, status, code):
    with Server(response) as server:
        exit_status, out, _ = ask(server.url, CAT, "--json", *POINT)
    printed = json.loads(out)
    assert (exit_status, printed["status"]) == (code, status)
    assert [match["label"] for match in printed["matches"]] == ["(2,3)"] * (status == "ok")
    assert (printed["answer"] is None) == (status != "ok")


def test_a_bad_key_is_a_message(ask, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-not-a-real-key")
    with Server(error(401, "Incorrect key sk-not-a-real-key")) as server:
        outcome = ask(server.url, CAT, "--api-key-env", "MY_KEY")
    assert outcome == (1, "", f"error: {server.url} refused the key (HTTP 401: Incorrect key [hidden])\n")


def test_parameters_are_read_as_people_type_them(ask):
    typed = ["max-tokens=9", "top_p=.5", "store=False", "user=me=you", 'stop=["."]', "temperature=null"]
    with Server(say("a")) as server:
        ask(server.url, CAT, *(f"--param={text}" for text in [*typed, "image_format=png"]))
    body = server.requests[0].body
    assert {picture.format for picture in pictures(body.pop("messages"))} == {"PNG"}
    assert body == {
        "model": "test",
        "max_tokens": 9,
        "top_p": 0.5,
        "store": False,
        "user": "me=you",
        "stop": ["."],
    }


def test_the_saved_picture_shows_the_answer(ask, tmp_path):
    with Server(say("[[(2,3)]]")) as server:
        _, out, _ = ask(server.url, CAT, *POINT, "-o", tmp_path / "where.png")
    saved, point = Image.open(tmp_path / "where.png"), tuple(map(int, json.loads(out)))
    red, green, _ = saved.getpixel(point)
    assert (saved.size, red - green > 150) == (Image.open(CAT).size, True)


def test_a_batch_keeps_its_order_and_survives_a_bad_picture(ask, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name, width in [("a.png", 700), ("c.png", 600)]:
        Image.open(CAT).resize((width, 500)).save(folder / name)
    (folder / "b.png").write_text("no picture")

    def width(received):
        seen = pictures(received.body["messages"])[0].width
        return say(f"[[{seen}\nwide]]", delay=0.2 * (seen == 700))

    with Server(width) as server:
        status, out, err = ask(server.url, folder, "-o", tmp_path / "out")
    assert (status, out) == (2, f"{folder / 'a.png'}\t700 wide\n{folder / 'c.png'}\t600 wide\n")
    assert "b.png: not a picture" in err
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.png", "c.png"]


def test_together_is_one_call(ask):
    with Server(say("a")) as server:
        ask(server.url, CAT, COFFEE, "--together", spec="plain")
    assert [len(pictures(received.body["messages"])) for received in server.requests] == [2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--param", "max_tokens"], "KEY=VALUE"),
        (["--param", "provider={order: 1}"], "not valid JSON"),
        (["--base-url", ""], "is empty"),
        (["-m", "gpt-5.5"], "openai:NAME"),
        (["-m", "openai:a", "-m", "openai:b"], "more than once"),
        (["-m", "hf:name"], "runs on this machine"),
        (["--set", "dots.rows=3..5"], "3 variants"),
        (["-o", "where.svg"], "formats of `ask`"),
        (["-o", "cat.jpg"], "would be overwritten"),
    ],
)
def test_bad_input_is_refused_before_any_call(ask, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    with Server(say("a")) as server:
        status, out, err = ask(server.url, shutil.copy(CAT, "cat.jpg"), *words)
    assert (status, out, server.requests) == (2, "", [])
    assert message in err


@pytest.mark.model
def test_a_real_server_answers_on_real_photos(ask, tmp_path):
    name = without_splitting("HuggingFaceTB/SmolVLM-256M-Instruct", tmp_path)
    with transformers_serve(name, tmp_path / "serve.log") as url:

        def answers(spec, question, *words):
            _, out, _ = ask(url, *words, "--json", spec=spec, question=question, name=name)
            return [json.loads(line) for line in out.splitlines()]

        # Told to answer in brackets, a model this small says no to both.
        yes_no = ["--set", "answer.type=yes_no", "--set", "answer.instruction=none"]
        cat, coffee = answers("plain", "Is there a cat?", CAT, COFFEE, *yes_no)
        (dotted,) = answers("scaffold", "What animal is this?", CAT, "--param", "max_tokens=40")
        (cut,) = answers("plain", "Describe the picture in detail.", CAT, "--param", "max_tokens=1")
        refused = ask(url, CAT, "--param", "unheard_of=1", name=name)
    assert (cat["answer"], coffee["answer"]) == ("yes", "no")
    assert "cat" in dotted["reply"].lower()
    assert dotted["usage"]["input_tokens"] > cat["usage"]["input_tokens"] > 64
    assert cut["status"] == "truncated"
    assert refused[0] == 1
    assert "refused the setting `unheard_of`" in refused[2]
