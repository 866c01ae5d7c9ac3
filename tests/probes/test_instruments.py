"""The instruments against known answers: planted attention and states, and transformers' own outputs."""

import weakref

import numpy as np
import pytest

import scaffoldlang as sl
from tests.probes.helpers import FAMILIES

# isort: split
import torch

from scaffoldlang.backends.hf.inputs import ModelInputs
from scaffoldlang.probes import attention, decay, gap, icg, lens, symbols, traversal
from scaffoldlang.probes.descriptions import describe
from scaffoldlang.probes.estimates import SHARE, by_step, contrast, mean

pytestmark = pytest.mark.model


def plant(context, monkeypatch, **makers):
    """Watchers see what `makers` make of the view and of the real tensor's tokens, from the first read on."""
    views, real_view, real_read = {}, context.views, context.tracer.read

    def remember(sample):
        made = real_view(sample)
        views.update({view.prompt.keys[: view.end]: view for view in made.values()})
        return made

    def read(prompt, start=0, end=None, **watchers):
        view = next(view for keys, view in views.items() if prompt.keys[: len(keys)] == keys)
        ((kind, watcher),) = watchers.items()
        homes = np.full(len(prompt.ids), -1)
        for home, tokens in enumerate(view.partitions):
            homes[tokens] = home
        told = describe(context.tracer, view, prompt.ids[len(view.prompt.ids) :])
        for thing, tokens in told.things.items():
            homes[tokens] = view.homes[thing]
        for home, tokens in told.labels.items():
            homes[tokens] = home
        planted = makers[kind](torch.tensor(homes[:end]), start, view)
        return real_read(prompt, start, end, **{kind: lambda layer, _: watcher(layer, planted)})

    monkeypatch.setattr(context, "views", remember)
    monkeypatch.setattr(context.tracer, "read", read)


def value(finding, measure, condition="scaffold"):
    return pytest.approx(float(finding.summary[measure][condition].value), abs=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_pass_sees_what_transformers_returns(context, family):
    context = context(family)
    tracer, checkpoint = context.tracer, context.backend.checkpoint
    request = context.compile(context.spec, context.samples()[0]).request
    prompt, start, states, weights = tracer.prompt(request), 40, [], []
    (reply,) = tracer.generate([prompt])  # so that the pass continues from a kept prefix
    tracer.read(prompt, start, states=lambda _, x: states.append(x), attention=lambda _, x: weights.append(x))
    assert checkpoint.model.get_decoder().config._attn_implementation == "sdpa"
    checkpoint.model.set_attn_implementation("eager")
    output = checkpoint.model(**ModelInputs(checkpoint).tensors(request), output_attentions=True)
    torch.testing.assert_close(
        torch.stack(weights), torch.cat(output.attentions)[:, :, start:], atol=2e-3, rtol=0
    )
    torch.testing.assert_close(tracer.logits(states[-1]), output.logits[0, start:], atol=5e-3, rtol=0)
    assert float(tracer.log_probs(prompt, [[7], [8, 9]])[0]) == pytest.approx(
        float(output.logits[0, -1].log_softmax(-1)[7]), abs=5e-3
    )
    assert not reply or reply[0] == output.logits[0, -1].argmax()


def test_only_one_layers_attention_is_alive_at_a_time(context):
    context, earlier, alive = context(), [], []

    def note(module, inputs, output):
        if output[1] is not None:
            alive.append(sum(ref() is not None for ref in earlier))
            earlier.append(weakref.ref(output[1].untyped_storage()))

    for layer in context.backend.checkpoint.model.get_decoder().layers:
        layer.self_attn.register_forward_hook(note)
    attention.measure(context)
    traversal.measure(context)
    assert len(alive) >= 12
    assert not any(alive)


def test_a_model_that_returns_no_attention_is_an_error(backend, tmp_path, monkeypatch):
    model = backend()
    monkeypatch.setattr(model.checkpoint.model.get_decoder(), "set_attn_implementation", lambda name: None)
    with pytest.raises(sl.ScaffoldError, match="no attention weights"):
        sl.probe("attention", model=model, out=tmp_path, n=1)
    assert not [*tmp_path.iterdir()]


def test_planted_attention_gives_its_matrix(context, monkeypatch):
    def weights(homes, start, view):
        same = torch.where(homes[:, None] == homes, 0.3, 0.1).tril()
        return torch.stack([same, same / 2]).add(torch.eye(len(homes)))[:, start:]

    context = context(reference=True, objects=20)
    plant(context, monkeypatch, attention=weights)
    finding, expected = attention.measure(context), np.where(np.eye(4), 0.3, 0.1)
    np.testing.assert_allclose(finding.detail["text"]["scaffold"].value, expected, 1e-5)
    expected[np.triu_indices(4, 1)] = np.nan
    np.testing.assert_allclose(finding.detail["image"]["plain"].value, expected, 1e-5)
    assert value(finding, "image_dominance") == 0.75
    assert value(finding, "text_dominance") == 0.75


def test_planted_attention_is_followed_along_the_reply(context, monkeypatch):
    def weights(homes, start, view):
        """Each step gives a half to the partition that its token is about, and a quarter to the others."""
        following = torch.cat([homes[1:], homes[-1:]])
        seen = torch.zeros(len(homes), len(homes))
        for home, tokens in enumerate(view.partitions):
            seen[:, tokens] = torch.where(following == home, 1 / 2, 1 / 12)[:, None] / len(tokens)
        return seen[None, start:]

    context = context(reference=True)
    plant(context, monkeypatch, attention=weights)
    assert value(traversal.measure(context), "share_on_named_objects_partition") == 2 / 3
    assert value(decay.measure(context), "first_window", "plain") == 3 / 4


def test_planted_states_give_their_scores(context, monkeypatch):
    def states(homes, start, view):
        """The cosine is 1 within a partition, and 0.5 across two."""
        return (torch.eye(64)[homes] + torch.eye(64)[10])[start:] * 3

    context = context(reference=True)
    plant(context, monkeypatch, states=states)
    assert value(icg.measure(context), "icg") == 0.5
    finding = gap.measure(context)
    assert value(finding, "objects", "plain") == 1
    assert value(finding, "symbols") == 1


def test_the_lens_reads_a_planted_label(context, monkeypatch):
    context = context()
    unembedding = context.backend.checkpoint.model.get_output_embeddings().weight
    labels = unembedding[context.tracer.encode("&#@$")]
    plant(context, monkeypatch, states=lambda homes, start, view: labels[homes])
    finding = lens.measure(context)
    assert value(finding, "own_label") == 1
    assert finding.detail["maps"]["scaffold"].value.argmax(0)[:, 3].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_attention_between_groups_counts_only_earlier_keys():
    weights, groups = np.random.default_rng(0).random((7, 9)), [[2, 5], [3, 4, 8], [6, 7], []]
    pairs = [[[weights[q - 2, k] for q in own for k in other if k < q] for other in groups] for own in groups]
    tokens = [np.array(group, int) for group in groups]
    expected = [[np.mean(cell) if cell else np.nan for cell in row] for row in pairs]
    np.testing.assert_allclose(attention.between(weights, 2, tokens, tokens), expected, 1e-6)


def test_a_huge_map_has_means_but_no_intervals():
    scenes = np.random.default_rng(0).random((3, 50, 50))
    scenes[0, 0, 0] = np.nan
    found = mean(scenes, SHARE)
    np.testing.assert_allclose(found.value, np.nanmean(scenes, 0))
    assert found.n[0, :2].tolist() == [2, 3] and np.isnan(found.low).all()


def test_symbols_compares_eight_labels_at_most(context):
    finding = symbols.measure(context(spec=sl.parse("grid { rows: 4, cols: 4, labels: letters }"), n=12))
    assert finding.detail["matrix"].shape == (28, 28)
    assert finding.notes[-1].startswith("Only the 8 labels")


def test_icg_is_the_papers_formula():
    states, rows = torch.randn(9, 5, generator=torch.manual_seed(0)), [[0, 1], [2, 3, 4], [5, 6, 7, 8]]
    cosine = torch.cosine_similarity(states[:, None], states, dim=-1).numpy()
    blocks = np.array([[np.mean([cosine[a, b] for a in r for b in s if a != b]) for s in rows] for r in rows])
    expected = blocks.trace() / 3 - (blocks.sum() - blocks.trace()) / 6
    assert icg.score(states, [np.array(row) for row in rows]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("carried", "low", "high"), [(1, 0.9, 1), (0, -0.2, 0.2)])
def test_symbols_finds_the_label_in_its_objects_but_not_the_place(context, monkeypatch, carried, low, high):
    rng = np.random.default_rng(0)
    codes, places = dict(zip("&#@$", rng.normal(size=(4, 200)), strict=True)), rng.normal(size=(4, 200)) * 20

    def states(tracer, view, layers):
        own = np.array([codes[label] for label in view.labels])
        return np.array([own, own * carried]) + places + rng.normal(size=(2, 4, 200)) / 2

    monkeypatch.setattr(symbols, "_states", states)
    same = symbols.measure(context(n=12)).summary["cosine"]["same_pair"]
    assert low < same.value <= high
    assert same.low < same.value < same.high


def test_mentions_are_the_tokens_that_spell_them(context):
    context = context()
    view = context.views(context.samples()[0])["scaffold"]
    first, second = (thing.name for thing in view.sample.things[:2])
    told = describe(
        context.tracer, view, context.tracer.encode(f"\u00e9 #: two {second.upper()}s, x{first}, {second}")
    )
    spelt = {
        at: context.tracer.decode([told.whole.ids[t] for t in tokens]) for at, tokens in told.things.items()
    }
    assert spelt == {1: f"{second.upper()}s"}
    assert [context.tracer.decode([told.whole.ids[tokens[0]]]) for tokens in told.labels.values()] == [
        *"&#@$"
    ]
    assert [tokens[0] >= told.start for tokens in told.labels.values()] == [False, True, False, False]


@pytest.mark.parametrize(
    "changes", [{}, {"rows.gutter": True}, {"prompt.images": ["original", "overlay"]}], ids=str
)
def test_an_objects_tokens_show_it(context, changes):
    context = context(spec=sl.load("grounding_rows").set(changes))
    for view in context.views(context.samples()[0]).values():
        pixels, (rows, cols) = np.array(view.picture.image, int), view.grid.tokens.shape
        coloured = (np.ptp(pixels, axis=2) > 100).reshape(rows, 28, cols, 28).any(axis=(1, 3))
        named = {token for box in view.boxes for token in view.tokens_of(box)}
        assert named <= set(view.grid.tokens[coloured])
        assert changes.get("rows.gutter") or len(named) == coloured.sum() == 5
        assert {view.prompt.keys[token][0] for token in named} == {view.picture.digest}


def test_the_plain_picture_has_the_specs_canvas(context):
    context = context(spec=sl.load("grounding_rows").set({"canvas.min_side": 448}))
    plain, scaffold = context.views(context.samples()[0]).values()
    assert plain.picture.size == scaffold.picture.size and plain.boxes == scaffold.boxes
    assert plain.picture.digest != scaffold.picture.digest


def test_small_formulas():
    assert decay.windowed(np.array([1, 3, 2, 0, 0]), 2).tolist() == [3, 3, 2, 0]
    assert traversal.progression(np.eye(4)) == pytest.approx(1)
    assert traversal.progression(np.eye(4)[::-1]) == pytest.approx(-1)
    assert by_step([np.ones(length) for length in (1, 2, 2, 3, 50)]).shape == (5, 3)
    found = contrast({"plain": [0.1, np.nan, 0.3], "scaffold": [0.2, 0.9, 0.6]}, SHARE)
    assert [(round(float(each.value), 3), each.n) for each in found.values()] == [
        (0.2, 2),
        (0.567, 3),
        (0.2, 2),
    ]
