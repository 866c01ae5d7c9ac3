import json
import shutil
import subprocess
import sys
import time

import pytest
from PIL import Image

from scaffoldlang.cli.main import main
from tests.support import CAT, COFFEE, ROOT


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    shutil.copy(COFFEE, "photo.jpg")
    shutil.copy(CAT, "in/a.jpg")
    Image.open(COFFEE).save("in/b.png", compress_level=1)
    return tmp_path


@pytest.fixture
def scaffoldc(here, capsys):
    def call(*words, status=0):
        assert main(words) == status
        return capsys.readouterr()

    return call


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_one_photo(scaffoldc, here):
    printed = scaffoldc("scaffold", "photo.jpg", "-q", "Where is the cup?")
    assert printed.out.endswith("Where is the cup?\n") and printed.err == "wrote photo.scaf.jpg\n"
    assert Image.open("photo.scaf.jpg").size == (600, 400)


def test_json(scaffoldc):
    record = json.loads(
        scaffoldc("scaffold", "photo.jpg", "--set", "dots.rows=3", "-o", "a.png", "--json").out
    )
    (frame,) = record["frames"]
    assert (record["variant"], frame["output"], frame["source_size"], frame["size"]) == (
        {},
        "a.png",
        [600, 400],
        [600, 400],
    )
    assert len(frame["anchors"]) == 18 and "3 rows" in record["prompt"]
    assert {"label": "(1,1)", "point": [85, 100], "region": [0, 0, 128, 150]}.items() <= frame["anchors"][
        0
    ].items()


def test_a_folder_keeps_formats_and_names_the_broken_file(scaffoldc, here):
    (here / "in" / "aa-broken.jpg").write_bytes(COFFEE.read_bytes()[:900])
    (here / "in" / "._a.jpg").write_bytes(b"Finder data")
    assert "aa-broken.jpg" in scaffoldc("scaffold", "in", "-o", "out", status=2).err
    assert [Image.open(here / "out" / name).format for name in names(here / "out")] == ["JPEG", "PNG"]


def test_workers_give_the_bytes_of_one_process(scaffoldc, here):
    for jobs in "12":
        scaffoldc("ablations/jitter", "in", "photo.jpg", "-o", jobs, "-j", jobs)
    assert len(names(here / "1")) == 9
    assert all(
        (here / "1" / name).read_bytes() == (here / "2" / name).read_bytes() for name in names(here / "1")
    )


def test_an_input_is_never_overwritten(scaffoldc, here):
    (here / "link.jpg").symlink_to("photo.jpg")
    for target in ("photo.jpg", "./in/../photo.jpg", "link.jpg"):
        assert "is an input" in scaffoldc("scaffold", "photo.jpg", "-o", target, status=2).err
    assert (here / "photo.jpg").read_bytes() == COFFEE.read_bytes()


def test_a_second_run_leaves_its_own_outputs_alone(scaffoldc, here):
    scaffoldc("scaffold", "in", "-o", "in")
    scaffoldc("scaffold", "in", "-o", "in")
    scaffoldc("scaffold", *map(str, (here / "in").iterdir()), "-o", "in")
    assert names(here / "in") == ["a.jpg", "a.scaf.jpg", "b.png", "b.scaf.png"]
    assert (here / "in" / "a.jpg").read_bytes() == CAT.read_bytes()


def test_two_inputs_never_share_an_output(scaffoldc, here):
    shutil.copy(COFFEE, "A.JPG")
    Image.open(CAT).save("b.gif")
    scaffoldc("plain", "in", "A.JPG", "b.gif", "-o", "out/")
    assert names(here / "out") == ["A-2.JPG", "a.jpg", "b-2.png", "b.png"]


def test_frames_together_in_natural_order(scaffoldc, here):
    shutil.move("in/a.jpg", "in/f10.jpg")
    shutil.move("in/b.png", "in/f9.png")
    record = json.loads(scaffoldc("scaffold_sequence", "in", "--together", "-o", "seq.png", "--json").out)
    frames = [(frame["output"], frame["size"], frame["anchors"][0]["label"]) for frame in record["frames"]]
    assert frames == [("seq-1.png", [600, 400], "(1,1,1)"), ("seq-2.png", [451, 300], "(2,1,1)")]


def test_a_damaged_frame_is_named(scaffoldc, here):
    (here / "in/c.jpg").write_bytes(CAT.read_bytes()[:5000])
    failed = scaffoldc("scaffold_sequence", "in", "--together", "-o", "out/", status=2)
    assert "c.jpg: the picture is damaged" in failed.err and not failed.out


def test_a_space_gives_each_variant_and_a_contact_sheet(scaffoldc, here):
    lines = scaffoldc("ablations/color", "photo.jpg", "-o", "out", "--json").out.splitlines()
    assert [json.loads(line)["variant"]["dots.color"] for line in lines] == [
        "white",
        "black",
        "complementary",
        "binary",
    ]
    assert names(here / "out")[0] == "photo.1_white.jpg" and len(names(here / "out")) == 5
    assert Image.open("out/photo.sheet.jpg").width > 600


def test_marks_from_a_file_and_the_overlay_alone(scaffoldc, here):
    (here / "m.json").write_text('[{"box": [170, 15, 410, 300], "id": 7}]')
    scaffoldc("set_of_mark", "photo.jpg", "--marks", "m.json", "-o", "m.svg", "--no-photo")
    assert 'aria-label="1"' in (here / "m.svg").read_text() and "<image" not in (here / "m.svg").read_text()
    (match,) = json.loads(
        scaffoldc("locate", "set_of_mark", "photo.jpg", "[[1]]", "--marks", "m.json", "--json").out
    )["matches"]
    assert (match["id"], match["region"]) == (7, [170, 15, 410, 300])


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("scafold photo.jpg", "did you mean `scaffold`?"),
        ("photo.jpg scaffold", "the spec comes first"),
        ("scaffold missing.jpg", "missing.jpg: No such file"),
        ("scaffold photo.jpg -o a.gif", "the formats are"),
        ("scaffold in -o a.png", "there are 2 inputs"),
        ("scaffold photo.jpg --set dots.rows", "KEY=VALUE"),
        ("scaffold photo.jpg --set dots.rows=0", "from 1 to 100"),
        ("scaffold photo.jpg --set dots.rows=1..99 --set dots.cols=1..99", "9,801 variants"),
        ("scaffold photo.jpg --marks photo.jpg", "not UTF-8"),
        ("scaffold photo.jpg --no-photo", "needs SVG or PDF"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(scaffoldc, here, words, expected):
    printed = scaffoldc(*words.split(), status=2)
    assert expected in printed.err and not printed.out
    assert names(here) == ["in", "photo.jpg"]


def test_a_kill_leaves_no_half_written_picture(here):
    for number in range(400):
        (here / "in" / f"{number}.png").hardlink_to(here / "in" / "b.png")
    process = subprocess.Popen(
        [sys.executable, "-m", "scaffoldlang", "scaffold", here / "in", "-o", here / "out"],
        cwd=ROOT,
        stdout=subprocess.PIPE,
    )
    while process.poll() is None and len(list(here.glob("out/*.png"))) < 5:
        time.sleep(0.005)
    process.kill()
    process.communicate(timeout=30)  # returns once the workers, which share the pipe, are gone too
    written = list(here.glob("out/*.png"))
    assert 5 <= len(written) < 400
    assert all(Image.open(path).load() for path in written)


def test_check_show_and_list(scaffoldc, here):
    (here / "bad.scaf").write_text("dots { colour: red }")
    printed = scaffoldc("check", "bad.scaf", "ablations/matrix_size", status=2)
    assert "bad.scaf:1:8: error" in printed.err and "ok, 25 variants" in printed.err
    shown = scaffoldc("show", "scaffold_cot", "--set", "dots.rows=2").out
    assert "rows: 2" in shown and "cot: after" in shown and "extends" not in shown
    assert "mark_grid" in scaffoldc("list").out


def test_fmt_rewrites_in_place_and_spares_a_broken_file(scaffoldc, here):
    (here / "a.scaf").write_text("dots{rows:3} // three")
    (here / "b.scaf").write_text("dots{rows:")
    scaffoldc("fmt", "--check", "a.scaf", status=1)
    scaffoldc("fmt", "b.scaf", "a.scaf", status=2)
    assert [(here / name).read_text() for name in ("a.scaf", "b.scaf")] == [
        "dots { rows: 3 } // three\n",
        "dots{rows:",
    ]


def test_rendering_imports_nothing_heavy(here):
    code = (
        "import sys; from scaffoldlang.cli.main import main; main(sys.argv[1:]);"
        "assert not {'torch', 'openai', 'cairosvg', 'fontTools', 'asyncio'} & sys.modules.keys()"
    )
    words = ["scaffold", COFFEE, "-o", here / "a.png"]
    done = subprocess.run([sys.executable, "-c", code, *words], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
