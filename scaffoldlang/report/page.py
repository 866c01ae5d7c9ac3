"""The report: one HTML file that loads nothing, and runs no script but its own."""

import base64
import hashlib
import json
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from jinja2 import DictLoader, Environment, StrictUndefined
from markupsafe import Markup

from scaffoldlang.evaluation.run.results import ArmResult
from scaffoldlang.evaluation.statistics import Effect
from scaffoldlang.report.ablation import effect_table, heat_maps
from scaffoldlang.report.results import Results
from scaffoldlang.report.table import arm_cells, headline, points

_EXCLUDED_SHOWN = 500


def render_page(results: Results, gallery: dict[str, Any], template: str | None = None) -> bytes:
    report, style, script = (
        files("scaffoldlang.report").joinpath(f"report.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    comparison, manifest, ablation = results.comparison, results.manifest, results.ablation
    names = [arm.name for arm in results.arms]
    data = json.dumps({**gallery, "arms": names, "n": results.arms[0].n}, separators=(",", ":"))
    environment = Environment(
        loader=DictLoader({"report.html": report}),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.from_string(template or report).render(
        results=results,
        manifest=manifest,
        headline=headline(comparison),
        rows=[(arm_cells(arm), bar) for arm, bar in zip(results.arms, _bars(results.arms), strict=True)],
        effects=list(
            zip(effect_table(ablation, "")[1:], _bars(e.effect for e in ablation.estimates), strict=True)
        ),
        heat_maps=heat_maps(ablation, comparison.task.higher_is_better),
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


def _bars(effects: Iterable[ArmResult | Effect | None]) -> list[tuple[float, ...] | None]:
    """Each effect and its interval, from 0 to 100 along an axis with no effect in the middle."""
    bars = [(e.interval[0], e.delta or 0, e.interval[1]) if e and e.interval else None for e in effects]
    reach = max((abs(end) for bar in bars for end in bar or ()), default=0) or 1
    return [bar and tuple(round(50 + 46 * end / reach, 1) for end in bar) for bar in bars]
