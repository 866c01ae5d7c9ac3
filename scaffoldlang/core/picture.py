"""Pictures: any file, stream, Pillow image or array becomes upright 8-bit sRGB pixels with no metadata."""

import base64
import hashlib
import io
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from scaffoldlang.core import pdf, video
from scaffoldlang.core.codec import MAX_SIDE, encode, encode_screen, is_screen
from scaffoldlang.core.errors import InputError, PictureError
from scaffoldlang.core.geometry import Box, Size
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.shapes import Rgb
from scaffoldlang.core.sources import MAX_PARTS, Fragment, contents, is_name, split_name

Name = TypeVar("Name", bound=str | os.PathLike[str])

MAX_PIXELS = 120_000_000
WireFormat = Literal["auto", "jpeg", "png"]
"""How a picture is sent to a model. `auto` is PNG for a screen, and JPEG for a photo."""
_WIRE_QUALITY = 95
_LARGE = 4_000_000
"""The pixels in one of Pillow's 16 MB blocks of memory."""

# Raster formats only: Pillow would hand an EPS file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "jpg jpeg jpe jfif mpo png gif bmp ppm pgm webp tif tiff avif jp2 heic heif".split()  # noqa: SIM905
)
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PNG_METADATA = (b"eXIf", b"Raw profile type exif", b"XML:com.adobe.xmp")
"""The chunks that may give an orientation."""


class Picture:
    """An RGB image that nobody changes any more, so its digest and encodings are computed once."""

    _placed: "tuple[object, Picture] | None" = None

    def __init__(self, image: Image.Image) -> None:
        self._image = image

    @property
    def image(self) -> Image.Image:
        return self._image

    @property
    def size(self) -> Size:
        return self.image.size

    @lazy
    def digest(self) -> str:
        """SHA-256 of the size and the pixels, in hex."""
        digest = hashlib.sha256(b"%dx%d" % self.size)
        digest.update(self.image.tobytes())
        return digest.hexdigest()

    def placed(self, window: Box, view: Box, size: Size, background: Rgb) -> "Picture":
        """A canvas of `size` on which `window` of this picture fills `view`.

        The last one is kept, since the variants of a space mostly ask for the same.
        """
        if window == view == (0, 0, *size) and size == self.size:
            return self
        key, last = (window, view, size, background), self._placed
        if last and last[0] == key:
            return last[1]
        inner = round(view.width), round(view.height)
        image = self.image.resize(inner, Image.Resampling.BICUBIC, window, reducing_gap=2)
        if inner != size:
            canvas = Image.new("RGB", size, background)
            canvas.paste(image, view.pixels())
            image = canvas
        self._placed = key, (picture := Picture(image))
        return picture

    @lazy
    def _is_screen(self) -> bool:
        return is_screen(self.image)

    def wire_format(self, image_format: WireFormat = "auto") -> Literal["jpeg", "png"]:
        """The format that `image_format` comes to for this picture."""
        if image_format == "auto":
            return "png" if self._is_screen or max(self.size) > MAX_SIDE["jpeg"] else "jpeg"
        if image_format not in ("jpeg", "png"):
            raise InputError(f"`image_format` is auto, jpeg or png, not {image_format!r}")
        return image_format

    def encoded(self, image_format: WireFormat = "jpeg") -> bytes:
        """A file that is good enough to stand for the pixels."""
        chosen = self.wire_format(image_format)
        if chosen == "png" and self._is_screen:
            return encode_screen(self.image)
        return encode(self.image, chosen, quality=_WIRE_QUALITY)

    @lazy
    def _urls(self) -> dict[str, str]:
        return {}

    def data_url(self, image_format: WireFormat = "jpeg") -> str:
        if (chosen := self.wire_format(image_format)) not in self._urls:
            data = base64.b64encode(self.encoded(chosen)).decode()
            self._urls[chosen] = f"data:image/{chosen};base64,{data}"
        return self._urls[chosen]


ImageSource = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | NDArray[Any] | Picture
"""A string is a path or a data URL. A path may end in a fragment, as `report.pdf#page=3` does."""


def read_picture(source: ImageSource) -> Picture:
    """Decodes `source` whole. Of an animation or a multi-page file, the first frame is the default."""
    if isinstance(source, Picture):
        return source
    with _naming(source):
        if isinstance(source, Image.Image):
            return Picture(_normalise(source, borrowed=True))
        stored = _stored(source)
        if stored is None:
            return Picture(_normalise(_from_array(source)))
        with _file(stored) as file:
            return Picture(_normalise(_open_part(file, _fragment(stored))))


def read_pictures(images: ImageSource | Sequence[ImageSource]) -> list[Picture]:
    """One source or several. A name such as `report.pdf#page=2-5` gives a picture for each part."""
    several = isinstance(images, Sequence) and not isinstance(images, str | bytes | bytearray | memoryview)
    sources: Any = images if several else [images]
    return [read_picture(part) for each in sources for part in (parts_of(each) if is_name(each) else [each])]


def parts_of(name: Name) -> list[Name | Path]:
    """A name for each picture that `name` stands for: itself, unless it asks for several pages or frames."""
    if "#" not in str(Path(name)):
        return [name]
    with _naming(name):
        path, fragment = split_name(name)[0], _fragment(name)
        if not fragment.several:
            return [name]
        with path.open("rb") as file:
            if fragment.pages:
                (first, last), count = fragment.pages, _count_pages(file)
                pdf.check_page(last or first, count)
                pages, dpi = range(first, (last or count) + 1), f"&dpi={fragment.dpi}" * bool(fragment.dpi)
                _check_count(len(pages))
                return [Path(f"{path}#page={page}{dpi}") for page in pages]
            assert fragment.frames
            _check_count(fragment.frames)
            return [Path(f"{path}#t={time}") for time in video.spread(file, fragment.frames)]


def name_of(source: ImageSource) -> str:
    """What an error calls `source`."""
    return os.fspath(cast("str", source)) if is_name(source) else "the image"


def file_bytes(source: ImageSource) -> bytes:
    """A file that reads as `source` does: its own, or a PNG file of a page, a frame or loose pixels."""
    with _naming(source):
        if (stored := _stored(source)) is not None and _fragment(stored) == Fragment():
            with _file(stored) as file:
                if not (pdf.is_pdf(file) or video.is_video(file)):
                    return file.read()
    return read_picture(source).encoded("png")


class Unread(Picture):
    """A JPEG or PNG file is decoded only when its pixels are asked for, so damage may show that late.

    Layout needs just the size, which the header gives. Any other source is read at once.
    """

    def __init__(self, source: ImageSource) -> None:
        size = None
        with _naming(source):
            stored = _stored(source)  # a stream may be closed before its pixels are asked for
            self._whole = None if stored is None or _fragment(stored) != Fragment() else stored
            if self._whole is not None:
                with _file(self._whole) as file:
                    size = _size_in_header(file)
        self._source = source if stored is None else stored
        self._size = size or self._read.size

    @lazy
    def _read(self) -> Picture:
        return read_picture(self._source)

    @property
    def image(self) -> Image.Image:
        return self._read.image

    @property
    def size(self) -> Size:
        return self._size

    @property
    def digested(self) -> bool:
        """`digest` has been asked for, as a random layout does."""
        return "digest" in vars(self)

    @lazy
    def content(self) -> str:
        """Tells pictures apart without decoding them: a digest of the file, if there is one."""
        if self._whole is None:
            return self._read.digest
        with _naming(self._whole), _file(self._whole) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]


_Stored = str | os.PathLike[str] | bytes


def _stored(source: ImageSource) -> _Stored | None:
    """The name or the bytes of a file. None for a source that holds pixels."""
    return cast("_Stored", source) if is_name(source) else contents(source)


def _file(source: _Stored) -> io.BytesIO | io.BufferedReader:
    return io.BytesIO(source) if isinstance(source, bytes) else split_name(source)[0].open("rb")


def _fragment(source: _Stored) -> Fragment:
    text = "" if isinstance(source, bytes) else split_name(source)[1]
    return Fragment.parse(text) if text else Fragment()


@contextmanager
def _naming(source: ImageSource) -> Iterator[None]:
    """Turns whatever goes wrong in reading `source` into a PictureError that names it."""
    try:
        yield
        return
    except UnidentifiedImageError:
        reason = "not a picture in a known format (JPEG, PNG, WebP, GIF, TIFF, BMP, AVIF)"
    except (PictureError, Image.DecompressionBombError) as error:
        reason = str(error) if isinstance(error, PictureError) else _too_large()
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        reason = getattr(error, "strerror", None) or f"the picture is damaged ({error})"
    raise PictureError(f"{name_of(source)}: {reason}")


def _too_large() -> str:
    return f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"


def _check_count(pictures: int) -> None:
    if pictures > MAX_PARTS:
        raise PictureError(f"{pictures:,} pictures are more than the limit of {MAX_PARTS:,} for one name")


def _open_part(file: IO[bytes], fragment: Fragment) -> Image.Image:
    if fragment.several:
        raise PictureError("this names several pictures where one is wanted; name one page or one time")
    page = fragment.pages[0] if fragment.pages else None
    if fragment.seconds is not None or (video.is_video(file) and fragment == Fragment()):
        return video.frame_at(file, fragment.seconds, MAX_PIXELS)
    if pdf.is_pdf(file):
        return pdf.render(file, page, fragment.dpi, MAX_PIXELS)
    if fragment.dpi or video.is_video(file):
        raise PictureError("not a PDF; a moment of a video is named as in `clip.mp4#t=1.5`")
    image = _open(file)
    if page:
        pdf.check_page(page, getattr(image, "n_frames", 1))
        image.seek(page - 1)
    return image


def _count_pages(file: IO[bytes]) -> int:
    return pdf.count_pages(file) if pdf.is_pdf(file) else getattr(_open(file), "n_frames", 1)


def _open(file: IO[bytes]) -> Image.Image:
    head = file.read(32)
    if not head:
        raise PictureError("the file is empty")
    if head[4:8] == b"ftyp" and head[8:12] in _HEIF_BRANDS and b"avif" not in head:
        try:
            from pillow_heif import register_heif_opener
        except ImportError:
            raise PictureError('HEIC needs the `heic` extra: pip install ".[heic]" in the project') from None
        register_heif_opener()
        return Image.open(file, formats=["HEIF"])
    return Image.open(file, formats=_FORMATS)


def _size_in_header(file: IO[bytes]) -> Size | None:
    """Upright. None where only decoding can tell."""
    if pdf.is_pdf(file) or video.is_video(file):
        return None
    image = _open(file)
    _check_size(image)
    if image.format == "PNG" and "exif" not in image.info:  # its metadata may follow the pixels
        file.seek(0)
        data = file.read()
        return None if any(chunk in data for chunk in _PNG_METADATA) else image.size
    if image.format in ("JPEG", "MPO", "PNG"):
        return (image.height, image.width) if _orientation(image) in (5, 6, 7, 8) else image.size
    return None


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise PictureError(_too_large())
    if not image.width or not image.height:
        raise PictureError("the picture has no pixels")


def _from_array(source: object) -> Image.Image:
    array = np.asarray(source)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "biuf" or not (array.ndim == 2 or array.shape[2:] in ((3,), (4,))):
        given = f"an array of shape {array.shape}" if array.ndim else type(source).__name__
        raise PictureError(
            "expected a path, bytes, a file object, a Pillow image or a height x width x channels array, "
            f"not {given}"
        )
    return Image.fromarray(_eight_bit(array))


def _eight_bit(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.dtype == np.uint8:
        return array
    if not (array.min() >= 0 and array.max() <= 65535):
        raise PictureError("pixel values must run from 0 to 1, 255 or 65535")
    if array.dtype.kind in "bf" and array.max() <= 1:
        white = 1
    else:
        white = 65535 if array.dtype.str[1:] == "u2" or array.max() > 255 else 255
    scaled: NDArray[np.uint8] = (array * np.float32(255 / white) + 0.5).astype(np.uint8)
    return scaled


def _normalise(opened: Image.Image, borrowed: bool = False) -> Image.Image:
    """`borrowed` images are the caller's, who may go on to change them."""
    _check_size(opened)
    _keep_memory_for(opened)
    opened.load()
    image, alpha = opened, None
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_eight_bit(np.asarray(image)))
    elif image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("L", "LA", "La") else "RGBA")
        alpha = image.getchannel("A")
        image = image.convert(image.mode[:-1])
    elif image.mode == "P":
        image = image.convert("RGB")
    if (profile := opened.info.get("icc_profile")) and (transform := _to_srgb(profile, image.mode)):
        image = transform.apply(image)
    if image.mode != "RGB":
        image = image.convert("RGB")
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    if (turn := _UPRIGHT.get(_orientation(opened))) is not None:
        image = image.transpose(turn)
    if image is opened and (borrowed or opened.format not in (None, "JPEG", "PNG")):
        image = image.copy()
    image.info = {}
    return image


def _keep_memory_for(image: Image.Image) -> None:
    """Fresh memory costs a large picture five times as much as copying it, so Pillow is to reuse 128 MB."""
    if image.width * image.height > _LARGE and "PILLOW_BLOCKS_MAX" not in os.environ:
        Image.core.set_blocks_max(8)  # type: ignore[attr-defined]


def _orientation(image: Image.Image) -> int:
    with suppress(SyntaxError, ValueError, TypeError, struct.error):  # viewers ignore broken EXIF too
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> Any:
    """The transform from an embedded colour profile; None if it is sRGB already, or is unusable."""
    from PIL import ImageCms

    try:
        embedded = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if mode == "RGB" and (embedded.profile.profile_description or "").startswith("sRGB"):
            return None
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(embedded, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except (OSError, ImageCms.PyCMSError):
        return None
