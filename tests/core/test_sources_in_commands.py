import json

import scaffoldlang as sl
from scaffoldlang.cli.main import main
from tests.core.test_sources import clip, document
from tests.support import pictures


def test_overlays_are_named_after_their_pages_and_spare_the_document(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    before = document(tmp_path / "a.pdf").read_bytes()
    assert main(["mark_grid", "a.pdf#page=2-3&dpi=600", "-o", "out", "-j", "1"]) == 0
    assert sorted(path.name for path in tmp_path.glob("out/*")) == [
        "a-page2-dpi600.png",
        "a-page3-dpi600.png",
    ]
    assert main(["mark_grid", "a.pdf#page=2", "-o", "a.pdf", "--force"]) == 2
    assert (tmp_path / "a.pdf").read_bytes() == before


def test_a_data_file_and_compile_take_pages_and_frames(tmp_path):
    document(tmp_path / "a.pdf")
    video = clip(tmp_path / "a.mp4")
    rows = [
        {"image": name, "question": "Grey?", "answer": "yes"} for name in ("a.pdf#page=2", "a.mp4#frames=3")
    ]
    (data := tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))
    sent = []
    sl.run(
        ["plain"],
        data=data,
        model=lambda said: sent.append(len(pictures(said))) or "yes",
        out=tmp_path / "run",
    )
    assert sorted(sent) == [1, 3]
    assert len(sl.load("plain").compile(f"{video}#frames=4").images) == 4
