"""The settings of a probe."""

from dataclasses import dataclass

from scaffoldlang.core.errors import InputError

_LIMITS = {"n": (1, 1000), "objects": (1, 35), "window": (1, 1000), "pad": (0, 16)}


@dataclass(frozen=True)
class ProbeOptions:
    n: int = 100
    """Scenes."""
    objects: int | None = None
    """In each generated scene of the probes that are not about one object a row."""
    seed: int = 0
    layers: tuple[int, int] | None = None
    """The first and the last, counted from 0."""
    question: str | None = None
    listing: bool = False
    """Asks as the paper does: for a list in set words, and with the scaffold for one line a label."""
    reference: bool = False
    """The model reads a true description in place of writing its own."""
    window: int = 5
    pad: int = 1

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            value = getattr(self, name)
            if not ((value is None and name == "objects") or (type(value) is int and low <= value <= high)):
                raise InputError(f"--{name} must be a whole number from {low} to {high:,}, not {value!r}")
        if self.listing and self.question:
            raise InputError("give --listing or --question, not both")
        layers: object = self.layers
        if layers is not None and not (
            isinstance(layers, tuple | list) and [*map(type, layers)] == [int, int]
        ):
            raise InputError(f"`layers` is the first and the last, such as (22, 27), not {layers!r}")
