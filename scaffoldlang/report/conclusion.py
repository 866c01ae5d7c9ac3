"""The one sentence that says what a run found."""

from scaffoldlang.core.wording import points, span
from scaffoldlang.report.table import headline
from scaffoldlang.runs.compare import ArmResult
from scaffoldlang.runs.results import Results


def conclusion(results: Results) -> str:
    """Against the baseline. Of several arms that help or hurt, it names the one that does so most."""
    (baseline, *others), metric = results.arms, headline(results.comparison)
    if not others:
        interval = span(baseline.value_interval)
        return f"{baseline.name} scores {points(baseline.value)} in {metric} (95% interval {interval})."

    def effect(arm: ArmResult) -> str:
        interval = span(arm.interval or (), signed=True)
        return f"{points(arm.delta or 0, signed=True)} points of {metric} (95% interval {interval})"

    helping, hurting = ([arm for arm in others if arm.verdict == verdict] for verdict in ("helps", "hurts"))
    if len(others) == 1:
        finding = (
            "does better than"
            if helping
            else "does worse than"
            if hurting
            else "shows no clear difference from"
        )
        return f"{others[0].name} {finding} {baseline.name}: {effect(others[0])}."
    worse = f"; {len(hurting)} {'does' if len(hurting) == 1 else 'do'} worse" * bool(hurting)
    if not helping:
        return f"None of the {len(others):,} other arms is shown to do better than {baseline.name}{worse}."
    best = max(helping, key=lambda arm: abs(arm.delta or 0))
    also = f", and so {'does' if len(helping) == 2 else 'do'} {len(helping) - 1} more" * (len(helping) > 1)
    return f"{best.name} does better than {baseline.name}, by {effect(best)}{also}{worse}."
