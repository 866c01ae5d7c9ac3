"""What is fuzzed, and how its input is damaged."""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

# Characters that change length or alphabet with their case, digits and spaces outside ASCII, control codes.
ODD = "\u017f\u0131\u0130\u212a\xdf\ufb06\xb2\u0663\uff11\xa0\u2028\x85\x0b\x0c\x1c\r\0\x1b\ufeff\U0001f600"
_LOOK_ALIKE = {"s": "\u017f", "i": "\u0131\u0130", "k": "\u212a", "1": "\u0661\xb9", " ": "\xa0\t\u2028"}


class Target(NamedTuple):
    generate: Callable[[Random], tuple[Any, str]]
    """A setting, such as the spec that reads a reply, and a likely text for it."""
    check: Callable[[Any, str], None]
    """Raises unless the text gets a sound result or a clear error."""
    scraps: Sequence[str]
    """Pieces of text that mean something to this parser."""
    longest: int

    def case(self, rng: Random) -> tuple[Any, str]:
        """Half of the texts are left as generated."""
        setting, text = self.generate(rng)
        for _ in range(rng.choice([0, 0, 0, 1, 2, 4])):
            text = self._damaged(rng, text)
        return setting, text

    def _damaged(self, rng: Random, text: str) -> str:
        start = rng.randint(0, len(text))
        end = start + rng.choice([0, 0, 1, 1, 3, 10, 50])
        part = text[start:end]
        alike = "".join(rng.choice(_LOOK_ALIKE.get(letter, letter)) for letter in part)
        new = rng.choice(["", part * 2, part.swapcase(), alike, rng.choice(ODD), *rng.sample(self.scraps, 4)])
        return text[:start] + new + text[end:]

    def stretched(self, rng: Random, text: str) -> Iterator[str]:
        """The text with one piece repeated: four times as long each time, up to the longest."""
        at = rng.choice([0, len(text), rng.randint(0, len(text)), rng.randint(0, len(text))])
        scraps = "".join(rng.choices(self.scraps, k=rng.choice([1, 1, 2, 3])))
        piece = rng.choice([scraps, text[at : at + rng.choice([1, 2, 5, 40])] or scraps])
        for shrunk in (256, 64, 16, 4, 1):
            yield text[:at] + piece * ((self.longest - len(text)) // shrunk // len(piece)) + text[at:]
