"""The activation swap against known answers."""

import numpy as np
import pytest

from tests.probes.helpers import FAMILIES

# isort: split
import torch

from scaffoldlang.probes import heads, swap
from scaffoldlang.probes.patching import moves, patched, trials
from scaffoldlang.probes.result import ProbeResult

pytestmark = pytest.mark.model
EVERY_TOKEN = [[token] for token in range(3, 250, 8)]


def views(context):
    trial = next(trials(context, ProbeResult(range(0))))
    return trial, *(
        context.relabelled(side.sample, side.labels, "What?") for side in (trial.source, trial.host)
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_patching_with_itself_and_with_everything(context, family):
    context = context(family)
    tracer, (trial, source, host) = context.tracer, views(context)

    def scores(view, tree=None):
        return tracer.log_probs(view.prompt, EVERY_TOKEN, tree)

    own = moves(host, host, trial.host.things, trial.host.things, pad=1)
    assert len(own[0]) > 2
    torch.testing.assert_close(
        scores(host, patched(tracer, host, host, *own)), scores(host), atol=2e-3, rtol=0
    )
    whole = patched(tracer, source, host, source.picture_tokens, host.picture_tokens)
    torch.testing.assert_close(scores(host, whole), scores(source), atol=2e-3, rtol=0)
    assert tracer.generate([host.prompt], whole) == tracer.generate([source.prompt])
    for other in (scores(source), scores(host, trial.patch(context, host))):
        assert (other - scores(host)).abs().max() > 0.02


@pytest.mark.parametrize("spec", ["grounding_rows", "grounding_grid"])
def test_a_swap_crosses_two_objects_and_spares_labels_and_the_rest(context, spec):
    context = context(spec=spec, n=6)
    context.backend.checkpoint.image_settings["size"] = {"shortest_edge": 3136, "longest_edge": 200_000}
    for trial in trials(context, ProbeResult(range(0))):
        source, host = (context.relabelled(side.sample, side.labels) for side in (trial.source, trial.host))
        assert host.grid.tokens.shape == (12, 11)
        taken, given = moves(source, host, trial.source.things, trial.host.things[::-1], pad=1)
        for view, side, tokens in ((source, trial.source, taken), (host, trial.host, given)):
            assert tuple(view.labels[view.homes[thing]] for thing in side.things) == trial.labels
            assert not {*tokens} & {*view.grid.tokens[view.label_patches(view.grid)]}
            assert [at for at, box in enumerate(view.boxes) if view.tokens_of(box)[0] in tokens] == sorted(
                side.things
            )
        assert 2 < len(given) <= 18
        for which in (0, 1):
            (token,) = source.tokens_of(source.boxes[trial.source.things[which]])
            (place,) = host.tokens_of(host.boxes[trial.host.things[1 - which]])
            assert taken[given == place] == [token]
        for _, trait in trial.queries:
            assert len({side.trait(at, trait) for side in (trial.host, trial.source) for at in (0, 1)}) == 4


@pytest.mark.parametrize("follows", ["binding", "position"])
def test_swap_tells_the_two_kinds_of_model_apart(context, monkeypatch, follows):
    """The replies come from a reader that knows which of the source's tokens now stand where."""
    context, seen, swaps = context(n=3), {}, {}
    relabelled = context.relabelled

    def remember(sample, labels, question=""):
        view = relabelled(sample, labels, question)
        seen[view.prompt] = view, question
        return view

    def note(tracer, source, host, taken, given):
        tree = patched(tracer, source, host, taken, given)
        swaps[tree] = source, dict(zip(given, taken, strict=True))
        return tree

    def things(view):
        for thing, box, home in zip(view.sample.things, view.boxes, view.homes, strict=True):
            yield view.tokens_of(box)[0], (thing.name, view.labels[home])

    def read(prompt, tree):
        (host, question), (source, moved) = seen[prompt], swaps.get(tree, (None, {}))
        for token, (name, label) in things(host):
            if token in moved:
                name, bound = dict(things(source))[moved[token]]
                label = bound if follows == "binding" else label
            if f'"{label}"' in question:
                return name.title()
        return "None."

    monkeypatch.setattr(context, "relabelled", remember)
    monkeypatch.setattr("scaffoldlang.probes.patching.patched", note)
    monkeypatch.setattr(
        context.tracer,
        "generate",
        lambda asked, tree, _: [context.tracer.encode(read(p, tree)) for p in asked],
    )
    summary = swap.measure(context).summary
    assert summary["before"]["original"].value == summary["after_if_right_before"][follows].value == 1
    assert summary["disjoint_after_if_none_before"]["binding"].value == (follows == "binding")


def test_a_reply_that_names_both_counts_for_neither():
    assert swap.outcome("Red or blue.", {"binding": "red", "position": "blue"}) == "other"
    assert swap.outcome("It is coloured blue.", {"binding": "red", "position": "blue"}) == "position"


def test_the_last_layers_logit_difference_is_the_models(context):
    context = context()
    tracer, (_, _, host) = context.tracer, views(context)
    places = host.picture_tokens, np.setdiff1d(range(len(host.prompt.ids) + 1), host.picture_tokens)[:-1]
    differences, looks = heads.watch(tracer, host.prompt, tracer.tree, ("1", "2"), places)
    gaps = [
        np.diff(tracer.log_probs(host.prompt, [tracer.encode(f"{s}2"), tracer.encode(f"{s}1")]))[0]
        for s in ("", " ")
    ]
    assert min(abs(differences[-1] - gap) for gap in gaps) < 2e-3
    assert looks.shape == (2, 3, 4)
    assert 0 < looks.min() <= looks.sum(0).max() < 1.001


def test_signal_to_noise_finds_a_planted_head():
    scenes = np.random.default_rng(0).uniform(0, 0.1, (10, 4, 2, 3, 2))
    scenes[:, :, 0, 1, 0] += 0.3
    ratios, gaps = heads.signal_to_noise(list(scenes)), scenes[:, :, 0] - scenes[:, :, 1]
    np.testing.assert_allclose(ratios.value, gaps.mean((0, 1)) / gaps.std((0, 1)) * scenes.mean((0, 1, 2)))
    assert ratios.low[1, 0] > 10 * np.delete(ratios.high, 2).max()
