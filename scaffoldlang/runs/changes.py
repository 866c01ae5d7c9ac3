"""Which of several specs a changed setting (`--set`) is meant for."""

from collections.abc import Mapping, Sequence
from typing import Any

from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import InputError
from scaffoldlang.language.document import field_name
from scaffoldlang.marks import KINDS
from scaffoldlang.runs.arm import Combined
from scaffoldlang.strategies.fallback import fallback
from scaffoldlang.strategies.vote import vote

_IN_EVERY_SPEC = ("canvas", "prompt", "answer")
_PART_OF_A_SCAFFOLD = ("answer.coordinates", "answer.per_label", "answer.extremes")


def change_arms(
    specs: Sequence[Spec],
    votes: Sequence[Sequence[Spec]],
    changes: Mapping[str, Any],
    fallbacks: Sequence[tuple[Spec, Spec, float]] = (),
) -> list[Spec | Combined]:
    """The arms of a run. A change goes to the specs that have its block, so none puts dots on `plain`."""
    every = [*specs, *(spec for voters in votes for spec in voters)]
    every += (spec for cheap, costly, _ in fallbacks for spec in (cheap, costly))
    unowned = [key for key, value in changes.items() if not any(_has(spec, key, value) for spec in every)]
    for key in unowned:
        if len(set(every)) > 1 and key.partition(".")[0] in KINDS:
            raise InputError(
                f"--set {key}={changes[key]}: no spec has that mark, and it would be drawn on the"
                " baseline too"
            )

    def changed(spec: Spec) -> Spec:
        own = {key: value for key, value in changes.items() if key in unowned or _has(spec, key, value)}
        return spec.set(own) if own else spec

    return [
        *map(changed, specs),
        *(vote(map(changed, voters)) for voters in votes),
        *(fallback(changed(cheap), changed(costly), threshold) for cheap, costly, threshold in fallbacks),
    ]


def common_changes(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Those that all competitors of a search get: one value for `canvas` or `answer` is no scaffold."""
    return {
        key: value
        for key, value in changes.items()
        if key.startswith(("canvas.", "answer."))
        and key not in _PART_OF_A_SCAFFOLD
        and load("plain").set({key: value}).variant_count == 1
    }


def _has(spec: Spec, key: str, value: Any) -> bool:
    block = key.partition(".")[0]
    if key.startswith(("field.", "answer.field.")):
        return any(field_name(kind) for branch in spec.space.branches for kind in branch.layer)
    return block in _IN_EVERY_SPEC or any(
        branch.name == str(value).strip() if key == "variant" else block in branch.layer
        for branch in spec.space.branches
    )
