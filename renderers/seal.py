"""The seal in each file that we render, by which a later command knows that it may replace the file.

It is a checksum of the file itself, placed near the end where readers of the format skip it. So a file that
was edited or saved again is no longer ours, even if the editor kept the seal. It guards against mishaps only.
"""

import os
import re
import zlib
from pathlib import Path

_NAME = b"scaffoldc:"
_SEAL = re.compile(_NAME + rb"([0-9a-f]{8})")
_LENGTH = len(_NAME) + 8
_REACH = 96
"""The seal starts within so many bytes of the file's end."""
_PNG_CHUNK = b"scAF"
"""By its cases: ancillary, private, and not to be copied into an edited file."""


def sealed(data: bytes, file_format: str) -> bytes:
    """A file that was just encoded, with the seal. Its pixels are the same."""
    before, after = _around_seal(data, file_format)
    seal = b"%s%08x" % (_NAME, zlib.crc32(before, len(after)))
    if file_format == "png":
        after = zlib.crc32(_PNG_CHUNK + seal).to_bytes(4) + after[4:]
    return b"".join((before, seal, after))


def is_sealed(path: Path) -> bool:
    """Whether the file is as `sealed` left it. Little is read of a file that has no seal."""
    try:
        with path.open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - _REACH))
            if not (seal := _SEAL.search(end := file.read())):
                return False
            file.seek(0)
            return zlib.crc32(file.read(start + seal.start()), len(end) - seal.end()) == int(seal[1], 16)
    except OSError:
        return False


def _around_seal(data: bytes, file_format: str) -> tuple[bytes, bytes]:
    """The bytes of the sealed file before the seal and after it."""
    match file_format:
        case "png":  # a chunk before IEND, with room for its own checksum
            return data[:-12] + _LENGTH.to_bytes(4) + _PNG_CHUNK, bytes(4) + data[-12:]
        case "jpeg":  # a comment before the end-of-image marker
            return data[:-2] + b"\xff\xfe" + (_LENGTH + 2).to_bytes(2), data[-2:]
        case "webp":  # a last chunk, which counts in the size of the RIFF container
            size = (len(data) + _LENGTH).to_bytes(4, "little")
            return b"".join((data[:4], size, data[8:], b"SCAF", _LENGTH.to_bytes(4, "little"))), b""
        case "svg":
            at = data.rindex(b"</svg>")
            return data[:at] + b"<!-- ", b" -->\n" + data[at:]
        case "pdf":  # a comment after all objects, so that no offset moves
            at = data.rindex(b"startxref")
            return data[:at] + b"% ", b"\n" + data[at:]
        case _:  # TIFF and BMP are read by offsets, which never lead here
            return data, b""
