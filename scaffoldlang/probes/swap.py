"""After a swap, does the answer follow an object's old label or its new place? (Section 4.1, Appendix C)."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from scaffoldlang.backends.hf.prefixes import PrefixTree
from scaffoldlang.backends.hf.prompts import TokenizedPrompt
from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.marks.labels import SYMBOLS
from scaffoldlang.probes.context import ProbeContext
from scaffoldlang.probes.estimates import Estimates, means, pooled
from scaffoldlang.probes.panels import BarChart, Matrix
from scaffoldlang.probes.patching import Side, SwapTrial, prompts, spellings, trials
from scaffoldlang.probes.result import ProbeResult
from scaffoldlang.probes.samples import mention
from scaffoldlang.probes.tracer import Tracer

OUTCOMES = ("binding", "position", "original", "other")
_REPLY_TOKENS = 24
_OTHER_SYMBOLS = "+\u00d7%!" + SYMBOLS


def outcome(reply: str, words: dict[str, str]) -> str:
    """The key of the one word that the reply has. A reply that has none of them, or several, is `other`."""
    said = [key for key, word in words.items() if re.search(mention(word), reply)]
    return said[0] if len(said) == 1 else "other"


def _ask(
    tracer: Tracer, trial: SwapTrial, asked: Sequence[TokenizedPrompt], tree: PrefixTree | None = None
) -> list[dict[str, str]]:
    answers = []
    for (which, trait), tokens in zip(
        trial.queries, tracer.generate(asked, tree, _REPLY_TOKENS), strict=True
    ):
        words = {
            "binding": trial.source.trait(which, trait),
            "position": trial.source.trait(1 - which, trait),
            "original": trial.host.trait(which, trait),
            "none": "none",
        }
        reply = tracer.decode(tokens).strip()
        answers.append({"reply": reply, "outcome": outcome(reply, words), **words})
    return answers


def _log_probs(
    tracer: Tracer,
    trial: SwapTrial,
    asked: Sequence[TokenizedPrompt],
    side: Side,
    tree: PrefixTree | None = None,
) -> Array:
    """The label asked about x the label that `side` had the object under; a mean over the traits."""
    found = []
    for (_, trait), prompt in zip(trial.queries, asked, strict=True):
        ways = [
            sorted({tuple(tracer.encode(way)) for way in spellings(side.trait(at, trait))}) for at in (0, 1)
        ]
        scores = tracer.log_probs(prompt, [*ways[0], *ways[1]], tree)
        found.append([float(own.logsumexp(0)) for own in (scores[: len(ways[0])], scores[len(ways[0]) :])])
    return np.asarray(np.reshape(found, (2, -1, 2)).mean(1))


def _disjoint(labels: Sequence[str]) -> list[str]:
    """As many labels, none of them among these."""
    others = dict.fromkeys(symbol * times for times in range(1, len(labels) + 2) for symbol in _OTHER_SYMBOLS)
    return [label for label in others if label not in labels][: len(labels)]


def _run(context: ProbeContext, trial: SwapTrial) -> tuple[dict[str, Any], dict[str, Array]]:
    tracer = context.tracer
    host, asked = prompts(context, trial, trial.host.labels)
    tree = trial.patch(context, host)
    record = {"before": _ask(tracer, trial, asked), "after": _ask(tracer, trial, asked, tree)}
    log_probs = {
        "before": _log_probs(tracer, trial, asked, trial.host),
        "after": _log_probs(tracer, trial, asked, trial.source, tree),
    }
    others = _disjoint(trial.host.labels)
    host, asked = prompts(context, trial, context.random(trial.host.sample).sample(others, len(others)))
    record["disjoint_before"] = _ask(tracer, trial, asked)
    record["disjoint_after"] = _ask(tracer, trial, asked, trial.patch(context, host))
    names = {"host": trial.host.sample.id, "source": trial.source.sample.id, "labels": trial.labels}
    return names | record, log_probs


def _shares(scenes: Sequence[Sequence[dict[str, str]]]) -> dict[str, Estimates]:
    outcomes = [[answer["outcome"].replace("none", "other") for answer in own] for own in scenes]
    return {name: pooled([[each == name for each in own] for own in outcomes]) for name in OUTCOMES}


def _given(records: Sequence[dict[str, Any]], prefix: str, earlier: str) -> dict[str, Estimates]:
    """The answers after the swap to those questions that had the outcome `earlier` before it."""
    pairs = (zip(record[f"{prefix}before"], record[f"{prefix}after"], strict=True) for record in records)
    return _shares([[after for before, after in own if before["outcome"] == earlier] for own in pairs])


def measure(context: ProbeContext) -> ProbeResult:
    finding = ProbeResult(range(context.depth))
    records, tables = zip(*(_run(context, trial) for trial in trials(context, finding)), strict=True)
    summary = finding.summary
    for stage in ("before", "after", "disjoint_after"):
        summary[stage] = _shares([record[stage] for record in records])
    summary["after_if_right_before"] = _given(records, "", "original")
    summary["disjoint_after_if_none_before"] = _given(records, "disjoint_", "none")
    if (right := float(summary["before"]["original"].value)) < 0.9:
        finding.notes.append(
            f"Before the swap the model answers {right:.0%} of the questions rightly. A model that cannot"
            f" find a {context.mark.noun} by its label has little binding to follow."
        )
    if not summary["disjoint_after_if_none_before"]["binding"]:
        finding.notes.append(
            "The model never said none for a label that is absent, so the disjoint-symbol control has no"
            " questions that count by the paper's rule. `disjoint_after` counts them all."
        )
    log_probs = means({stage: [table[stage] for table in tables] for stage in tables[0]}, (-np.inf, 0))
    finding.detail |= {"log_probs": log_probs, "trials": records}
    bars = {
        "The answer follows": {"before": "before", "after": "after"},
        "Host with other labels": {
            "after": "disjoint_after",
            'after, if "none" before': "disjoint_after_if_none_before",
        },
    }
    scale, two = [each.value for each in log_probs.values()], ("first", "second")
    finding.figures[""] = [
        [
            BarChart(
                title,
                "share of answers",
                OUTCOMES,
                {name: Estimates.stack([*summary[key].values()]) for name, key in keys.items()},
            )
            for title, keys in bars.items()
        ],
        [
            Matrix(
                f"Log-probability {stage} the swap",
                f"the {side}'s object under the label",
                "label asked about",
                log_probs[stage].value,
                two,
                two,
                scale,
                inches=(3.4, 2),
            )
            for stage, side in (("before", "host"), ("after", "source"))
        ],
    ]
    return finding
