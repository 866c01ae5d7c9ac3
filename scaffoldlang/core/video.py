"""The frames of a video as pictures, through the `video` extra. Times are seconds from its first frame."""

import logging
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from PIL import Image

from scaffoldlang.core.errors import PictureError
from scaffoldlang.core.sources import head_of

# FFmpeg is told the container, or else it would follow a playlist to other files and hosts.
_VIDEOS = {
    "mov": rb"....(ftyp(?!avi[fs]|hei[cxms]|hev[cx]|m[is]f1)|moov|mdat|wide)",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "avi": rb"RIFF....AVI ",
}
_ANIMATIONS = {"gif": rb"GIF8"}
"""These are pictures, unless a time is named."""
_SLACK = 0.0006
"""Times are rounded to the millisecond."""

_log = logging.getLogger(__name__)


def is_video(file: IO[bytes]) -> bool:
    return _container(file, _VIDEOS) is not None


def frame_at(file: IO[bytes], seconds: float | None, max_pixels: int) -> Image.Image:
    """The frame that a player shows at that time: upright, and with square pixels."""
    with _stream(file) as stream:
        coded = stream.codec_context
        stretch = stream.sample_aspect_ratio or 1
        if coded.width * coded.height * max(1, stretch) > max_pixels:
            raise PictureError(f"larger than the limit of {max_pixels // 10**6} megapixels")
        coded.options = {"max_pixels": str(max_pixels)}  # a later frame may be larger than the header says
        if seconds is None:
            _log.warning("took a video's first frame; name others as in `clip.mp4#t=1.5` or `#frames=8`")
        frame = _shown(stream, seconds or 0)
        image: Image.Image = frame.to_image()
        if stretch != 1:
            image = image.resize(
                (max(1, round(image.width * stretch)), image.height), Image.Resampling.BICUBIC
            )
        return image.rotate(frame.rotation, expand=True) if frame.rotation else image


def spread(file: IO[bytes], count: int) -> list[str]:
    """The times of the frames at the middles of `count` equal stretches, or of all if there are no more."""
    with _stream(file) as stream:
        every = (_stamp(stream, packet) for packet in stream.container.demux(stream) if not packet.is_discard)
        stamps = sorted({stamp for stamp in every if stamp is not None})
        if not stamps:
            raise PictureError("the video has no frames")
        times = [float((stamp - stamps[0]) * stream.time_base) for stamp in stamps]
    if len(times) > count:
        length = times[-1] * len(times) / (len(times) - 1)
        middles = (length * (at + 0.5) / count + _SLACK for at in range(count))
        times = [times[bisect_right(times, middle) - 1] for middle in middles]
    return [f"{time:.3f}".rstrip("0").rstrip(".") for time in times]


def _shown(stream: Any, seconds: float) -> Any:
    if (first := next(stream.container.decode(stream), None)) is None:
        raise PictureError("the video has no frames")
    if not seconds:
        return first
    origin, usual = _stamp(stream, first) or 0, 1 / (stream.guessed_rate or 25)
    # A seek goes by the order of decoding, so it may land just after the frame; then one goes further back.
    for start in (seconds, max(0, seconds - 2), 0):
        stream.container.seek(origin + int(start / stream.time_base) if start else 0, stream=stream)
        shown, end = None, None
        for frame in stream.container.decode(stream):
            stamp = _stamp(stream, frame)
            begins = end if stamp is None else (stamp - origin) * stream.time_base
            if begins is None or begins > seconds + _SLACK:
                if shown:
                    return shown
                break
            shown, end = frame, begins + (frame.duration * stream.time_base or usual)
        if end is not None:
            if seconds > end + _SLACK:
                raise PictureError(f"the video ends at {float(end):.6g} s")
            return shown
    raise PictureError("the video has no frame at that time")


def _stamp(stream: Any, timed: Any) -> int | None:
    """When a frame or a packet is shown, in the stream's ticks. AVI stores only when it is decoded."""
    stamp: int | None = timed.dts if stream.container.format.name == "avi" else timed.pts
    return stamp


def _container(file: IO[bytes], known: dict[str, bytes]) -> str | None:
    head = head_of(file)
    return next((name for name, start in known.items() if re.match(start, head, re.DOTALL)), None)


@contextmanager
def _stream(file: IO[bytes]) -> Iterator[Any]:
    if (name := _container(file, _VIDEOS | _ANIMATIONS)) is None:
        raise PictureError("not a video in a known format (MP4, MOV, WebM, MKV, AVI, GIF)")
    try:
        import av
    except ImportError:
        raise PictureError('a video needs the `video` extra: pip install ".[video]" in the project') from None
    try:
        with av.open(file, "r", format=name) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise PictureError("the file holds no video that can be decoded")
            yield container.streams.video[0]
    except av.FFmpegError as error:
        raise PictureError(f"the video is damaged ({error.strerror})") from None
