"""`guide: auto`, and what templates see of the marks. Both come from the marks as laid out."""

from collections.abc import Sequence
from typing import Any

from scaffoldlang.compiler.layout import Laid
from scaffoldlang.core.length import Length
from scaffoldlang.marks.base import Drawing

EXTRA_FACTS = ("count", "directions", "guide")
"""What a template sees of a mark besides its keys."""


def write_guide(laid: Sequence[Laid], images: Sequence[str]) -> str:
    if not (laid and laid[0].drawings):
        return ""
    several, both = len(laid) > 1, len(images) == 2
    if "overlay" not in images:
        opening = "No marks are drawn. Imagine them as follows."
    elif both and several:
        opening = f"You see {len(laid)} pictures as they are, and then the same {len(laid)} with marks added."
    elif both:
        opening = "You see one picture twice: first as it is, then with marks added."
    else:
        opening = f"You see {len(laid)} pictures with marks added." if several else ""
    if laid[0].shot.area != laid[0].shot.window:
        opening = f"{opening} The crop shows some of the marks of the whole picture.".strip()
    explained = {
        each.shot.number: " ".join(drawing.mark.explain(drawing).strip() for drawing in each.drawings)
        for each in laid
    }
    if len(set(explained.values())) == 1:
        parts = [opening, next(iter(explained.values()))]
    else:
        parts = [opening, *(f"In picture {t}: {text}" for t, text in explained.items())]
    if any(drawing.labelled and drawing.surface.t for each in laid for drawing in each.drawings):
        numbers = list(explained)
        span = (
            f"from 1 to {numbers[-1]}" if len(numbers) == numbers[-1] > 1 else " or ".join(map(str, numbers))
        )
        parts.append(f"In a label, t stands for the number of its picture, {span}.")
    return " ".join(filter(None, parts))


def mark_facts(laid: Sequence[Laid]) -> dict[str, dict[str, Any]]:
    """Each mark's keys as they came out on the first image, and its labels on all."""
    return {
        drawings[0].mark.kind: _facts(drawings)
        for drawings in zip(*(each.drawings for each in laid), strict=True)
    }


def _facts(drawings: Sequence[Drawing]) -> dict[str, Any]:
    first = drawings[0]
    keys = {key: str(value) if isinstance(value, Length) else value for key, value in first.mark}
    return {
        **keys,
        "count": len(first.tags),
        **first.facts,
        **first.mark.facts(drawings),
        "font_size": first.font,
        "labels": [drawing.label(tag) for drawing in drawings for tag in drawing.labelled],
        "directions": first.mark.directions(first),
        "guide": first.mark.explain(first).strip(),
    }
