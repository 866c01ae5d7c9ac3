"""Points in saved replies, which come with no picture and so are in pixels of the source image."""

import re

from scaffoldlang.reading.stance import gives_up
from scaffoldlang.reading.statements import Sought, find_statement

_NUMBER = re.compile(r"-?\d{1,9}(?:\.\d{1,20})?")
_GROUP = re.compile(r"[(\[]([^()\[\]]*)[)\]]")


def read_coordinates(reply: str) -> list[list[float]]:
    """Each group of numbers in brackets, or else all the numbers as one group."""
    said = find_statement(reply, Sought())
    text = "" if not said.marked and gives_up(said.text) else f"[{'], ['.join(said.marked or [said.text])}]"
    groups = (_NUMBER.findall(group) for group in _GROUP.findall(text))
    return [[float(number) for number in group] for group in groups if group]
