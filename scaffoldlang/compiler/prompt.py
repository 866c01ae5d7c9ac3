"""The text of one turn."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from scaffoldlang.compiler.blocks import Prompt
from scaffoldlang.compiler.template import TemplateFault, compile_template

NAMES = ("question", "guide", "instruction", "brackets", "item")
"""What `system` and `user` see besides the marks."""
_STEP_BY_STEP = "Reason step by step before you answer."


class PromptFault(Exception):
    """The template of `kind.key` failed."""

    def __init__(self, kind: str, key: str, fault: TemplateFault) -> None:
        super().__init__(fault.message)
        self.kind, self.key, self.fault = kind, key, fault


class Wording(NamedTuple):
    system: str
    user: str


@dataclass(frozen=True)
class Script:
    """What goes into one turn's text."""

    prompt: Prompt
    question: str
    choices: Sequence[str] | None
    item: Mapping[str, Any]
    facts: Mapping[str, Any]
    guide: str
    """The automatic guide. Empty if there are no marks."""
    instruction: str
    own_instruction: str | None
    """A template that replaces `instruction`."""
    look: str | None = None
    """A template that replaces the whole user message."""
    opening: str = ""
    continues: bool = False
    """The system message was sent in an earlier turn and cannot change."""

    def write(self) -> Wording:
        prompt = self.prompt
        lettered = (
            f"({letter}) {text}"
            for letter, text in zip(string.ascii_uppercase, self.choices or (), strict=False)
        )
        question = "\n".join(filter(None, [self.question, *lettered]))
        names = {**self.facts, "question": question, "item": self.item}
        guide = {"auto": self.guide, "none": ""}.get(prompt.guide)
        names["guide"] = guide = render("prompt", "guide", prompt.guide, names) if guide is None else guide
        instruction = self.instruction
        if self.own_instruction is not None:
            instruction = render("answer", "instruction", self.own_instruction, names)
        names |= {"instruction": instruction, "brackets": self.own_instruction is None or "[[" in instruction}

        system = (
            ""
            if prompt.system == "none" or self.continues
            else render("prompt", "system", prompt.system, names)
        )
        said_in_system = prompt.system != "none" and _reads(prompt.system, "guide")
        if prompt.user == "auto":
            body = [] if said_in_system else [guide]
        else:
            body = [render("prompt", "user", prompt.user, names)]
        if said_in_system and self.continues and guide not in "".join(body):
            body.insert(0, guide)
        # What a template leaves out is not silently lost.
        sent = [
            text
            for text in (prompt.user, "" if self.continues else prompt.system)
            if text not in ("auto", "none", "")
        ]
        shown = "\n".join([system, *body])
        if not any(_reads(text, name) for text in sent for name in ("question", "item")):
            body.append(question.removeprefix(self.question).strip() if self.question in shown else question)
        body = {"before": [_STEP_BY_STEP, *body], "after": [*body, _STEP_BY_STEP], "none": body}[prompt.cot]
        if instruction not in shown:
            body.append(instruction)
        # The usual message is written even so, since a fault in it must show before the first call.
        if self.look is not None:
            body = [render("zoom", "look", self.look, names)]
        return Wording(system, "\n\n".join(filter(None, [self.opening, *body])))


def _reads(text: str, name: str) -> bool:
    return compile_template(text).reads(name)


def render(kind: str, key: str, text: str, names: Mapping[str, Any]) -> str:
    """The template `text` of `kind.key`, filled in. Raises PromptFault."""
    try:
        return compile_template(text).render(names).strip()
    except TemplateFault as fault:
        raise PromptFault(kind, key, fault) from None


def plain_item(item: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that a template may see: plain data, and never the answer."""
    return {key: _plain(value) for key, value in item.items() if str(key).strip().lower() != "answer"}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:  # a NumPy scalar
        return value.item()
    if isinstance(value, bytes) or hasattr(value, "ndim"):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
