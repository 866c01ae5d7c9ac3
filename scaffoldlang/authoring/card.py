"""One variant on one input, as the preview's page needs it."""

import json
import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from scaffoldlang.authoring.review import review
from scaffoldlang.compiler.compiled import Compiled
from scaffoldlang.compiler.spec import Spec
from scaffoldlang.core.codec import encode
from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.geometry import tidy
from scaffoldlang.core.profile import Profile
from scaffoldlang.renderers.raster import overlay

_MAX_EXACT_PIXELS = 2_100_000
"""Up to this, an overlay goes to the browser as BMP (PNG takes 20 times as long); above it, as JPEG."""
_MAX_SIDE = 4096
"""No screen shows more, and a browser needs 200 MB to hold 50 megapixels."""


@dataclass(frozen=True, eq=False)
class Card:
    slot: tuple[int, int]
    """The number of the input, and of the variant."""
    paths: Sequence[Path]
    variant: Spec
    out: Compiled
    profile: Profile
    stale: bool = False
    """It is the last good one: the files now hold an error."""
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def _copy(self) -> Compiled:
        """A Compiled keeps the pixels of its request, which a page of large photos cannot afford."""
        return replace(self.out)

    def to_json(self) -> dict[str, Any]:
        messages = [
            {"role": message.role, "parts": [p if isinstance(p, str) else p.size for p in message.parts]}
            for message in self._copy.request
        ]
        return {
            "id": self.id,
            "slot": self.slot,
            "images": [path.name for path in self.paths],
            "variant": self.variant.variant,
            "stale": self.stale,
            "messages": messages,
            "frames": [frame.to_json() | {"transform": frame.transform} for frame in self.out.scene.frames],
        }

    def picture(self, frame: int) -> tuple[bytes, str]:
        """The overlay as a file, and its media type."""
        frames = self.out.scene.frames
        file_format = "bmp" if max(math.prod(each.size) for each in frames) <= _MAX_EXACT_PIXELS else "jpeg"
        image = overlay(frames[frame])
        if max(image.size) > _MAX_SIDE:
            image = image.reduce(math.ceil(max(image.size) / _MAX_SIDE))
        return encode(image, file_format), f"image/{file_format}"

    def review(self) -> dict[str, Any]:
        found = review(self.variant, self.out, self.profile)
        return {"figures": list(map(str, found.frames)), "warnings": list(map(str, found.findings))}

    def decode(self, reply: str) -> dict[str, Any]:
        """What `reply` comes to, in words and as places in source pixels."""
        try:
            following = self._copy.next(reply)
        except ScaffoldError as error:
            return {"status": "failed", "summary": str(error), "places": [], "answer": None}
        places, answer = self.out.locate(reply), None
        if not following.done:
            crop = following.scene.frames[0]
            status, summary = "ok", f"the next turn zooms in on {tidy(crop.window)}"
            answer = {"frame": crop.index, "numbers": crop.window}
        elif (result := following.result).status == "ok":
            status, summary = "ok", f"answer: {json.dumps(result.answer, ensure_ascii=False)}"
            places, asked = list(result.matches) or places, self.variant.settings.answer
            if asked and asked.type in ("point", "box"):
                answer = {"frame": places[0].frame, "numbers": result.answer}
        else:
            status, summary = result.status, f"{result.status}: {result.detail}"
        return {
            "status": status,
            "summary": summary,
            "places": [p.to_json() for p in places],
            "answer": answer,
        }
