"""The report: one HTML file that loads nothing, and runs no script but its own."""

import base64
import hashlib
import json
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from scaffoldlang.report.results import Results
from scaffoldlang.report.table import arm_cells, headline, points

_EXCLUDED_SHOWN = 500


def render_page(results: Results, gallery: dict[str, Any]) -> bytes:
    template, style, script = (
        files("scaffoldlang.report").joinpath(f"report.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    comparison, manifest = results.comparison, results.manifest
    names = [arm.name for arm in results.arms]
    data = json.dumps({**gallery, "arms": names, "n": results.arms[0].n}, separators=(",", ":"))
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string(template).render(
        results=results,
        manifest=manifest,
        headline=headline(comparison),
        rows=[(arm_cells(arm), bar) for arm, bar in zip(results.arms, _bars(results), strict=True)],
        metrics={
            name: [points(arm.metrics[name]) for arm in results.arms] for name in results.arms[0].metrics
        },
        settings=json.dumps((manifest.model.identity or {}).get("settings") or {}),
        excluded=list(results.excluded.items())[:_EXCLUDED_SHOWN],
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=Markup(data.replace("<", "\\u003c")),  # so that no text can end its element
    )
    return page.encode(errors="replace")


def _bars(results: Results) -> list[tuple[float, float, float] | None]:
    """Each effect and its interval, from 0 to 100 along an axis with no effect in the middle."""
    reach = max((abs(end) for arm in results.arms for end in arm.interval or ()), default=0) or 1

    def at(effect: float) -> float:
        return round(50 + 46 * effect / reach, 1)

    return [
        (at(arm.interval[0]), at(arm.delta or 0), at(arm.interval[1])) if arm.interval else None
        for arm in results.arms
    ]
