"""Points in saved replies, which come with no picture and so are in pixels of the source image."""

import re

_NUMBER = re.compile(r"-?\d{1,9}(?:\.\d{1,20})?")
_GROUP = re.compile(r"[(\[]([^()\[\]]*)[)\]]")


def read_coordinates(reply: str) -> list[list[float]]:
    """Each bracketed group of numbers. Where the reply has double brackets, only what follows them counts."""
    text = reply[max(0, reply.rfind("[[")) :]
    groups = (_NUMBER.findall(group) for group in _GROUP.findall(text) or [text])
    return [[float(number) for number in group] for group in groups if group]
