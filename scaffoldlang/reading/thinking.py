"""The first stage of reading: a model's thinking is no part of what it says."""

import re

_NAMES = ("think", "thinking", "thought", "reasoning", "reflection", "scratchpad", "seed:think")
_CLOSING = {f"<{name}>": f"</{name}>" for name in _NAMES} | {
    "[think]": "[/think]",
    "\u25c1think\u25b7": "\u25c1/think\u25b7",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}
_TAG = re.compile("|".join(map(re.escape, [*_CLOSING, *_CLOSING.values()])), re.I | re.A)


def without_thinking(reply: str) -> str:
    """The reply, less what stands in tags such as `<think>`.

    Thinking that is never closed runs to the end. A closing tag with no opening one ends thinking that
    began with the reply, since many chat templates write the opening tag themselves.
    """
    kept: list[str] = []
    awaited, end = None, 0
    for found in _TAG.finditer(reply):
        tag = found[0].lower()
        if awaited:
            awaited = None if tag == awaited else awaited
        elif awaited := _CLOSING.get(tag):
            kept.append(reply[end : found.start()])
        else:
            kept = []
        end = found.end()
    kept += [] if awaited else [reply[end:]]
    return "\n".join(filter(None, map(str.strip, kept)))
