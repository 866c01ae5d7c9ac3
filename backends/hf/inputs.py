"""A request as the text and the tensors that a model takes."""

import re
from itertools import groupby
from typing import Any

from scaffoldlang.backends.hf.checkpoint import Checkpoint
from scaffoldlang.core.message import Message, Request
from scaffoldlang.core.picture import Picture

_ZERO_WIDTH_SPACE = "\u200b"


class ModelInputs:
    """Puts requests into a checkpoint's chat format. Needs no weights."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._processor = checkpoint, checkpoint.processor
        added = self._processor.tokenizer.added_tokens_decoder.values()
        tokens = {token.content for token in added if token.special}
        tokens.update(map(str, self._processor.all_special_multimodal_tokens))
        # Matches between the first character of a special token and the rest of it.
        starts = groupby(sorted(token for token in tokens if token[1:].strip()), lambda token: token[0])
        ways = (f"(?<={re.escape(c)})(?={'|'.join(re.escape(t[1:]) for t in group)})" for c, group in starts)
        self._special = re.compile("|".join(ways) or "(?!)")
        self._has_system_role = self._renders_system()

    def text(self, request: Request) -> str:
        """The prompt, with one placeholder for each picture."""
        if not self._has_system_role and len(request) > 1 and request[0].role == "system":
            system, first, *rest = request
            request = Request((Message(first.role, (*system.parts, "\n\n", *first.parts)), *rest))
        return self._render(request)

    def tensors(self, request: Request) -> Any:
        """The arguments of `generate` or of a forward pass, as a batch of one, on the CPU."""
        text = self.text(request)
        images = [picture.image for picture in pictures_of(request)]
        return self._processor(
            text=[text],
            images=[images] if images else None,
            images_kwargs=dict(self._checkpoint.image_settings),
            add_special_tokens=self._lacks_start(text),
            return_tensors="pt",
        )

    def token_ids(self, text: str, expansions: list[str]) -> list[int]:
        """The tokens of `text`, with each placeholder expanded to its picture's tokens."""
        (expanded,), _ = self._processor.get_text_with_replacements([text], expansions)
        return list(self._processor.tokenizer.encode(expanded, add_special_tokens=self._lacks_start(text)))

    def _lacks_start(self, text: str) -> bool:
        start = self._processor.tokenizer.bos_token
        return not (start and text.startswith(start))

    def _render(self, request: Request) -> str:
        chat = [{"role": message.role, "content": self._content(message)} for message in request]
        if self._processor.chat_template:
            arguments = {"add_generation_prompt": True, **self._checkpoint.template_arguments}
            return str(self._processor.apply_chat_template(chat, **arguments))
        placeholder = getattr(self._processor, "image_token", "")
        parts: list[Any] = [part for message in chat for part in message["content"]]
        marks = [placeholder for part in parts if part["type"] == "image" and isinstance(placeholder, str)]
        return "".join(marks) + "\n".join(part["text"] for part in parts if part["type"] == "text")

    def _content(self, message: Message) -> list[dict[str, str]]:
        """Typed parts, in which a special token that the user wrote is broken up and so stays text."""
        content: list[dict[str, str]] = []
        for is_text, run in groupby(message.parts or ("",), lambda part: isinstance(part, str)):
            if not is_text:
                content += [{"type": "image"} for _ in run]
                continue
            texts = [str(part) for part in run]
            broken, count = self._special.subn(_ZERO_WIDTH_SPACE, "".join(texts))
            content += [{"type": "text", "text": text} for text in ([broken] if count else texts)]
        return content

    def _renders_system(self) -> bool:
        """Some templates refuse a system message, and some drop it without a word."""
        try:
            return "Answer briefly." in self._render(
                Request((Message("system", ("Answer briefly.",)), Message("user", ("Hello.",))))
            )
        except Exception:  # noqa: BLE001 - a template can raise anything
            return False


def pictures_of(request: Request) -> list[Picture]:
    return [picture for message in request for picture in message.pictures]
