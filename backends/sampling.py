"""The seed of one sample, for a model that the user gave a seed."""

import hashlib

from scaffoldlang.core.message import Request


def sample_seed(seed: int, request: Request) -> int:
    """The model's own seed for the first sample of run seed 0, and an unrelated one for every other sample.

    Those fit in 31 bits, which every server takes.
    """
    if request.seed == request.repeat == 0:
        return seed
    return (
        int.from_bytes(hashlib.sha256(f"{seed} {request.seed} {request.repeat}".encode()).digest()[:4]) >> 1
    )
