"""Mementos' synonym graphs, and the matching of keywords through them."""

import io
import json
import pickle
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from scaffoldlang.core.errors import InputError
from scaffoldlang.evaluation.data.records import reading
from scaffoldlang.evaluation.tasks.metrics import overlap

Graph = Mapping[str, Mapping[str, Sequence[str]]]
"""`graph[word][""]` lists what a word may stand for; `graph[word][next_word]`, what the two may together."""

_CONTAINERS = ("builtins.set", "builtins.list", "builtins.dict", "collections.defaultdict")


class _PlainData(pickle.Unpickler):
    """The official graphs are pickles. These load as containers and text, and can run no code."""

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" in _CONTAINERS:
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")


def read_graphs(folder: Path, domains: Iterable[str], kinds: Sequence[str]) -> dict[tuple[str, str], Graph]:
    """The JSON or pickle files whose paths name a domain and a kind, as `dl_object.json` does."""
    files = sorted(f for f in folder.rglob("*") if f.suffix in (".json", ".pkl", ".pickle"))
    named = [(f, re.split("[^a-z]+", str(f.relative_to(folder)).lower())) for f in files]
    graphs = {}
    for domain in domains:
        for kind in kinds:
            if file := next((f for f, words in named if domain in words and kind in words), None):
                graphs[domain, kind] = _read(file)
    return graphs


def _read(file: Path) -> Graph:
    with reading(file):
        data = file.read_bytes()
    try:
        graph = json.loads(data) if file.suffix == ".json" else _PlainData(io.BytesIO(data)).load()
        return {word: {key: list(words) for key, words in entry.items()} for word, entry in graph.items()}
    except (ValueError, TypeError, AttributeError, EOFError, LookupError, pickle.UnpicklingError) as error:
        raise InputError(f"{file}: not a synonym graph ({error})") from None


def match_keywords(
    given: Sequence[str], reference: Sequence[str], graph: Graph, *, official: bool
) -> dict[str, int]:
    """Replaces each keyword, or pair of keywords, by an unused reference word that it may stand for.

    `official` keeps a fault of the authors' scorer: once the reference is used up, all further keywords
    count as one.
    """
    unused, waiting, matched = list(dict.fromkeys(reference)), list(given), set()
    while waiting and (unused or not official):
        word = waiting.pop(0)
        entry = graph.get(word, {})
        alone = [word] if word in unused else [w for w in unused if w in entry.get("", ())]
        together = [w for w in unused if waiting and w in entry.get(waiting[0], ())]
        if alone or together:
            word = (alone or together)[0]
            unused.remove(word)
            if not alone:
                waiting.pop(0)
        matched.add(word)
    counts = overlap(matched, set(reference))
    return counts | {"fp": counts["fp"] + bool(waiting)}
