"""Following files, and what the server refuses."""

import http.client
import io
import json
import socket
import threading
import time

import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.authoring.preview import Preview
from scaffoldlang.authoring.server import PreviewServer
from scaffoldlang.authoring.trial import CompileOptions
from scaffoldlang.cli.main import main
from scaffoldlang.language.loading import spec_files
from tests.authoring.watching import CAT, COFFEE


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
    server = PreviewServer(Preview(str(spec), lambda: (sl.load(spec), CompileOptions()), [[photo]]))
    (thread := threading.Thread(target=server.run)).start()
    yield server
    server.stopped.set()
    thread.join()


def until(server, wanted):
    deadline, view = time.monotonic() + 20, server.preview.view
    while not wanted(view):
        assert time.monotonic() < deadline, view
        view = server.preview.wait(view, 1)
    return view


def anchors(view):
    return len(view.cards[0].out.scene.anchors)


def fetch(server, path, body=None, **headers):
    connection = http.client.HTTPConnection(*server.server_address)
    connection.request("GET" if body is None else "POST", path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_it_follows_a_parent_that_is_missing_then_broken_then_mended(server, spec):
    parent = spec.with_name("base.scaf")
    spec.write_text('extends "base.scaf"')
    until(server, lambda view: view.errors and "no .scaf file" in view.errors[0])
    parent.write_text("rows { count: }")
    view = until(server, lambda view: view.errors and "base.scaf:1:15" in view.errors[0])
    assert anchors(view) == 2 and view.cards[0].stale
    assert spec_files(str(spec)) == [spec, parent]
    parent.write_text("rows { count: 3 }")
    assert anchors(until(server, lambda view: not view.errors)) == 3


def test_it_follows_a_save_by_renaming_and_survives_a_removal(server, spec):
    (new := spec.with_name("new")).write_text("rows { count: 5 }")
    new.replace(spec)
    until(server, lambda view: anchors(view) == 5)
    spec.unlink()
    assert anchors(until(server, lambda view: view.errors)) == 5
    spec.write_text("")
    until(server, lambda view: anchors(view) == 0 and not view.errors)


def test_a_spec_that_does_not_fit_keeps_the_last_good_picture(server, spec):
    spec.write_text("rows { count: 100, font_size: 90px }")
    view = until(server, lambda view: view.errors)
    assert "does not fit" in view.errors[0] and anchors(view) == 2 and view.cards[0].stale
    spec.write_text("rows {")
    view = until(server, lambda view: "never closed" in view.errors[0])
    assert len(view.errors) == 1 and anchors(view) == 2


def test_it_follows_the_picture(server, photo):
    photo.write_bytes(b"not a picture")
    assert "photo.jpg" in until(server, lambda view: view.errors).errors[0]
    photo.write_bytes(CAT.read_bytes())
    assert until(server, lambda view: not view.errors).cards[0].out.scene.frames[0].size == (451, 300)


def test_a_huge_space_is_shown_a_page_at_a_time(server, spec):
    spec.write_text("grid { rows: 1..100, cols: 1..100 }\ncanvas { max_side: 4000..16000 }")
    assert len(until(server, lambda view: view.total == 120_010_000).cards) == 12


def test_a_huge_overlay_is_sent_smaller(server, photo):
    Image.new("RGB", (9000, 300)).save(photo)
    view = until(server, lambda view: view.cards[0].out.scene.frames[0].size == (9000, 300))
    assert Image.open(io.BytesIO(fetch(server, f"/cards/{view.cards[0].id}/0")[1])).size == (3000, 100)


def test_fields_of_an_item_have_stand_ins(server, spec):
    spec.write_text('prompt { user: "Find the {{ item.target }}." }')
    until(server, lambda view: view.cards[0].out.prompt == "Find the <target>.")


def test_it_listens_on_loopback_and_checks_host_and_origin(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"
    assert fetch(server, "/")[0] == fetch(server, "/", Host="localhost:9000")[0] == 200
    for host in ("example.test", "localhost.example.test", "127.0.0.1.example.test:80", ""):
        assert fetch(server, "/events", Host=host)[0] == 403
    assert fetch(server, "/decode", '{"reply": "1"}', Origin="http://example.test")[0] == 403


def test_it_serves_no_file(server, spec):
    card = server.preview.view.cards[0].id
    assert fetch(server, f"/cards/{card}/0")[1].startswith(b"BM")
    for path in (
        str(spec),
        "/mine.scaf",
        "/pyproject.toml",
        "/../server.py",
        f"/cards/{card}/1",
        "/cards/0/0",
    ):
        assert fetch(server, path)[0] == 404


@pytest.mark.parametrize("body", ["", "[]", "{", '{"reply": 3}', "[" * 10_000])
def test_a_bad_request_is_refused(server, body):
    assert fetch(server, "/decode", body)[0] == 400
    assert "answer" in next(iter(json.loads(fetch(server, "/decode", '{"reply": "1"}')[1]).values()))


def test_wrong_arguments_end_the_command(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for words, message in [
            (["scaffold", str(COFFEE), "--port", port], "choose another with --port"),
            (["scaffold", "missing.jpg"], "missing.jpg"),
            (["missing.scaf", str(COFFEE)], "no spec file"),
        ]:
            assert main(["watch", *words]) == 2
            assert message in capsys.readouterr().err
