"""Points in saved replies, which come with no picture and so are in pixels of the source image."""

import re

from scaffoldlang.compiler.said import what_is_said

_NUMBER = re.compile(r"-?\d{1,9}(?:\.\d{1,20})?")
_GROUP = re.compile(r"[(\[]([^()\[\]]*)[)\]]")


def read_coordinates(reply: str) -> list[list[float]]:
    """Each group of numbers in brackets, or else all the numbers as one group."""
    said = what_is_said(reply)
    text = "" if said.declines else f"[{said.text}]"
    groups = (_NUMBER.findall(group) for group in _GROUP.findall(text))
    return [[float(number) for number in group] for group in groups if group]
