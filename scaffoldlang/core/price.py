"""What a model's tokens cost."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from scaffoldlang.core.errors import InputError
from scaffoldlang.core.message import Usage


class Price(NamedTuple):
    """US dollars for a million tokens."""

    input: float
    output: float
    cached: float
    """For input tokens that were read from the provider's prefix cache."""

    @classmethod
    def read(cls, given: object) -> "Price":
        """The `price` setting: two or three numbers, as a mapping, a list or text such as `1.25,10`."""
        parts = given.split(",") if isinstance(given, str) else given
        named = (
            dict(zip((*cls._fields, ""), parts, strict=False)) if isinstance(parts, list | tuple) else parts
        )
        try:
            if isinstance(named, Mapping):
                price = cls(
                    **{key: float(value) for key, value in {"cached": named["input"], **named}.items()}
                )
                if all(0 <= value < math.inf for value in price):
                    return price
        except (KeyError, TypeError, ValueError):
            pass
        raise InputError(
            "`price` is the dollars for a million input and output tokens, and perhaps cached ones, as in"
            " price=1.25,10"
        )

    def of(self, usage: Usage) -> float | None:
        """The dollars for `usage`. None if the model counted no tokens, and they are not free."""
        if usage == Usage() and any(self):
            return None
        fresh = usage.input_tokens - usage.cached_tokens
        return (
            fresh * self.input + usage.cached_tokens * self.cached + usage.output_tokens * self.output
        ) / 1e6
