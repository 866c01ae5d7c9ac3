"""Running probes, and writing what they find."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scaffoldlang.backends.hf.backend import HFBackend
from scaffoldlang.backends.registry import Model
from scaffoldlang.backends.registry import model as find_model
from scaffoldlang.compiler.spec import Spec, load
from scaffoldlang.core.errors import InputError, ScaffoldError, one_of, suggest
from scaffoldlang.core.files import write_whole
from scaffoldlang.core.version import __version__
from scaffoldlang.evaluation.data.dataset import Dataset, load_data
from scaffoldlang.evaluation.data.source import Data, Source
from scaffoldlang.evaluation.tasks.base import TaskOptions
from scaffoldlang.probes.options import ProbeOptions

if TYPE_CHECKING:
    from scaffoldlang.probes.context import ProbeContext

FORMAT = 1
DEFAULT_SPEC = "grounding_rows"
# Each is the module of that name.
PROBES = {
    "attention": "attention between partitions",
    "gap": "similarity of patches and their names",
    "swap": "does an answer follow the binding or the position?",
    "heads": "the layers and heads that follow the binding",
    "symbols": "differences of labels against differences of their objects",
    "decay": "attention to the picture along the reply",
    "traversal": "attention to each partition along the reply",
    "lens": "the logit lens over the labels",
    "icg": "similarity within partitions, less across them",
}


def run_probes(
    names: Sequence[str],
    chosen: ProbeOptions,
    /,
    *,
    model: Model,
    out: str | os.PathLike[str],
    spec: str | os.PathLike[str] | Spec = DEFAULT_SPEC,
    data: Data | None = None,
    task: str | None = None,
    images: str | os.PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    synonyms: str | os.PathLike[str] | None = None,
) -> Iterator[dict[str, Any]]:
    """Yields each result as it is written. The probes share the model's work."""
    for name in names:
        if name not in PROBES:
            raise InputError(f"unknown probe `{name}`; {suggest(name, PROBES)}")
    scaffold, folder = load(spec), Path(out)
    given: Source | Dataset | None = None
    if data is None and (task or images or columns or where):
        raise InputError("--task, --images, --column and --where describe --data, and there is none")
    if data is not None and chosen.objects:
        raise InputError("--objects is for generated scenes, not for --data")
    if data is not None and task and task != "own":
        extras = TaskOptions(chosen.seed, synonyms=Path(synonyms) if synonyms else None)
        given = load_data(data, task, images=images, columns=columns, where=where, options=extras)
    elif data is not None:
        given = Source.of(data, images, columns, where)
    context = _context(model, scaffold, chosen, given)
    source = given.source if isinstance(given, Dataset) else given
    settings = {
        "model": context.backend.identity,
        "profile": vars(context.backend.profile),
        "spec": str(scaffold),
        "data": source
        and {"source": str(source), "task": task, "columns": source.columns, "where": source.where},
        **asdict(chosen),
    }
    settings = json.loads(json.dumps(settings))
    for name in names:
        _require_free(folder, name, settings)
    for name in dict.fromkeys(names):
        yield _write(folder, name, settings, context)


def _context(
    model: Model, spec: Spec, options: ProbeOptions, data: Source | Dataset | None
) -> "ProbeContext":
    local = isinstance(model, HFBackend) or (
        isinstance(model, str) and model.strip().lower().startswith("hf:")
    )
    if not local:
        raise InputError("a probe looks inside the model, so it needs a local one: hf:NAME_OR_FOLDER")
    if missing := next((name for name in ("matplotlib", "torch") if not find_spec(name)), None):
        raise InputError(
            f'probes need the `probes` extra ({missing} is missing): pip install ".[probes]" in the project'
        )
    backend = find_model(model)
    assert isinstance(backend, HFBackend)

    from scaffoldlang.backends.hf.fast import has_fast_path
    from scaffoldlang.backends.hf.patches import FAMILIES
    from scaffoldlang.probes.context import ProbeContext

    checkpoint = backend.checkpoint
    if (family := checkpoint.config.model_type) not in FAMILIES:
        raise InputError(
            f"`{backend.name}` is a {family} model; probes know the patches of {one_of(FAMILIES)}"
        )
    if checkpoint.generation["do_sample"] or not has_fast_path(checkpoint):
        raise InputError(
            "probes decode greedily on the fast path, on one device: leave out sampling, `fast=false`,"
            " `device_map` and the other settings that docs/local-models.md lists for the plain path"
        )
    return ProbeContext(backend, spec, options, data)


def _require_free(folder: Path, name: str, settings: Mapping[str, Any]) -> None:
    """A result is replaced only by a run with the same settings."""
    if not next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path)).is_dir():
        raise InputError(f"{folder} is not a folder; name another with -o")
    ends = (f"{end}.{suffix}" for end in ("", "-objects") for suffix in ("json", "png", "pdf"))
    if taken := next((path for end in ends if os.path.lexists(path := folder / f"{name}{end}")), None):
        try:
            same = json.loads((folder / f"{name}.json").read_bytes())["settings"] == settings
        except (OSError, ValueError, LookupError, TypeError):
            same = False
        if not same:
            raise InputError(
                f"{taken} exists, and is not from a run with these settings; name another folder with -o"
            )


def _write(folder: Path, name: str, settings: Mapping[str, Any], context: "ProbeContext") -> dict[str, Any]:
    import torch

    from scaffoldlang.backends.hf.hardware import is_out_of_memory
    from scaffoldlang.probes.panels import render

    try:
        with torch.inference_mode():
            finding = import_module(f"scaffoldlang.probes.{name}").measure(context)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise ScaffoldError("out of memory; lower `--param batch_size`, or use smaller pictures") from None
    figures = {
        f"{name}{end}.{suffix}": content
        for end, rows in finding.figures.items()
        for suffix, content in render(rows).items()
    }
    if not figures:
        finding.notes.append("There is nothing to draw, so no figure was written.")
    heading = {"format": FORMAT, "version": __version__, "probe": name, "settings": settings}
    result: dict[str, Any] = heading | {"figures": list(figures)} | finding.to_json()
    write_whole(folder / f"{name}.json", json.dumps(result, allow_nan=False).encode() + b"\n")
    for file, content in figures.items():
        write_whole(folder / file, content)
    return result
