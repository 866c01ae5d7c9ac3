"""What the preview shows, kept up to date with the files. It knows nothing of HTTP."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scaffoldlang.authoring.card import Card
from scaffoldlang.authoring.trial import CompileOptions
from scaffoldlang.compiler.spec import Spec
from scaffoldlang.core.errors import ScaffoldError, SpecError
from scaffoldlang.core.picture import Picture, read_picture
from scaffoldlang.language.loading import spec_files

PAGE = 12
"""How many cards are shown at once. A card is one variant on one input."""
_POLL = 0.01
_PATIENCE = 0.15
"""Editors empty or remove a file just before they write it. One that stays so this long is meant to be."""

Stamp = tuple[int, ...] | None


@dataclass(frozen=True)
class View:
    """One state of the page."""

    name: str
    question: str = ""
    page: int = 0
    total: int = 0
    cards: tuple[Card, ...] = ()
    errors: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"per_page": PAGE, "cards": [card.to_json() for card in self.cards]}


class Preview:
    """`load` reads the spec `name` and what goes with it afresh; `others` are further files that it reads."""

    def __init__(
        self,
        name: str,
        load: Callable[[], tuple[Spec, CompileOptions]],
        inputs: Sequence[Sequence[Path]],
        others: Sequence[Path] = (),
        question: str = "",
    ) -> None:
        self._name, self._load, self._inputs, self._others = name, load, inputs, others
        self._loaded: tuple[Spec, CompileOptions] | None = None
        self._stamps: dict[Path, Stamp] = {}
        self._pictures: dict[tuple[Path, Stamp], Picture] = {}
        self._changed = threading.Condition()
        self.view = View(name, question)
        self.refresh()

    def wait(self, seen: View | None, seconds: float) -> View:
        """The view, as soon as it is not `seen`, or after that long."""
        with self._changed:
            self._changed.wait_for(lambda: self.view is not seen, seconds)
            return self.view

    def follow(self, stop: threading.Event) -> None:
        """Refreshes after each change to a file. Polling sees every way of saving, on network drives too."""
        while not stop.wait(_POLL):
            stamps = _stamps(self._stamps)
            if stamps != self._stamps:
                self._settle(stamps)
                self.refresh()

    def _settle(self, stamps: dict[Path, Stamp]) -> None:
        """Waits for a save to end."""
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            time.sleep(_POLL / 2)
            before, stamps = stamps, _stamps(stamps)
            written = (
                stamp and stamp[0] for path, stamp in stamps.items() if stamp != self._stamps.get(path)
            )
            if stamps == before and all(written):
                return

    def refresh(self, page: int | None = None, question: str | None = None) -> None:
        """Reads the files again. Whatever fails keeps its last good picture."""
        with self._changed:
            # Each file is stamped before it is read, so that no save can slip between the two.
            first = _stamps([Path(self._name), *self._stamps])
            paths = [*spec_files(self._name), *self._others]
            self._stamps = {path: first[path] if path in first else _stamp(path) for path in paths}
            errors: list[str] = []
            try:
                self._loaded = self._load()
            except ScaffoldError as error:
                errors = _messages(error)
            view = replace(
                self.view,
                page=self.view.page if page is None else page,
                question=self.view.question if question is None else question,
                errors=tuple(errors),
            )
            self.view = self._fill(view, *self._loaded) if self._loaded else view
            self._changed.notify_all()

    def _fill(self, view: View, space: Spec, trial: CompileOptions) -> View:
        total, trial = space.variant_count * len(self._inputs), replace(trial, question=view.question)
        page = max(0, min(view.page, (total - 1) // PAGE))
        slots = [divmod(at, space.variant_count) for at in range(total)[page * PAGE :][:PAGE]]
        self._stamps |= _stamps(path for which, _ in slots for path in self._inputs[which])
        self._pictures = {key: kept for key, kept in self._pictures.items() if key in self._stamps.items()}
        cards, errors, earlier = [], list[str](), {card.slot: card for card in view.cards}
        for slot in slots:
            paths, variant = self._inputs[slot[0]], space.variant_at(slot[1])
            try:
                out = trial.compile(variant, [self._picture(path) for path in paths])
                cards.append(Card(slot, paths, variant, out, trial.profile, stale=bool(view.errors)))
            except ScaffoldError as error:
                where = f"{paths[0]}:\n" * (len(self._inputs) > 1 and isinstance(error, SpecError))
                errors += (where + message for message in _messages(error))
                cards += [replace(earlier[slot], stale=True)] if slot in earlier else []
        # While the spec does not load, what its last good text ran into is beside the point.
        shown = view.errors or tuple(dict.fromkeys(errors))
        return replace(view, page=page, total=total, cards=tuple(cards), errors=shown)

    def _picture(self, path: Path) -> Picture:
        key = path, self._stamps[path]
        if key not in self._pictures:
            self._pictures[key] = read_picture(path)
        return self._pictures[key]


def _messages(error: ScaffoldError) -> list[str]:
    return list(map(str, error.diagnostics)) if isinstance(error, SpecError) else [f"error: {error}"]


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _stamps(paths: Iterable[Path]) -> dict[Path, Stamp]:
    return {path: _stamp(path) for path in paths}
