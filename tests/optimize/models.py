"""Spaces that write their settings into the prompt, and models that read them there."""

import random
import re
import zlib

from PIL import Image

import scaffoldlang as sl
from scaffoldlang.backends.base import Backend
from scaffoldlang.core.message import Reply, to_openai
from tests.runs.studies import number_in, text_of

GUIDE = 'prompt { guide: "rows={{ grid.rows }} cols={{ grid.cols }}" }\n'
SPACE = sl.parse("grid { rows: 2..4, cols: 2..4 }\n" + GUIDE)


def items(count, each=1, answer="yes"):
    pictures = [Image.new("RGB", (160, 160), (n % 256, 120, n // 256)) for n in range(-(-count // each))]
    return [
        {"id": f"q{n}", "image": pictures[n // each], "question": f"Is item {n} here?", "answer": answer}
        for n in range(count)
    ]


def variant_in(messages):
    """The rows and columns; or else `plain`, `cot`, or for a preset `other` and a digest of its text."""
    text = text_of(messages)
    found = re.search(r"rows=(\d+) cols=(\d+)", text)
    if not found and re.search(r"labell?ed|dots|row by row|step by step(?!.*Is item)", text, re.DOTALL):
        return f"other {zlib.crc32(re.sub(r'item [0-9]+', '', text).encode())}"
    return tuple(map(int, found.groups())) if found else "cot" if "step by step" in text else "plain"


class Model:
    """Is right with the chance that `accuracy(variant)` gives. Raises at the call numbered `dies_at`."""

    def __init__(self, accuracy=lambda variant: 0.9 if variant == (3, 4) else 0.4, dies_at=None):
        self.accuracy, self.dies_at, self.seen = accuracy, dies_at, []

    def __call__(self, messages):
        self.seen.append(asked := (variant_in(messages), number_in(messages)))
        if len(self.seen) == self.dies_at:
            self.dies_at = None
            raise OSError("killed")
        return "[[yes]]" if random.Random(str(asked)).random() < self.accuracy(asked[0]) else "[[no]]"


class Known(Backend):
    """A function with an identity, so that its replies go to the shared cache."""

    samples = False

    def __init__(self, function, name="known"):
        self.function, self.name = function, name

    @property
    def identity(self):
        return {"backend": "test", "model": self.name}

    async def complete(self, request):
        reply = self.function(to_openai(request))
        return Reply(reply) if isinstance(reply, str) else reply
