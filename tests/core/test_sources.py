import base64
import io
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from urllib.parse import quote

import av
import numpy as np
import pypdfium2
import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.core import sources
from scaffoldlang.core.cluster import Parcel
from scaffoldlang.core.picture import Unread, parts_of, read_picture, read_pictures
from scaffoldlang.core.sources import file_of, stem_of
from tests.support import COFFEE

DATA = COFFEE.read_bytes()
DIGEST = read_picture(COFFEE).digest
URL = "data:image/jpeg;base64," + base64.b64encode(DATA).decode()
READERS = [read_picture, Unread, lambda source: pickle.loads(pickle.dumps(Parcel.of(source))).read()]


class Trickle(io.RawIOBase):
    """Like a socket: it cannot be rewound, and gives less than is asked for."""

    def __init__(self, data):
        self.rest = io.BytesIO(data)

    def read(self, size=-1):
        return self.rest.read(1000)


@pytest.mark.parametrize("read", READERS)
def test_streams_and_data_urls_give_the_files_pixels(read):
    written = io.BytesIO()
    written.write(DATA)
    urls = [URL, "DATA:image/png;name=a;BASE64," + quote(URL.partition(",")[2]), "data:," + quote(DATA)]
    with COFFEE.open("rb") as file:
        pictures = [read(each) for each in [file, written, Trickle(DATA), bytearray(DATA), *urls]]
    assert {picture.digest for picture in pictures} == {DIGEST}
    assert written.tell() == len(DATA)


@pytest.mark.parametrize("stream", [io.BytesIO, Trickle])
def test_a_stream_serves_again_and_from_many_threads(stream):
    source = stream(DATA)
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda read: read(source).digest, READERS * 4)) == {DIGEST}
    assert Unread(source).content == Unread(URL).content == Unread(COFFEE).content
    assert sl.load("scaffold").compile([source, URL]).images[1].size == read_picture(COFFEE).size


def test_a_buffer_that_is_written_again_is_read_again():
    buffer = io.BytesIO(DATA)
    read_picture(buffer)
    buffer.truncate(0)
    Image.new("RGB", (3, 2)).save(buffer, "png")
    assert read_picture(buffer).size == (3, 2)


@pytest.mark.parametrize("read", READERS)
def test_bad_streams_and_urls_are_explained_briefly(read, monkeypatch):
    monkeypatch.setattr(sources, "MAX_STREAM_BYTES", 5000)
    (closed := io.BytesIO(DATA)).close()
    for source, words in [
        (closed, "the file is closed"),
        (io.StringIO("x"), 'open it with "rb"'),
        (io.BytesIO(), "empty"),
        (Trickle(DATA), "larger than the limit of 5,000 bytes"),
        (URL[:9001], "damaged"),
        ("data:text/plain,hello", "not a picture"),
    ]:
        with pytest.raises(sl.PictureError, match=f"^the image: .*{words}") as caught:
            _ = read(source).image
        assert len(str(caught.value)) < 200


def grey(picture):
    return int(np.asarray(picture.image).mean().round())


def document(path, pages=3):
    first, *rest = [Image.new("RGB", (100, 50), (40 * page,) * 3) for page in range(1, pages + 1)]
    first.save(path, save_all=True, append_images=rest)
    return path


def blank_pdf(path, width, height, rotation=0):
    with pypdfium2.PdfDocument.new() as pdf:
        pdf.new_page(width, height).set_rotation(rotation)
        pdf.save(path)
    return path


@pytest.mark.parametrize("read", READERS)
def test_a_page_is_named_as_in_a_browser(tmp_path, read, caplog):
    pdf = document(tmp_path / "a#b.pdf")
    assert (grey(page := read(f"{pdf}#page=3")), page.size) == (120, (200, 100))
    assert read(Path(f"{pdf}#page=2&dpi=36")).size == (50, 25)
    assert grey(read(f"{document(tmp_path / 'fax.tif')}#page=2")) == 80
    assert not caplog.text
    assert grey(read(pdf)) == grey(read(io.BytesIO(pdf.read_bytes()))) == 40
    assert "took page 1 of 3" in caplog.text


def test_pages_are_told_apart_and_can_be_read_from_threads(tmp_path):
    names = [f"{document(tmp_path / 'a.pdf')}#page={page}" for page in (1, 2, 3)]
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda name: Unread(name).content, names * 10))) == 3


def test_a_range_of_pages_is_several_pictures(tmp_path):
    pdf = document(tmp_path / "a.pdf")
    assert list(map(grey, read_pictures([f"{pdf}#page=2-3", f"{pdf}#page=all"]))) == [80, 120, 40, 80, 120]
    parts = parts_of(f"{pdf}#dpi=72&page=2-3")
    assert list(map(stem_of, parts)) == ["a-page2-dpi72", "a-page3-dpi72"]
    assert set(map(file_of, parts)) == {pdf}
    assert parts_of("missing.png") == ["missing.png"]


def test_a_file_whose_own_name_has_a_fragment_comes_first(tmp_path):
    (path := tmp_path / "photo#page=2").write_bytes(DATA)
    assert read_picture(path).digest == DIGEST


def test_a_page_is_upright_on_white_and_a_huge_one_is_drawn_coarsely(tmp_path):
    turned = read_picture(blank_pdf(tmp_path / "a.pdf", 100, 50, 90))
    assert (turned.size, grey(turned)) == ((100, 200), 255)
    poster = blank_pdf(tmp_path / "b.pdf", 14400, 14400)
    assert read_picture(poster).size == pytest.approx((4000, 4000), abs=1)
    with pytest.raises(sl.PictureError, match="limit of 120 megapixels; lower its `dpi`"):
        read_picture(f"{poster}#dpi=300")


def clip(path, codec="libx264", rate=10, start=0):
    """Frame n of 30 has the grey 8 n."""
    with av.open(os.fspath(path), "w") as container:
        stream = container.add_stream(codec, rate, width=64, height=48, gop_size=7, max_b_frames=2)
        for n in range(30):
            frame = av.VideoFrame.from_image(Image.new("RGB", (64, 48), (8 * n,) * 3))
            frame.pts = start + n
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def number(picture):
    return round(grey(picture) / 8)


@pytest.mark.parametrize(
    ("name", "codec", "start"),
    [
        ("a.mp4", "libx264", 0),
        ("a.mov", "libx264", 0),
        ("a.mkv", "libx264", 50),
        ("a.webm", "libvpx-vp9", 0),
        ("a.avi", "libx264", 0),
    ],
)
def test_each_time_gives_the_frame_that_shows_then(tmp_path, name, codec, start):
    path = clip(tmp_path / name, codec, start=start)
    for late in (0, 0.07):
        assert [number(read_picture(f"{path}#t={n / 10 + late:.2f}")) for n in range(30)] == list(range(30))
    assert list(map(number, read_pictures(f"{path}#frames=3"))) == [5, 15, 25]
    with pytest.raises(sl.PictureError, match=r"#t=1:00: the video ends at 3 s"):
        read_picture(f"{path}#t=1:00")


def test_a_short_video_gives_each_frame_once(tmp_path):
    path = clip(tmp_path / "a.mp4", rate=Fraction(30000, 1001))
    assert list(map(number, read_pictures(f"{path}#frames=99"))) == list(range(30))


@pytest.mark.parametrize("read", READERS)
def test_frames_everywhere(tmp_path, read):
    path = clip(tmp_path / "a.mp4")
    assert [number(read(each)) for each in (path, path.read_bytes(), f"{path}#t=0:01.5")] == [0, 0, 15]


def test_an_animation_has_times_too(tmp_path):
    first, *rest = [Image.new("RGB", (9, 9), (level,) * 3) for level in (10, 90, 200)]
    first.save(gif := tmp_path / "a.gif", save_all=True, append_images=rest, duration=500)
    assert [grey(read_picture(f"{gif}#t={time}")) for time in (0.2, 0.5, 1.4)] == [10, 90, 200]


def test_a_phones_video_is_upright_and_wide_pixels_become_square(tmp_path):
    with av.open(os.fspath(path := tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10, width=64, height=48)
        stream.set_display_rotation(-90)  # clockwise, as a phone that is held upright writes
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stored = Image.new("RGB", (64, 48))
        stored.paste("white", (0, 0, 16, 48))
        container.mux([*stream.encode(av.VideoFrame.from_image(stored)), *stream.encode()])
    assert read_picture(path).image.convert("L").point(lambda level: level > 128).getbbox() == (0, 0, 48, 24)


@pytest.mark.parametrize("read", [read_pictures, *READERS])
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.pdf#page=4", "there is no page 4: the last is 3"),
        ("a.pdf#page=0", "`page` is a number from 1"),
        ("a.pdf#page=3-2", "run backwards"),
        ("a.pdf#page=1&zoom=2", "after `#` comes"),
        ("a.pdf#t=1", "not a video"),
        ("a.mp4#page=1", "not a PDF"),
        ("a.mp4#t=-1", "`t` is a time"),
        ("none.pdf#page=1", "No such file"),
        ("cut.pdf#page=1", "the PDF cannot be read"),
        ("cut.mp4#t=1", "damaged|no video"),
        ("list.mp4#t=0", "not a video"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, read, name, words):
    monkeypatch.chdir(tmp_path)
    Path("cut.pdf").write_bytes(document(Path("a.pdf")).read_bytes()[:300])
    Path("cut.mp4").write_bytes(clip(Path("a.mp4")).read_bytes()[:300])
    Path("list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    with pytest.raises(sl.PictureError, match=f"^{name}: .*({words})"):
        read(name)


def test_limits_on_several(tmp_path):
    pdf, video = document(tmp_path / "a.pdf"), clip(tmp_path / "a.mp4")
    with pytest.raises(sl.PictureError, match="several pictures where one is wanted"):
        read_picture(f"{pdf}#page=1-2")
    with pytest.raises(sl.PictureError, match="no page 999999"):
        parts_of(f"{pdf}#page=1-999999")
    with pytest.raises(sl.PictureError, match="more than the limit of 1,000"):
        parts_of(f"{video}#frames=5000")


def test_missing_extras_are_named(tmp_path, monkeypatch):
    files = {"pdf": document(tmp_path / "a.pdf"), "video": clip(tmp_path / "a.mp4")}
    for module in ("pypdfium2", "av"):
        monkeypatch.setitem(sys.modules, module, None)
    for extra, path in files.items():
        with pytest.raises(sl.PictureError, match=f"needs the `{extra}` extra"):
            read_picture(path)
