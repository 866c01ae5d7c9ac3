"""A short, seeded turn of the fuzzer."""

from random import Random

import pytest

from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_generated_input_gets_a_sound_result_or_a_clear_error(name):
    target = TARGETS[name]
    for seed in range(200):
        setting, text = target.case(rng := Random(seed))
        target.check(setting, text)
        if seed % 10 == 0:
            target.check(setting, next(target.stretched(rng, text)))
