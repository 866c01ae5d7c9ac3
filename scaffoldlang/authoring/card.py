"""What a card of the preview shows: the turns of one variant on one input."""

import json
import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from typing import Any

from scaffoldlang.authoring.review import review
from scaffoldlang.authoring.stamps import StampedFile
from scaffoldlang.authoring.trial import CompileOptions
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.spec import Spec
from scaffoldlang.core.codec import encode
from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.geometry import tidy
from scaffoldlang.core.picture import Picture, read_picture

CARDS_PER_PAGE = 12
MAX_SHOWN_SIDE = 4096
"""No screen shows more, and a browser needs 200 MB to hold 50 megapixels."""


@lru_cache(maxsize=CARDS_PER_PAGE)
def _read_input(files: tuple[StampedFile, ...]) -> list[Picture]:
    return [read_picture(path) for path, _ in files]


@dataclass(frozen=True, eq=False)
class CardTurn:
    """The turn that follows `replies`. It holds no pixels, so the preview can afford to keep thousands."""

    variant: Spec
    options: CompileOptions
    files: tuple[StampedFile, ...]
    replies: tuple[str, ...] = ()
    id: str = field(init=False, default_factory=lambda: secrets.token_hex(8))

    def compile(self) -> Compiled:
        out = self.options.compile(self.variant, _read_input(self.files))
        for reply in self.replies:
            out = out.next(reply)
        return out

    def to_json(self, url_of: Callable[[Picture, int], str]) -> dict[str, Any]:
        """The messages and the frames that they show. `url_of` takes a picture and its number among them."""
        out, numbers = self.compile(), count()

        def described(picture: Picture) -> dict[str, Any]:
            number = next(numbers)
            return {"number": number, "size": picture.size, "url": url_of(picture, number)}

        messages = [
            {
                "role": message.role,
                "parts": [p if isinstance(p, str) else described(p) for p in message.parts],
            }
            for message in out.request
        ]
        frames = [
            frame.to_json() | {"index": frame.index, "transform": frame.transform}
            for frame in out.scene.frames
        ]
        return {"id": self.id, "messages": messages, "frames": frames}

    def picture_file(self, number: int, for_screen: bool = False) -> tuple[bytes, str]:
        """The request's picture of that number, as the file that is sent and its format.

        `for_screen` reduces a picture that is too large to show. Raises IndexError if there is none.
        """
        picture = [each for message in self.compile().request for each in message.pictures][number]
        if for_screen and max(picture.size) > MAX_SHOWN_SIDE:
            return encode(picture.image.reduce(math.ceil(max(picture.size) / MAX_SHOWN_SIDE)), "jpeg"), "jpeg"
        return picture.encoded("auto"), picture.wire_format("auto")

    def review(self) -> dict[str, Any]:
        found = review(self.variant, self.compile(), self.options.profile)
        return {"figures": list(map(str, found.frames)), "warnings": list(map(str, found.findings))}

    def decode(self, reply: str) -> tuple[dict[str, Any], "CardTurn | None"]:
        """What `reply` comes to, in words and as places in source pixels, and the turn that follows it."""
        try:
            out = self.compile()
            following = out.next(reply)
        except ScaffoldError as error:
            return {"status": "failed", "summary": str(error)}, None
        places, answer = out.locate(reply), None
        if not following.done:
            crop = following.scene.frames[0]
            status, summary = "ok", f"the next turn shows {tidy(crop.window)}"
            answer = {"frame": crop.index, "numbers": crop.window}
        elif (result := following.result).status == "ok":
            status, summary = "ok", f"answer: {json.dumps(result.answer, ensure_ascii=False)}"
            places, asked = list(result.matches) or places, self.variant.settings.answer
            if asked and asked.type in ("point", "box") and places:
                answer = {"frame": places[0].frame, "numbers": result.answer}
        else:
            status, summary = result.status, f"{result.status}: {result.detail}"
        named = [place.to_json() for place in places]
        decoded = {"status": status, "summary": summary, "places": named, "answer": answer}
        return decoded, None if following.done else replace(self, replies=(*self.replies, reply))
