"""Pictures: any file, Pillow image or array becomes upright 8-bit sRGB pixels with no metadata."""

import base64
import hashlib
import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from scaffoldlang.core.codec import encode
from scaffoldlang.core.errors import PictureError
from scaffoldlang.core.geometry import Box, Size
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.shapes import Rgb

MAX_PIXELS = 120_000_000
WireFormat = Literal["jpeg", "png"]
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

    def encoded(self, image_format: WireFormat = "jpeg") -> bytes:
        """A file that is good enough to stand for the pixels."""
        return encode(self.image, image_format, quality=_WIRE_QUALITY)

    @lazy
    def _urls(self) -> dict[str, str]:
        return {}

    def data_url(self, image_format: WireFormat = "jpeg") -> str:
        if image_format not in self._urls:
            data = base64.b64encode(self.encoded(image_format)).decode()
            self._urls[image_format] = f"data:image/{image_format};base64,{data}"
        return self._urls[image_format]


ImageSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any] | Picture


def read_picture(source: ImageSource) -> Picture:
    """Decodes `source` whole. Of an animation or a multi-page file, the first frame is taken."""
    if isinstance(source, Picture):
        return source
    with _naming(source):
        if isinstance(source, str | os.PathLike | bytes):
            with _file(source) as file:
                return Picture(_normalise(_open(file)))
        if isinstance(source, Image.Image):
            return Picture(_normalise(source, borrowed=True))
        return Picture(_normalise(_from_array(source)))


class Unread(Picture):
    """A JPEG or PNG file is decoded only when its pixels are asked for, so damage may show that late.

    Layout needs just the size, which the header gives. Any other source is read at once.
    """

    def __init__(self, source: ImageSource) -> None:
        self._source, size = source, None
        if isinstance(source, str | os.PathLike | bytes):
            with _naming(source), _file(source) as file:
                size = _size_in_header(file)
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
        if not isinstance(self._source, str | os.PathLike | bytes):
            return self._read.digest
        with _naming(self._source), _file(self._source) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def _file(source: str | os.PathLike[str] | bytes) -> io.BytesIO | io.BufferedReader:
    return io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")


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
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the image"
    raise PictureError(f"{name}: {reason}")


def _too_large() -> str:
    return f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"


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
            f"expected a path, bytes, a Pillow image or a height x width x channels array, not {given}"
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
