"""Laying every item out in every arm before the first call, without decoding its pictures."""

import hashlib
import io
import json
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

from scaffoldlang.compiler.prompt import plain_item
from scaffoldlang.core.errors import InputError, LayoutError, PictureError, SpecError
from scaffoldlang.core.geometry import Size
from scaffoldlang.core.picture import MAX_PIXELS, ImageSource, Picture, read_picture
from scaffoldlang.core.profile import Profile
from scaffoldlang.evaluation.item import Item
from scaffoldlang.evaluation.run.arms import Arm
from scaffoldlang.evaluation.run.sampling import picture_key

_LAYOUTS_KEPT = 20_000
_NOTHING = Image.new("RGB", (1, 1))


class Placement(NamedTuple):
    """How one item is put to all arms."""

    input: str = ""
    """A digest of all that the item adds to a request. A record counts only while this stays the same."""
    enlarge: float = 1
    """The most that any arm needs for its labels, and so what every arm gets."""
    problem: str = ""
    """Why the item leaves every arm, if it does."""


class Planner:
    """Items with the same sizes, marks, answer format and field names are laid out once."""

    def __init__(self, arms: Sequence[Arm], seed: int, profile: Profile) -> None:
        self._arms, self._seed, self._profile = arms, seed, profile
        self._layouts: dict[object, tuple[float, str]] = {}
        self._by_content = False
        """Some layout is random, and so differs from picture to picture."""
        self._last: tuple[Sequence[ImageSource], list[_Unread]] = (), []

    def place(self, item: Item) -> Placement:
        """Raises SpecError if a spec contradicts the task or its template fails."""
        try:
            if picture_key(item.images) != picture_key(self._last[0]):
                self._last = item.images, [_Unread(image) for image in item.images]
        except PictureError as error:
            return Placement(problem=str(error))
        pictures = self._last[1]
        contents = tuple(picture.content for picture in pictures)
        sizes = tuple(picture.size for picture in pictures)
        shape = sizes, repr(item.marks), item.answer, len(item.choices or ()), tuple(item.fields)
        if not (layout := self._layouts.get((shape, self._by_content and contents))):
            layout = self._lay_out(item, pictures)
            self._by_content |= any(picture.decoded for picture in pictures)
            if len(self._layouts) >= _LAYOUTS_KEPT:
                self._layouts.clear()
            self._layouts[shape, self._by_content and contents] = layout
        answer = item.answer.model_dump(exclude_unset=True)
        given = contents, item.question, item.choices, item.marks, plain_item(item.fields), answer, layout[0]
        return Placement(_digest(json.dumps(given, default=str).encode()), *layout)

    def _lay_out(self, item: Item, pictures: Sequence[Picture]) -> tuple[float, str]:
        enlarge, settled = 1.0, 0
        while settled < len(self._arms):  # what one arm needs, the others are laid out with again
            for arm in self._arms:
                try:
                    out = arm.start(item, pictures, self._seed, self._profile, enlarge)
                    out.prompt  # noqa: B018 (tries the templates)
                except LayoutError as error:
                    return 1, why_not(arm, error)
                except SpecError as error:
                    raise error.in_variant(f"{arm.name}, for {item.where or item.id}") from None
                except InputError as error:
                    return 1, why_not(arm, error)
                settled = 1 if out.enlarged > enlarge else settled + 1
                enlarge = max(enlarge, out.enlarged)
        return enlarge, ""


def why_not(arm: Arm, error: InputError) -> str:
    """One line on why an item cannot be drawn."""
    if isinstance(error, SpecError):
        first = error.diagnostics[0]
        return f"{arm.name}: {first.message}{f'; {first.hint}' if first.hint else ''}"
    return str(error)


class _Unread(Picture):
    """Stands in for a picture in a layout, which needs its size, and its pixels only as a random seed."""

    def __init__(self, source: ImageSource) -> None:
        super().__init__(_NOTHING)
        self._source, self.decoded = source, False
        data = source
        if isinstance(source, Path):
            try:
                data = source.read_bytes()
            except OSError as error:
                raise PictureError(f"{source}: {error.strerror}") from None
        if isinstance(data, bytes):
            self.content, self._size = _digest(data), _size_in_header(data) or read_picture(source).size
        else:
            picture = read_picture(source)
            self.content = self._digest = picture.digest
            self._size = picture.size

    @property
    def size(self) -> Size:
        return self._size

    @property
    def digest(self) -> str:
        self.decoded = True
        self._digest = self._digest or read_picture(self._source).digest
        return self._digest


def _size_in_header(data: bytes) -> Size | None:
    """Upright. None where `read_picture` has to decide."""
    with suppress(OSError, ValueError, SyntaxError, TypeError, struct.error, Image.DecompressionBombError):
        image = Image.open(io.BytesIO(data), formats=("JPEG", "PNG"))
        if 0 < image.width * image.height <= MAX_PIXELS:
            # Asking a PNG for its EXIF data decodes it, unless the data came before the pixels.
            has_exif = image.format != "PNG" or b"eXIf" in data or b"Orientation" in data
            turned = has_exif and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (image.height, image.width) if turned else image.size
    return None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
