import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scaffoldlang.backends.profiles import PROFILES, PatchProfile
from scaffoldlang.backends.registry import model
from scaffoldlang.core.errors import InputError
from scaffoldlang.core.profile import Profile


@pytest.mark.parametrize(
    ("name", "given", "size", "canvas"),
    [
        ("gpt-5.5", {"detail": "high"}, (1024, 1024), (1024, 1024)),
        ("gpt-5.5", {"detail": "high"}, (2048, 2048), (1600, 1600)),
        ("gpt-5.5", {}, (2048, 2048), (2048, 2048)),
        ("gpt-5.4", {}, (2048, 2048), (1600, 1600)),
        ("gpt-6-astra", {"detail": "low"}, (2000, 1000), (512, 256)),
        ("gpt-4o-mini", {}, (4000, 3000), (1024, 768)),
        ("claude-sonnet-4-5-20250929", {}, (1920, 1080), (1456, 819)),
        ("claude-3-7-sonnet", {}, (1920, 1080), (1456, 819)),
        ("anthropic/claude-opus-4.7", {}, (1920, 1080), (1920, 1080)),
        ("llava-hf/llava-1.5-7b-hf", {}, (640, 480), (336, 336)),
        ("Qwen/Qwen2.5-VL-7B-Instruct", {}, (640, 480), (644, 476)),
        ("unheard-of", {}, (5000, 333), (5000, 333)),
        ("my-deployment", {"profile": "gpt-5.4"}, (2048, 2048), (1600, 1600)),
        ("gpt-4o", {"profile": {}}, (4000, 3000), (4000, 3000)),
        ("gpt-4o", {"profile": {"size": [100, 50]}}, (4000, 3000), (100, 50)),
        ("gpt-4o", {"profile": Profile(max_side=400)}, (4000, 3000), (400, 300)),
    ],
)
def test_canvas_by_model(name, given, size, canvas):
    assert model(f"openai:{name}", **given).profile.fit(size) == canvas


@settings(derandomize=True, deadline=None)
@given(st.tuples(st.integers(1, 12_000), st.integers(1, 12_000)))
def test_the_server_has_nothing_left_to_shrink(size):
    for profile in (p for by_detail in PROFILES.values() for p in by_detail.values()):
        if isinstance(profile, PatchProfile):
            canvas = profile.fit(size)
            assert math.prod(math.ceil(side / profile.patch) for side in canvas) <= profile.max_patches
            assert profile.fit(canvas) == canvas


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ("unheard-of", "no profile is known"),
        ({"maxside": 3}, "did you mean `max_side`"),
        ({"multiple": 0}, "above 0"),
        ({"size": 336}, "width, height"),
        ({"max_patches": 9}, "needs `patch`"),
    ],
)
def test_bad_profiles(profile, message):
    with pytest.raises(InputError, match=message):
        model("openai:test", profile=profile)
