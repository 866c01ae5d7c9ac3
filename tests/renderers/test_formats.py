import io
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import scaffoldlang as sl
from tests.support import changed, flat, photo


@pytest.mark.parametrize("suffix", [".png", ".WEBP", ".tif", ".bmp"])
def test_lossless_formats(tmp_path, suffix):
    out = sl.load("scaffold").compile(photo())
    out.save(tmp_path / f"a{suffix}")
    assert not changed(Image.open(tmp_path / f"a{suffix}"), out.image).any()


def test_jpeg_keeps_a_thin_red_line_red():
    out = sl.parse("rows { color: red, line_width: 1px }").compile(flat(color="green"))
    assert np.allclose(Image.open(io.BytesIO(out.encode("jpeg"))).getpixel((300, 120)), (255, 0, 0), atol=12)


def test_svg_is_self_contained_and_labels_stay_text():
    out = sl.parse('rows { labels: ["<g>&", "\\"/><script>"] }').compile(photo())
    with_photo, without = (
        list(ElementTree.fromstring(out.svg(photo=photo)).iter()) for photo in (True, False)
    )
    links = [value for node in with_photo for key, value in node.attrib.items() if key.endswith("href")]
    assert all(link.startswith(("#", "data:image/")) for link in links)
    assert {node.get("aria-label") for node in without} == {None, "<g>&", '"/><script>'}
    assert len(with_photo) == len(without) + 1


def test_pdf_holds_the_photo_as_a_jpeg_and_each_letter_once():
    out = sl.parse('rows { labels: ["ab", "b a", "aabb"], color: red }').compile(photo())
    try:
        pdf = out.encode("pdf")
    except sl.ScaffoldError:
        pytest.skip("needs the system's cairo")
    assert pdf.startswith(b"%PDF") and pdf.count(out.scene.frames[0].prepared.encoded("jpeg")) == 1
    assert pdf.count(b"/Subtype /Form") in (2, 3)  # a space may need none
    assert b"/Subtype /Image" not in out.encode("pdf", photo=False)
    with pytest.raises(sl.InputError, match="at most 32767 px"):
        sl.load("plain").compile(flat(40_000, 2)).encode("pdf")


def test_crossing_lines_are_tinted_once():
    out = sl.parse("grid { labels: none, color: black, opacity: 0.5 }").compile(flat())
    assert sorted(grey for _, grey in out.image.convert("L").getcolors()) == [127, 255]


def test_without_cairo_only_pdf_fails_and_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "cairosvg.surface", None)
    out = sl.load("scaffold").compile(photo())
    assert out.svg().startswith("<svg")
    with pytest.raises(sl.ScaffoldError, match="apt install libcairo2"):
        out.encode("pdf")
