import io
import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

import scaffoldlang as sl
from scaffoldlang.core.picture import Unread, read_picture
from tests.support import pictures

COLOURS = [(210, 30, 30), (30, 170, 50), (30, 60, 210), (240, 210, 30)]


def quarters(colours=COLOURS):
    return Image.fromarray(np.array(colours, np.uint8).reshape(2, 2, -1).repeat(32, 0).repeat(48, 1))


def saved(image, file_format, **options):
    image.save(buffer := io.BytesIO(), file_format, **options)
    return buffer.getvalue()


def assert_shows(source, colours=COLOURS):
    image = read_picture(source).image
    assert (image.mode, image.size, image.info) == ("RGB", (96, 64), {})
    assert np.abs(np.asarray(image, int)[16::32, 24::48].reshape(4, 3) - colours).max() <= 8


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_ends_upright(orientation, file_format):
    stored = quarters()
    stored.getexif()[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(ImageOps.exif_transpose(stored), file_format, exif=exif)
    assert_shows(data)
    assert Unread(data).size == (96, 64)
    assert_shows(Unread(data))
    assert_shows(Image.open(io.BytesIO(data)))


@pytest.mark.parametrize(
    ("mode", "file_format"),
    [("CMYK", "JPEG"), ("P", "GIF"), ("RGB", "BMP"), ("YCbCr", "TIFF"), ("RGBA", "WEBP")],
)
def test_modes_and_formats(mode, file_format):
    assert_shows(saved(quarters().convert(mode, palette=Image.Palette.ADAPTIVE), file_format))


@pytest.mark.parametrize("file_format", ["MPO", "GIF", "TIFF"])
def test_of_several_frames_the_first_is_taken(file_format):
    assert_shows(saved(quarters(), file_format, save_all=True, append_images=[quarters(COLOURS[::-1])]))


def test_transparency_is_laid_on_white():
    expected = [(255, 255, 255), *COLOURS[1:]]
    assert_shows(
        saved(quarters([(0, 0, 0, 0), *((*colour, 255) for colour in COLOURS[1:])]), "PNG"), expected
    )
    assert_shows(saved(quarters(), "PNG", transparency=COLOURS[0]), expected)


def test_sixteen_bits_are_scaled_not_clipped():
    grey = np.asarray(quarters().convert("L"))
    expected = np.repeat(grey[16::32, 24::48].reshape(4, 1), 3, 1)
    assert_shows(saved(Image.fromarray(grey.astype(np.uint16) * 257), "PNG"), expected)


def test_a_colour_profile_is_applied():
    """In this profile the red and blue primaries have changed places."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    assert_shows(saved(quarters([colour[::-1] for colour in COLOURS]), "PNG", icc_profile=profile))
    assert_shows(saved(quarters(), "PNG", icc_profile=b"not a profile"))


def test_heic(monkeypatch):
    pytest.importorskip("pillow_heif").from_pillow(quarters()).save(buffer := io.BytesIO(), quality=95)
    assert_shows(buffer.getvalue())
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(sl.PictureError, match="HEIC needs the `heic` extra"):
        read_picture(buffer.getvalue())


def test_arrays():
    array = np.asarray(quarters())
    for source in (array, array / 255, array.astype(np.int64), array.astype(np.float32)):
        assert_shows(source)
    with pytest.raises(sl.PictureError, match=r"shape \(3, 64, 96\)"):
        read_picture(array.transpose(2, 0, 1))


def test_the_callers_image_is_neither_changed_nor_watched():
    image = quarters()
    out = sl.load("plain").compile(image)
    image.paste("black", (0, 0, 96, 64))
    assert_shows(out.image)
    array = np.array(quarters())
    out = sl.load("plain").compile(array)
    array[:] = 0
    assert_shows(out.image)


def png_claiming(width, height):
    data = saved(quarters(), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a picture"),
        (saved(quarters(), "JPEG")[:-60], "damaged"),
        (png_claiming(12000, 12000), "limit of 120 megapixels"),
        (png_claiming(90000, 90000), "limit of 120 megapixels"),
    ],
    ids=["empty", "html", "eps", "cut", "large", "huge"],
)
def test_a_bad_file_is_refused_by_name(tmp_path, data, expected):
    (tmp_path / "bad.jpg").write_bytes(data)
    for read in (read_picture, lambda path: Unread(path).image):
        with pytest.raises(sl.PictureError, match=f"^[^ ]*bad.jpg: [^:]*{expected}"):
            read(tmp_path / "bad.jpg")


def test_an_unread_png_is_turned_by_metadata_that_is_compressed():
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", '<x tiff:Orientation="6"/>' + " " * 99, zip=True)
    data = saved(quarters(), "PNG", pnginfo=info)
    assert Unread(data).size == read_picture(data).size == (64, 96)


def test_no_output_carries_the_sources_metadata():
    exif = Image.Exif()
    exif.get_ifd(0x8825)[18] = "SECRET-DATUM"
    source = saved(quarters(), "JPEG", exif=exif, comment="SECRET", xmp=b"SECRET")
    out = sl.load("plain").compile(source)
    assert b"SECRET-DATUM" in source
    assert not any(b"SECRET" in out.encode(name) for name in ("jpeg", "png", "webp", "tiff"))
    assert not pictures(out.messages)[0].getexif()
