"""The first stage of reading: a model's thinking is no part of what it says."""

import re

_NAME = r"(?:think|thinking|thought|reasoning|reflection|scratchpad|seed:think)"
_TAG = re.compile(
    rf"(?P<opens><{_NAME}>|\[THINK\]|\u25c1think\u25b7|<\|begin_of_thought\|>|<\|channel\|>analysis)"
    rf"|</{_NAME}>|\[/THINK\]|\u25c1/think\u25b7|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>",
    re.I,
)


def without_thinking(reply: str) -> str:
    """The reply, less what stands in tags such as `<think>`.

    Thinking that is never closed runs to the end. A closing tag with no opening one ends thinking that
    began with the reply, since many chat templates write the opening tag themselves.
    """
    kept: list[str] = []
    depth = end = 0
    for tag in _TAG.finditer(reply):
        if tag["opens"]:
            kept += [] if depth else [reply[end : tag.start()]]
            depth += 1
        elif depth:
            depth -= 1
        else:
            kept = []
        end = tag.end()
    kept += [] if depth else [reply[end:]]
    return "\n".join(filter(None, map(str.strip, kept)))
