"""Following files, and what the server refuses."""

import http.client
import io
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.authoring.preview import CardSelection, Preview
from scaffoldlang.authoring.server import PreviewServer
from scaffoldlang.authoring.trial import CompileOptions
from scaffoldlang.cli.main import main
from scaffoldlang.language.loading import spec_files
from tests.authoring.watching import CAT, COFFEE, save


@pytest.fixture
def spec(tmp_path):
    (path := tmp_path / "mine.scaf").write_text("rows { count: 2 }")
    return path


@pytest.fixture
def photo(tmp_path):
    (path := tmp_path / "photo.jpg").write_bytes(COFFEE.read_bytes())
    return path


@pytest.fixture
def server(spec, photo):
    server = PreviewServer(Preview(str(spec), lambda: (sl.load(spec), CompileOptions()), lambda: [[photo]]))
    (thread := threading.Thread(target=server.run)).start()
    yield server
    server.stopped.set()
    thread.join()


def until(server, wanted):
    """The first page of cards, as soon as it is as wanted."""
    deadline, seen = time.monotonic() + 90, None
    while True:
        seen = server.preview.wait(seen, 1)
        if wanted(page := server.preview.cards(CardSelection())):
            return page
        assert time.monotonic() < deadline, page


def errors(page):
    return "\n".join([*page["errors"], *(error for card in page["cards"] for error in card["errors"])])


def turn(page):
    return page["cards"][0]["turn"]


def anchors(page):
    return len(turn(page)["frames"][0]["anchors"])


def fetch(server, path, body=None, **headers):
    connection = http.client.HTTPConnection(*server.server_address)
    connection.request("GET" if body is None else "POST", path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_it_follows_a_parent_that_is_missing_then_broken_then_mended(server, spec):
    parent = spec.with_name("base.scaf")
    save(spec, 'extends "base.scaf"')
    until(server, lambda page: "no .scaf file" in errors(page))
    save(parent, "rows { count: }")
    page = until(server, lambda page: "base.scaf:1:15" in errors(page))
    assert anchors(page) == 2 and page["cards"][0]["stale"]
    assert spec_files(str(spec)) == [spec, parent]
    parent.write_text("rows { count: 3 }")
    until(server, lambda page: not errors(page) and anchors(page) == 3)


def test_it_follows_a_save_by_renaming_and_survives_a_removal(server, spec):
    save(spec, "rows { count: 5 }")
    until(server, lambda page: anchors(page) == 5)
    spec.unlink()
    assert anchors(until(server, errors)) == 5
    spec.write_text("")
    until(server, lambda page: anchors(page) == 0 and not errors(page))


def test_a_spec_that_does_not_fit_keeps_the_last_good_picture(server, spec):
    until(server, anchors)
    save(spec, "rows { count: 100, font_size: 90px }")
    page = until(server, errors)
    assert "does not fit" in errors(page) and anchors(page) == 2 and page["cards"][0]["stale"]
    save(spec, "rows {")
    page = until(server, lambda page: "never closed" in errors(page))
    assert "does not fit" not in errors(page) and anchors(page) == 2


def test_it_follows_the_picture(server, photo):
    until(server, anchors)
    photo.write_bytes(b"not a picture")
    assert "photo.jpg" in errors(until(server, errors))
    photo.write_bytes(CAT.read_bytes())
    assert turn(until(server, lambda page: not errors(page)))["frames"][0]["size"] == [451, 300]


def test_tabs_may_page_while_files_are_followed(spec, tmp_path):
    """Paging adds files to those that another thread is polling."""
    photos = [tmp_path / f"{number}.png" for number in range(240)]
    for path in photos:
        Image.new("RGB", (64, 64)).save(path)
    preview = Preview(
        str(spec), lambda: (sl.load(spec), CompileOptions()), lambda: [[each] for each in photos]
    )
    stop, first = threading.Event(), preview.wait(None, 0)
    with ThreadPoolExecutor(5) as pool:
        following = pool.submit(preview.follow, stop)
        try:
            pages = list(pool.map(lambda page: preview.cards(CardSelection(page=page)), range(20)))
            photos[100].unlink()
            assert preview.wait(first, 90) is not first
        finally:
            stop.set()
        following.result()
    assert [card["title"] for page in pages for card in page["cards"]] == [path.name for path in photos]


def test_a_huge_space_is_shown_a_page_at_a_time(server, spec):
    save(spec, "grid { rows: 1..100, cols: 1..100 }\ncanvas { max_side: 4000..16000 }")
    assert len(until(server, lambda page: page["total"] == 120_010_000)["cards"]) == 12


def test_a_huge_picture_is_shown_smaller_and_downloaded_whole(server, photo):
    Image.new("RGB", (9000, 300)).save(photo)
    found = turn(until(server, lambda page: not errors(page) and turn(page)["frames"][0]["size"][0] == 9000))
    for what, size in [("shown", (3000, 100)), ("sent", (9000, 300))]:
        assert Image.open(io.BytesIO(fetch(server, f"/turns/{found['id']}/{what}/0")[1])).size == size


def test_fields_of_an_item_have_stand_ins(server, spec):
    spec.write_text('prompt { user: "Find the {{ item.target }}." }')
    until(server, lambda page: turn(page)["messages"][0]["parts"][-1] == "Find the <target>.")


def test_it_listens_on_loopback_and_checks_host_and_origin(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"
    assert fetch(server, "/")[0] == fetch(server, "/", Host="localhost:9000")[0] == 200
    for host in ("example.test", "localhost.example.test", "127.0.0.1.example.test:80", ""):
        assert fetch(server, "/events", Host=host)[0] == 403
    assert fetch(server, "/cards", "{}", Origin="http://example.test")[0] == 403


def test_it_serves_no_file(server, spec):
    known = turn(until(server, anchors))["id"]
    assert fetch(server, f"/turns/{known}/sent/0")[0] == 200
    for path in (
        str(spec),
        "/mine.scaf",
        "/pyproject.toml",
        "/../server.py",
        f"/turns/{known}/sent/1",
        "/turns/0/sent/0",
    ):
        assert fetch(server, path)[0] == 404


@pytest.mark.parametrize("body", ["", "[]", "{", '{"reply": 3, "page": "next"}', "[" * 10_000])
def test_a_bad_request_is_refused(server, body):
    reply = f"/turns/{turn(until(server, anchors))['id']}/reply"
    assert fetch(server, reply, body)[0] == fetch(server, "/cards", body)[0] == 400
    assert json.loads(fetch(server, reply, '{"reply": "1"}')[1])["status"] == "ok"


def test_wrong_arguments_end_the_command(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port, marks = str(taken.getsockname()[1]), str(COFFEE.with_suffix(".marks.json"))
        for words, message in [
            (["scaffold", str(COFFEE), "--port", port], "choose another with --port"),
            (["scaffold", "missing.jpg"], "missing.jpg"),
            (["set_of_mark", str(COFFEE), "--regions", "sam"], "names no region provider"),
            (["set_of_mark", str(COFFEE), "--regions", "detect:x", "--marks", marks], "not both"),
            (["missing.scaf", str(COFFEE)], "no spec file"),
        ]:
            assert main(["watch", *words]) == 2
            assert message in capsys.readouterr().err
