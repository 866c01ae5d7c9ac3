"""Repaint a region, and exactly the tokens that the map names change.

The encoder's attention is cut, so a token depends on its own pixels alone. The processor, the patch embedding
and the merging of patches are the model's own.
"""

import numpy as np
import pytest
from PIL import Image

from scaffoldlang.core.geometry import Box
from scaffoldlang.core.message import Message
from scaffoldlang.core.picture import Picture
from tests.probes.helpers import FAMILIES, SMOLVLM

# isort: split
import torch

from scaffoldlang.backends.hf.backend import HFBackend
from scaffoldlang.backends.hf.patches import PatchGrid
from scaffoldlang.probes.tracer import Tracer

pytestmark = pytest.mark.model


def features(tracer, image):
    (found,) = tracer.prompt((Message("user", (Picture(image), "?")),)).features.values()
    return found[0]


@torch.inference_mode()
def assert_names_what_changes(backend, size, trials=4):
    for name, module in backend.checkpoint.model.named_modules():
        if name.endswith(("attn.proj", "attn.out_proj")):
            module.forward = torch.zeros_like
    tracer, rng = Tracer(backend.checkpoint), np.random.default_rng(0)
    grids, image = tracer.grids(size), Image.new("RGB", size, "grey")
    before = features(tracer, image)
    assert sorted(token for grid in grids for token in grid.tokens.flat) == list(range(len(before)))
    area, (rows, cols) = grids[0].area, grids[0].tokens.shape
    for _ in range(trials):
        # From the middle of one patch to that of another, so that resampling bleeds into no further one.
        (y0, y1), (x0, x1) = (np.sort(rng.choice(count, 2, replace=False)) + 0.5 for count in (rows, cols))
        across, down = area.width / cols, area.height / rows
        box = Box(area.x0 + x0 * across, area.y0 + y0 * down, area.x0 + x1 * across, area.y0 + y1 * down)
        repainted = image.copy()
        repainted.paste("red", box.pixels())
        changed = np.flatnonzero((features(tracer, repainted) != before).any(-1))
        assert changed.tolist() == sorted(t for grid in grids for t in grid.tokens[grid.covered(box)])
    return grids


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("fitted", [True, False], ids=["canvas", "resized by the processor"])
def test_each_family(tiny, family, fitted):
    backend = tiny(family)
    grids = assert_names_what_changes(backend, backend.profile.fit((330, 210)) if fitted else (330, 210))
    assert len(grids) == (2 if family in ("idefics3", "smolvlm") else 1)


def test_one_tile(tiny):
    (grid,) = assert_names_what_changes(tiny("smolvlm", do_image_splitting=False), (64, 64))
    assert grid.tokens.shape == (4, 4)


def test_the_real_smolvlm_in_tiles():
    backend = HFBackend(SMOLVLM, dtype="float32", size={"longest_edge": 1536})
    del backend.checkpoint.model.model.vision_model.encoder.layers[:]
    detail, overview = assert_names_what_changes(backend, (1536, 1024), trials=2)
    assert (detail.tokens.shape, overview.tokens.shape) == ((16, 24), (8, 8))


def test_cover_and_centres():
    grid = PatchGrid(np.arange(6).reshape(2, 3), Box(0, 0, 30, 20))
    assert grid.tokens[grid.covered(Box(10, 0, 21, 10))].tolist() == [1, 2]
    assert grid.tokens[grid.covered(Box(10, 0, 21, 10), 0.2)].tolist() == [1]
    assert grid.tokens[grid.covered(Box(10, 0, 22, 10), 0.2)].tolist() == [1, 2]
    assert (grid.centred_in(Box(0, 0, 15, 20)) ^ grid.centred_in(Box(15, 0, 30, 20))).all()
    assert (grid.cell((29, 10)), grid.cell((-5, 99))) == ((1, 2), (1, 0))
