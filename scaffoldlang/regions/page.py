"""The visible controls of a Playwright page, as regions. Playwright itself is not imported."""

import inspect
from collections import Counter
from collections.abc import Generator
from typing import Any, Literal

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.geometry import tidy
from scaffoldlang.regions.page_scripts import CONTROLS, THROUGH_FRAME, TO_SCREENSHOT

Steps = Generator[Any, Any, list[dict[str, Any]]]
"""Yields what each call to Playwright returns, and is sent its value. So one body serves both its APIs."""


def page_regions(page: Any, scale: Literal["device", "css"] = "device") -> Any:
    """The controls that can be clicked now, in pixels of `page.screenshot(scale=scale)`.

        out = spec.compile(page.screenshot(), task, marks=page_regions(page))

    Each is a dict with a `box`, a `point` at which a click reaches it and no other control, its `role` and
    `text`, and the element's `id` if it has one. With an async page, await the result.
    """
    if not hasattr(page, "main_frame"):
        raise InputError(f"`page_regions` takes a Playwright page, not a {type(page).__name__}")
    if scale not in ("device", "css"):
        raise InputError(f"`scale` is device or css, as in Playwright's `screenshot`, not {scale!r}")
    steps = _regions(page.main_frame, scale)
    return _awaiting(steps) if inspect.iscoroutinefunction(page.evaluate) else _running(steps)


def _regions(frame: Any, scale: str) -> Steps:
    controls = yield from _controls(frame)
    controls = yield frame.evaluate(TO_SCREENSHOT, [controls, scale == "device"])
    uses = Counter(each["id"] for each in controls)
    return [
        {
            "box": tidy(each["box"]),
            "point": tidy(each["points"][0]),
            "role": each["role"],
            "text": each["text"],
        }
        | ({"id": each["id"]} if each["id"] and uses[each["id"]] == 1 else {})
        for each in controls
    ]


def _controls(frame: Any) -> Steps:
    """In the frame's own CSS pixels. Scripts cannot enter a frame of another origin, but Playwright can."""
    controls: list[dict[str, Any]] = yield frame.evaluate(CONTROLS, frame.parent_frame is not None)
    for child in frame.child_frames:
        if not child.url:  # it has not begun to load, and evaluating would wait until it does
            continue
        try:
            element = yield child.frame_element()
            if (yield element.is_visible()):
                inside = yield from _controls(child)
                controls += yield element.evaluate(THROUGH_FRAME, inside)
            yield element.dispose()
        except Exception as error:
            if not (child.is_detached() or "context was destroyed" in str(error)):  # adverts come and go
                raise
    return controls


def _running(steps: Steps) -> list[dict[str, Any]]:
    value = None
    try:
        while True:
            value = steps.send(value)
    except StopIteration as end:
        return list(end.value)


async def _awaiting(steps: Steps) -> list[dict[str, Any]]:
    try:
        call = next(steps)
        while True:
            try:
                value = await call
            except Exception as error:  # noqa: BLE001 (it is raised again where the call was made)
                call = steps.throw(error)
            else:
                call = steps.send(value)
    except StopIteration as end:
        return list(end.value)
