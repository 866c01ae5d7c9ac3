"""Where a picture's bytes come from: a stream, a data URL, or a page or a moment of a file.

A part of a file is named as in a browser: `report.pdf#page=3`, `clip.mp4#t=1.5`.
"""

import base64
import io
import os
import re
import threading
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote_to_bytes
from weakref import WeakKeyDictionary

from scaffoldlang.core.errors import PictureError

MAX_STREAM_BYTES = 1_000_000_000
MAX_PARTS = 1000
"""How many pictures one name may stand for."""

_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?(;[^,]{0,200})?,", re.IGNORECASE)
_FRAGMENT = re.compile(r"#((?:page|dpi|t|frames)=[^#/\\]*)$")
_FORMS = {
    "page": (r"\d{1,6}(-\d{1,6})?|all", "a number from 1, a range such as 2-5, or `all`"),
    "dpi": (r"\d{1,4}", "a whole number from 1 to 9999"),
    "t": (r"(\d{1,3}:){0,2}\d{1,7}(\.\d+)?", "a time such as 1.5 or 2:30"),
    "frames": (r"\d{1,6}", "how many frames to take, from 1"),
}


@dataclass
class _StreamState:
    lock: threading.Lock = field(default_factory=threading.Lock)
    data: bytes | None = None
    """What the stream held, if it cannot be rewound."""


_streams: WeakKeyDictionary[Any, _StreamState] = WeakKeyDictionary()


@dataclass(frozen=True)
class Fragment:
    """What follows the `#` in a picture's name."""

    pages: tuple[int, int | None] | None = None
    """The first and the last, from 1. None stands for the file's last."""
    dpi: int | None = None
    seconds: float | None = None
    frames: int | None = None
    """How many frames are to be spread over a video."""

    @classmethod
    def parse(cls, text: str) -> "Fragment":
        pairs = [pair.partition("=")[::2] for pair in text.split("&")]
        if sorted(key for key, _ in pairs) not in (["page"], ["dpi"], ["dpi", "page"], ["t"], ["frames"]):
            raise PictureError("after `#` comes `page=3` or `page=3&dpi=200`, or `t=1.5`, or `frames=8`")
        fragment = cls()
        for key, value in pairs:
            if not re.fullmatch(_FORMS[key][0], value) or (key != "t" and re.match(r"0+\b", value)):
                raise PictureError(f"`{key}` is {_FORMS[key][1]}")
            fragment = fragment._with(key, value)
        return fragment

    def _with(self, key: str, value: str) -> "Fragment":
        if key == "t":
            numbers = reversed(value.split(":"))
            return replace(self, seconds=sum(float(number) * 60**at for at, number in enumerate(numbers)))
        if key != "page":
            return replace(self, dpi=int(value)) if key == "dpi" else replace(self, frames=int(value))
        if value == "all":
            return replace(self, pages=(1, None))
        first, last = int(value.partition("-")[0]), int(value.rpartition("-")[2])
        if last < first:
            raise PictureError(f"the pages {value} run backwards")
        return replace(self, pages=(first, last))

    @property
    def several(self) -> bool:
        return bool(self.frames or (self.pages and self.pages[0] != self.pages[1]))


def split_name(name: str | os.PathLike[str]) -> tuple[Path, str]:
    """The file, and the text of the fragment if there is one. A file that has the whole name comes first."""
    text = os.fspath(name)
    if (found := _FRAGMENT.search(text)) and not os.path.lexists(text):
        return Path(text[: found.start()]), found[1]
    return name if isinstance(name, Path) else Path(name), ""


def file_of(name: str | os.PathLike[str]) -> Path:
    """The file that holds the picture called `name`."""
    return split_name(name)[0]


def stem_of(name: str | os.PathLike[str]) -> str:
    """A stem for files made from a picture: `report.pdf#page=3` gives `report-page3`."""
    file, fragment = split_name(name)
    return "-".join([file.stem, *re.findall(r"[\w.]+", fragment.replace("=", ""))])


def is_data_url(source: object) -> bool:
    return isinstance(source, str) and bool(_DATA_URL.match(source))


def is_name(source: object) -> bool:
    """Whether `source` names a file, or a part of one."""
    return isinstance(source, str | os.PathLike) and not is_data_url(source)


def contents(source: object) -> bytes | None:
    """The file that bytes, a data URL or a stream holds. Any other source gives None."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, str) and (start := _DATA_URL.match(source)):
        data = source[start.end() :]
        decoded = unquote_to_bytes(data) if "%" in data else data.encode()
        return base64.b64decode(decoded) if start[0].lower().endswith(";base64,") else decoded
    return _drain(source) if hasattr(source, "read") else None


def _drain(stream: Any) -> bytes:
    """All that `stream` holds, as often as it is asked for, and from any thread."""
    if isinstance(stream, io.TextIOBase):
        raise PictureError('the file is open as text; open it with "rb"')
    try:
        state = _streams.setdefault(stream, _StreamState())
    except TypeError:  # an object that takes no weak reference cannot be remembered
        state = _StreamState()
    with state.lock:
        if state.data is not None:
            return state.data
        if getattr(stream, "closed", False):
            raise PictureError("the file is closed")
        if not (hasattr(stream, "seekable") and stream.seekable()):
            state.data = _read_to_end(stream)
            return state.data
        position = stream.tell()
        stream.seek(0)
        try:
            return _read_to_end(stream)
        finally:
            stream.seek(position)


def _read_to_end(stream: IO[bytes]) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(1 << 22):
        if not isinstance(chunk, bytes | bytearray):
            raise PictureError(f"its `read` gives a {type(chunk).__name__}, not bytes")
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_STREAM_BYTES:
            raise PictureError(f"larger than the limit of {MAX_STREAM_BYTES:,} bytes")
    return b"".join(chunks)


def head_of(file: IO[bytes]) -> bytes:
    """The first bytes of a file, which tell its format. The file is left at its start."""
    file.seek(0)
    head = file.read(32)
    file.seek(0)
    return head
