"""Rendering replaces its own outputs and empty files, and nothing else without `--force`."""

# ruff: noqa: F811 (the fixtures are imported)

import io
import os
import shutil
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

from scaffoldlang.core.codec import encode
from scaffoldlang.renderers.formats import FORMATS, RASTER, image_to_bytes
from scaffoldlang.renderers.seal import is_sealed
from tests.cli.test_render import here, scaffoldc  # noqa: F401
from tests.support import CAT


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_other_photos_of_the_same_names_are_kept_and_nothing_is_written(scaffoldc, here):
    Path("day2").mkdir()
    shutil.copy("in/b.png", "day2/b.png")
    before = contents(here)
    error = scaffoldc("scaffold", "in", "-o", "day2", status=2).err
    assert "b.png would be replaced" in error and "--force" in error
    assert contents(here) == before
    scaffoldc("scaffold", "in", "-o", "day2", "--force")
    assert is_sealed(Path("day2/b.png"))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.jpg", ["-o", "a.jpg"]),
        ("photo.scaf.jpg", []),
        ("a-2.scaf.jpg", ["in/a.jpg", "--together", "-o", "a.jpg"]),
        ("out/photo.sheet.jpg", ["--set", "dots.rows=2..3", "-o", "out"]),
        ("out/photo.2_3.jpg", ["--set", "dots.rows=2..3", "-o", "out"]),
    ],
)
def test_every_kind_of_output_is_guarded_and_is_replaced_once_it_is_ours(scaffoldc, name, words):
    Path("out").mkdir()
    shutil.copy(CAT, name)
    scaffoldc("scaffold", "photo.jpg", *words, status=2)
    assert Path(name).read_bytes() == Path(CAT).read_bytes()
    scaffoldc("scaffold", "photo.jpg", *words, "--force")
    scaffoldc("scaffold", "photo.jpg", *words)


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_empty_file_and_an_earlier_output_are_replaced_until_it_is_changed(scaffoldc, suffix):
    path = Path(f"a{suffix}")
    path.touch()
    scaffoldc("scaffold", "photo.jpg", "-o", str(path))
    first = path.read_bytes()
    scaffoldc("grounding_grid", "photo.jpg", "-o", str(path))
    assert path.read_bytes() != first
    for edited in (first + b"\n", first[:99] + bytes([first[99] ^ 1]) + first[100:], first[1:]):
        path.write_bytes(edited)
        scaffoldc("scaffold", "photo.jpg", "-o", str(path), status=2)


@pytest.mark.parametrize("suffix", RASTER)
def test_an_output_that_was_drawn_on_and_saved_again_is_the_users(scaffoldc, suffix):
    scaffoldc("scaffold", "photo.jpg", "-o", f"a{suffix}")
    image = Image.open(io.BytesIO(Path(f"a{suffix}").read_bytes()))
    image.paste("red", (0, 0, 9, 9))
    image.save(f"a{suffix}")
    scaffoldc("scaffold", "photo.jpg", "-o", f"a{suffix}", status=2)


def test_force_does_not_replace_an_input_and_a_link_is_judged_by_its_target(scaffoldc):
    assert "is an input" in scaffoldc("scaffold", "photo.jpg", "-o", "photo.jpg", "--force", status=2).err
    Path("link.jpg").symlink_to("in/a.jpg")
    scaffoldc("scaffold", "photo.jpg", "-o", "link.jpg", status=2)


def test_a_pipe_is_written_to_and_not_read(scaffoldc):
    os.mkfifo("pipe.png")
    got = []
    reader = threading.Thread(target=lambda: got.append(Path("pipe.png").read_bytes()), daemon=True)
    reader.start()
    scaffoldc("scaffold", "photo.jpg", "-o", "pipe.png")
    reader.join(10)
    assert Image.open(io.BytesIO(got[0])).size == (600, 400)


@pytest.mark.parametrize("size", [(1, 1), (33, 17), (64, 64)])
@pytest.mark.parametrize("kind", sorted(set(RASTER.values())))
def test_the_seal_changes_neither_pixels_nor_metadata(kind, size, tmp_path):
    image = Image.open(CAT).resize(size)
    data = image_to_bytes(image, kind)
    Image.open(io.BytesIO(data)).verify()
    marked, bare = (Image.open(io.BytesIO(each)) for each in (data, encode(image, kind)))
    assert (marked.tobytes(), marked.info) == (bare.tobytes(), bare.info)
    (tmp_path / "a").write_bytes(data)
    assert is_sealed(tmp_path / "a")


def test_sealed_vector_files_are_well_formed(scaffoldc):
    import pypdfium2

    for name in ("a.svg", "a.pdf"):
        scaffoldc("scaffold", "photo.jpg", "-o", name)
    assert ElementTree.parse("a.svg").getroot().get("width") == "600"
    assert len(pypdfium2.PdfDocument("a.pdf")) == 1
    assert Path("a.pdf").read_bytes().rstrip().endswith(b"%%EOF")
