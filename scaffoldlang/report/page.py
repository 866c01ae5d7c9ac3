"""The report: one HTML file that loads nothing, and runs no script but its own."""

import base64
import hashlib
import json
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from scaffoldlang.core.wording import points
from scaffoldlang.evaluation.statistics import Effect
from scaffoldlang.report.ablation import effect_table, heat_maps
from scaffoldlang.report.conclusion import conclusion
from scaffoldlang.report.search import SearchReport
from scaffoldlang.report.table import FAULTS, arm_cells, column_groups, headline, is_words
from scaffoldlang.report.views import MatrixReport, RunReport
from scaffoldlang.runs.compare import ArmResult

_EXCLUDED_SHOWN = 500


def render_page(results: RunReport, gallery: dict[str, Any]) -> bytes:
    comparison, manifest, ablation = results.comparison, results.manifest, results.ablation
    names, script = [arm.name for arm in results.arms], _read("report.js")
    data = json.dumps({**gallery, "arms": names, "n": results.arms[0].n}, separators=(",", ":"))
    cells = list(map(arm_cells, results.arms))
    return _render(
        "search.html" if isinstance(results, SearchReport) else "report.html",
        results=results,
        manifest=manifest,
        conclusion=conclusion(results),
        headline=headline(comparison),
        rows=list(zip(cells, _bars(results.arms), strict=True)),
        faults=[word for word in (*FAULTS.values(), "missing") if any(row[word] != "0" for row in cells)],
        effects=list(
            zip(effect_table(ablation, "")[1:], _bars(e.effect for e in ablation.estimates), strict=True)
        ),
        heat_maps=heat_maps(ablation, comparison.task.higher_is_better),
        metrics={
            name: [points(arm.metrics[name]) for arm in results.arms] for name in results.arms[0].metrics
        },
        settings=json.dumps((manifest.model.identity or {}).get("settings") or {}),
        excluded=list(results.excluded.items())[:_EXCLUDED_SHOWN],
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=Markup(data.replace("<", "\\u003c")),  # so that no text can end its element
    )


def render_matrix(results: MatrixReport) -> bytes:
    return _render("matrix.html", results=results)


def _render(template: str, **names: Any) -> bytes:
    environment = Environment(
        loader=FunctionLoader(_read),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"column_groups": column_groups, "is_words": is_words}
    return (
        environment.get_template(template)
        .render(style=Markup(_read("report.css")), **names)
        .encode(errors="replace")
    )


def _read(name: str) -> str:
    return files("scaffoldlang.report").joinpath(name).read_text("utf-8")


def _bars(effects: Iterable[ArmResult | Effect | None]) -> list[tuple[float, ...] | None]:
    """Each effect and its interval, from 0 to 100 along an axis with no effect in the middle."""
    bars = [(e.interval[0], e.delta or 0, e.interval[1]) if e and e.interval else None for e in effects]
    reach = max((abs(end) for bar in bars for end in bar or ()), default=0) or 1
    return [bar and tuple(round(50 + 46 * end / reach, 1) for end in bar) for bar in bars]
