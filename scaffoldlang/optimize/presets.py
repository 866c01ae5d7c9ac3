"""The presets that join every race, where they suit the data, and the variants that descend from each."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from scaffoldlang.evaluation.item import Item


class Preset(NamedTuple):
    name: str
    offspring: Mapping[str, str]
    """Alternatives for some of its keys. The first of each is the preset's own value."""
    suits: Callable[[Item, bool], bool] = lambda _item, _has_regions: True


_BOTH_FIRST = {"prompt.images": "[original, overlay] | [overlay]"}
_OVERLAY_FIRST = {"prompt.images": "[overlay] | [original, overlay]"}
_GUIDE, _COT = {"prompt.guide": "auto | none"}, {"prompt.cot": "none | after"}

PRESETS = (
    Preset("scaffold", _BOTH_FIRST | _GUIDE | _COT),
    Preset("grounding_rows", {"rows.labels": "symbols | letters | numbers"} | _OVERLAY_FIRST | _GUIDE),
    Preset("grounding_grid", {"grid.labels": "symbols | chess | numbers"} | _OVERLAY_FIRST | _GUIDE),
    Preset("viser", {"rows.count": "4 | 3 | 6"} | _OVERLAY_FIRST | _COT),
    Preset("scaffold_pair", _BOTH_FIRST | _COT, lambda item, _: len(item.images) == 2),
    Preset("scaffold_sequence", _GUIDE | _COT, lambda item, _: len(item.images) > 2),
    Preset("set_of_mark", _OVERLAY_FIRST | _GUIDE | _COT, lambda _, has_regions: has_regions),
    Preset("mark_grid", {"answer.extremes": "true | false"}, lambda item, _: item.answer.type == "point"),
    Preset("scaffold_zoom", {"zoom.radius": "2 | 1", "zoom.history": "true | false"}),
    Preset("tiled", {"tiles.at_least": "2 | 3", "tiles.whole": "true | false"}),
    Preset("scan", {"zoom.steps": "4 | 3 | 5", "zoom.overlap": "0.2 | 0.1"}),
)
