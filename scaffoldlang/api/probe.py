"""`sl.probe`: looking at what a scaffold does inside a local model."""

import os
from collections.abc import Mapping
from typing import Any

from scaffoldlang.backends.registry import Model
from scaffoldlang.evaluation.data.source import Data
from scaffoldlang.probes.options import ProbeOptions
from scaffoldlang.probes.run import DEFAULT_SPEC, run_probes
from scaffoldlang.strategies.together import SpecSource


def probe(
    name: str,
    /,
    *,
    model: Model,
    out: str | os.PathLike[str],
    spec: SpecSource = DEFAULT_SPEC,
    n: int = ProbeOptions.n,
    objects: int | None = None,
    seed: int = ProbeOptions.seed,
    layers: tuple[int, int] | None = None,
    question: str | None = None,
    listing: bool = False,
    reference: bool = False,
    window: int = ProbeOptions.window,
    pad: int = ProbeOptions.pad,
    data: Data | None = None,
    task: str | None = None,
    images: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    synonyms: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Runs one probe on an `hf:` model, writes `NAME.json` and its figure into `out`, and returns the JSON.

    The keywords are the options of `scaffoldc probe`.
    """
    options = ProbeOptions(n, objects, seed, layers, question, listing, reference, window, pad)
    (result,) = run_probes(
        [name],
        options,
        model=model,
        out=out,
        spec=spec,
        data=data,
        task=task,
        images=images,
        columns=columns,
        where=where,
        synonyms=synonyms,
    )
    return result
