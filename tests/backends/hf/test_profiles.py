"""A canvas of the size that the profile asks for passes through the processor uncropped and unresized."""

import numpy as np
import pytest
from PIL import Image

from scaffoldlang.backends.hf.backend import HFBackend
from scaffoldlang.core.profile import Profile
from tests.backends.hf.helpers import SMOLVLM

pytestmark = pytest.mark.model

SIZES = [(640, 480), (360, 640), (4032, 3024), (30, 20), (1000, 130), (511, 513)]


def seen_by_model(checkpoint, canvas):
    """The picture put together again from the processor's tensors, as height x width x 3."""
    output = checkpoint.preprocess(canvas)
    pixels = output["pixel_values"].numpy()
    if "image_grid_thw" in output:
        _, rows, cols = output["image_grid_thw"][0].tolist()
        patch = checkpoint.image_setting("patch_size")
        blocks = pixels.reshape(rows // 2, cols // 2, 2, 2, 3, 2, patch, patch)[:, :, :, :, :, 0]
        return blocks.transpose(0, 2, 5, 1, 3, 6, 4).reshape(rows * patch, cols * patch, 3)
    tiles = pixels.reshape(-1, *pixels.shape[-3:])
    rows, cols = (max(1, int(output[key][0][0])) if key in output else 1 for key in ("rows", "cols"))
    grid = tiles[: rows * cols].reshape(rows, cols, *tiles.shape[1:]).transpose(0, 3, 1, 4, 2)
    return grid.reshape(rows * tiles.shape[2], cols * tiles.shape[3], 3)


def assert_untouched(backend, sizes):
    checkpoint = backend.checkpoint
    mean, deviation = (np.array(checkpoint.image_setting(key)) for key in ("image_mean", "image_std"))
    for size in sizes:
        width, height = backend.profile.fit(size)
        squares = np.random.default_rng(0).integers(0, 256, (height // 4 + 1, width // 4 + 1, 3), np.uint8)
        canvas = squares.repeat(4, 0).repeat(4, 1)[:height, :width]
        seen = (seen_by_model(checkpoint, Image.fromarray(canvas)) * deviation + mean) * 255
        assert seen.shape == canvas.shape
        # Without splitting, SmolVLM enlarges a picture and shrinks it back, which blurs it a little.
        blurred = checkpoint.image_setting("do_image_splitting") is False
        assert np.abs(seen - canvas).mean() < (10 if blurred else 0.1)  # a shift by one pixel gives 20


@pytest.mark.parametrize(
    ("family", "settings", "patch"),
    [
        ("qwen2_vl", {}, 28),
        ("qwen2_5_vl", {"min_pixels": 200_000, "max_pixels": 500_000}, 28),
        ("qwen3_vl", {}, 32),
        ("llava", {}, 14),
        ("idefics3", {}, 16),
        ("smolvlm", {"size": {"longest_edge": 256}}, 16),
        ("smolvlm", {"size": {"height": 64, "width": 128}}, 16),
        ("gemma3", {}, None),
    ],
    ids=str,
)
def test_the_processor_leaves_a_fitted_canvas_as_it_is(tiny, family, settings, patch):
    backend = tiny(family, **settings)
    assert_untouched(backend, SIZES)
    assert (backend.profile.patch, backend.profile.crops) == (patch, family == "llava")


@pytest.mark.parametrize(("splitting", "canvas"), [(True, (2048, 1536)), (False, (512, 512))])
def test_smolvlms_real_processor(splitting, canvas):
    backend = HFBackend(SMOLVLM, do_image_splitting=splitting)
    assert (backend.profile.fit((640, 480)), backend.profile.patch) == (canvas, 64)
    assert_untouched(backend, SIZES[:2])


def test_an_unknown_geometry_changes_nothing(tiny):
    assert tiny("gemma3", do_resize=False).profile == Profile()
