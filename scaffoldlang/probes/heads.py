"""After a swap, which layers and heads prefer the bound object to the adjacent one? (Figure 5)."""

from collections.abc import Mapping

import numpy as np
import torch

from scaffoldlang.backends.hf.patches import Tokens
from scaffoldlang.backends.hf.prefixes import PrefixTree, shared_length
from scaffoldlang.backends.hf.prompts import TokenizedPrompt
from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.probes.context import ProbeContext
from scaffoldlang.probes.estimates import ANY, Estimates, mean, statistic
from scaffoldlang.probes.panels import Curves, Matrix
from scaffoldlang.probes.patching import prompts, spellings, trials
from scaffoldlang.probes.result import ProbeResult
from scaffoldlang.probes.tracer import Tracer, extended


def watch(
    tracer: Tracer,
    prompt: TokenizedPrompt,
    tree: PrefixTree,
    words: tuple[str, str],
    places: tuple[Tokens, Tokens],
) -> tuple[Array, Array]:
    """At the token that decides between two words: by layer, the first's logit less the second's; and as
    2 x layers x heads, the attention to each of `places`.
    """
    # Spelt as the model would spell them. A full stop parts a word from a longer one that begins like it.
    ways = [[tracer.encode(way) for way in pair] for pair in zip(*map(spellings, words), strict=True)]
    likely = tracer.log_probs(prompt, [way for pair in ways for way in pair], tree).view(-1, 2).logsumexp(1)
    first, second = ((*tokens, *tracer.encode(".")) for tokens in ways[int(likely.argmax())])
    shared = shared_length(first, second)
    whole, differences, looks = extended(prompt, first[:shared]), [], []

    def project(_: int, states: torch.Tensor) -> None:
        ours, theirs = tracer.logits(states[-1], [first[shared], second[shared]]).tolist()
        differences.append(ours - theirs)

    def look(_: int, weights: torch.Tensor) -> None:
        looks.append([weights[:, -1, own.tolist()].float().sum(-1).tolist() for own in places])

    tracer.read(whole, len(whole.ids) - 1, tree=tree, states=project, attention=look)
    return np.array(differences), np.swapaxes(looks, 0, 1)


def signal_to_noise(scenes: list[Array]) -> Estimates:
    """For each head: the mean of bound less adjacent attention over its deviation, times the mean of both.

    Each scene is questions x 2 x layers x heads.
    """

    def formula(totals: Mapping[str, Array]) -> Array:
        gap, square, weight = (totals[key] / totals["n"] for key in ("gap", "square", "weight"))
        return np.asarray(gap / np.sqrt(np.maximum(square - gap**2, 1e-18)) * weight)

    gaps = [scene[:, 0] - scene[:, 1] for scene in scenes]
    sums = [np.sum([g, g**2, s.mean(1), np.ones_like(g)], axis=1) for g, s in zip(gaps, scenes, strict=True)]
    by_head = np.reshape(sums, (len(scenes), 4, -1)).transpose(2, 0, 1)
    cells = [statistic(counts, ("gap", "square", "weight", "n"), formula, ANY) for counts in by_head]
    return Estimates.stack(cells, scenes[0].shape[2:])


def measure(context: ProbeContext) -> ProbeResult:
    finding, differences, looks = ProbeResult(context.layers()), [], []
    for trial in trials(context, finding):
        host, asked = prompts(context, trial, trial.host.labels)
        tree, seen = trial.patch(context, host), []
        places = [host.tokens_of(host.boxes[thing]) for thing in trial.host.things]
        for (which, trait), prompt in zip(trial.queries, asked, strict=True):
            words = trial.source.trait(which, trait), trial.source.trait(1 - which, trait)
            seen.append(watch(context.tracer, prompt, tree, words, (places[1 - which], places[which])))
        differences.append(np.mean([each for each, _ in seen], axis=0))
        looks.append(np.array([each for _, each in seen]))
    late = np.array(differences)[:, finding.layers].mean(1)
    finding.summary["logit_difference"] = {"after": mean(late, ANY)}
    by_layer, ratios = mean(differences, ANY), signal_to_noise(looks)
    layer, head = np.unravel_index(ratios.value.argmax(), ratios.value.shape)
    finding.detail |= {
        "logit_difference": by_layer,
        "signal_to_noise": ratios,
        "top_head": {"layer": layer, "head": head},
    }
    finding.figures[""] = [
        [
            Curves(
                "Bound object less adjacent object",
                "layer",
                "logit difference",
                {"after the swap": by_layer},
                0,
            ),
            Matrix(
                "Weighted signal-to-noise ratio",
                "layer",
                "head",
                ratios.value.T,
                signed=True,
                inches=(3.6, 2.5),
            ),
        ]
    ]
    return finding
