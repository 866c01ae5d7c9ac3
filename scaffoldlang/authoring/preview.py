"""What the preview shows, kept up to date with the files. It knows nothing of HTTP.

Each tab has its own question and selection, and sends them with every request. Threads share only the
latest snapshot of the files, which never changes, and objects that are used under a lock.
"""

import os
import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from pydantic import BaseModel

from scaffoldlang.authoring.card import CARDS_PER_PAGE, CardTurn
from scaffoldlang.authoring.stamps import POLL_SECONDS, FileWatcher
from scaffoldlang.authoring.trial import CompileOptions
from scaffoldlang.compiler.spec import Spec
from scaffoldlang.core.errors import ScaffoldError, SpecError
from scaffoldlang.core.lazy import lazy
from scaffoldlang.core.picture import Picture
from scaffoldlang.language.loading import spec_files

MAX_LISTED_VARIANTS = 500
_MAX_KEPT_TURNS = 5000
K = TypeVar("K")


class CardSelection(BaseModel):
    """What one tab asks to see. An `image` or `variant` is a title; one that is not known stands for all."""

    question: str | None = None
    """None stands for the command's own."""
    image: str = ""
    variant: str = ""
    page: int = 0


@dataclass(frozen=True, eq=False)
class FilesSnapshot:
    """The files as they were last read. After an error, `loaded` is the last spec that had none."""

    loaded: tuple[Spec, CompileOptions] | None = None
    inputs: dict[str, Sequence[Path]] = field(default_factory=dict)
    """By title."""
    errors: tuple[str, ...] = ()
    watcher: FileWatcher = field(default_factory=FileWatcher)
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    @lazy
    def variants(self) -> list[str]:
        """The titles of the first variants."""
        listed = islice(self.loaded[0].variants(), MAX_LISTED_VARIANTS) if self.loaded else ()
        return [_variant_title(variant) for variant in listed]


class RecentTurns(Generic[K]):
    """The turns that were stored last. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._turns: OrderedDict[K, CardTurn] = OrderedDict()

    def get(self, key: K) -> CardTurn | None:
        with self._lock:
            return self._turns.get(key)

    def put(self, key: K, turn: CardTurn) -> None:
        with self._lock:
            self._turns[key] = turn
            self._turns.move_to_end(key)
            if len(self._turns) > _MAX_KEPT_TURNS:
                self._turns.popitem(last=False)


class Preview:
    """`load` reads the spec `name` and what goes with it afresh, and `find_inputs` lists the pictures.

    `others` are the further files and folders that those two read.
    """

    def __init__(
        self,
        name: str,
        load: Callable[[], tuple[Spec, CompileOptions]],
        find_inputs: Callable[[], Sequence[Sequence[Path]]],
        others: Sequence[Path] = (),
        question: str = "",
    ) -> None:
        self._name, self._question, self._others = name, question, others
        self._load, self._find_inputs = load, find_inputs
        self.turns = RecentTurns[str]()
        self._last_good = RecentTurns[tuple[object, ...]]()
        self._first_shown = WeakKeyDictionary[Picture, tuple[CardTurn, int]]()
        self._changed = threading.Condition()
        self._snapshot = self._read(FilesSnapshot())

    def wait(self, seen: FilesSnapshot | None, seconds: float) -> FilesSnapshot:
        """The latest snapshot, as soon as it is not `seen`, or after that long."""
        with self._changed:
            self._changed.wait_for(lambda: self._snapshot is not seen, seconds)
            return self._snapshot

    def follow(self, stop: threading.Event) -> None:
        """Reads the files again after each change, until `stop` is set."""
        while not stop.wait(POLL_SECONDS):
            if self._snapshot.watcher.has_changed():
                snapshot = self._read(self._snapshot)
                with self._changed:
                    self._snapshot = snapshot
                    self._changed.notify_all()

    def _read(self, last: FilesSnapshot) -> FilesSnapshot:
        watcher, loaded, inputs, errors = FileWatcher(), last.loaded, {}, list[str]()
        # A file may name another parent by the time that it is stamped.
        paths: list[Path] = []
        while paths != (paths := spec_files(self._name)):
            watcher.watch([*paths, *self._others])
        try:
            loaded = self._load()
        except ScaffoldError as error:
            errors += _messages(error)
        try:
            inputs = _by_title(self._find_inputs())
        except (ScaffoldError, OSError) as error:
            errors += _messages(error)
        return FilesSnapshot(loaded, inputs, tuple(errors), watcher)

    def cards(self, selection: CardSelection) -> dict[str, Any]:
        """One page of cards, and what the tab may choose from."""
        snapshot = self._snapshot
        question = self._question if selection.question is None else selection.question
        images = [selection.image] if selection.image in snapshot.inputs else list(snapshot.inputs)
        variants = range(snapshot.loaded[0].variant_count if snapshot.loaded else 0)
        if selection.variant in snapshot.variants:
            variants = variants[snapshot.variants.index(selection.variant) :][:1]
        total = len(images) * len(variants)
        page = max(0, min(selection.page, (total - 1) // CARDS_PER_PAGE))
        slots = (divmod(at, len(variants)) for at in range(total)[page * CARDS_PER_PAGE :][:CARDS_PER_PAGE])
        return {
            "snapshot": snapshot.id,
            "name": self._name,
            "question": self._question,
            "errors": snapshot.errors,
            "images": list(snapshot.inputs),
            "variants": snapshot.variants,
            "page": page,
            "per_page": CARDS_PER_PAGE,
            "total": total,
            "cards": [self._card(snapshot, images[row], variants[at], question) for row, at in slots],
        }

    def _card(self, snapshot: FilesSnapshot, image: str, index: int, question: str) -> dict[str, Any]:
        """A variant that fails holds its error, and shows the last variant of that name that did not."""
        assert snapshot.loaded
        (space, options), paths = snapshot.loaded, snapshot.inputs[image]
        variant, files = space.variant_at(index), snapshot.watcher.watch(paths)
        key, errors, shown = (variant.name, *paths), list[str](), None
        try:
            shown = self._publish(turn := CardTurn(variant, replace(options, question=question), files))
            self._last_good.put(key, turn)
        except ScaffoldError as error:
            # While the spec does not load, what its last good text ran into is beside the point.
            errors = [] if snapshot.errors else _messages(error)
            if good := self._last_good.get(key):
                with suppress(ScaffoldError):
                    shown = self._publish(
                        CardTurn(good.variant, replace(good.options, question=question), files)
                    )
        return {
            "title": " · ".join(filter(None, [image, _variant_title(variant)])),
            "errors": errors,
            "stale": bool(shown and (errors or snapshot.errors)),
            "turn": shown,
        }

    def decode(self, turn: CardTurn, reply: str) -> dict[str, Any]:
        """What `reply` comes to. `next` is the turn that follows it, if there is one."""
        decoded, following = turn.decode(reply)
        return decoded | {"next": following and self._publish(following)}

    def _publish(self, turn: CardTurn) -> dict[str, Any]:
        """Describes `turn`, and lets the page ask for its pictures by its id."""

        def url_of(picture: Picture, number: int) -> str:
            # An unmarked picture outlasts a save. With the same address, the browser loads it only once.
            with self._changed:
                first, number = self._first_shown.setdefault(picture, (turn, number))
            self.turns.put(first.id, first)
            return f"turns/{first.id}/shown/{number}"

        described = turn.to_json(url_of)
        self.turns.put(turn.id, turn)
        return described


def _variant_title(variant: Spec) -> str:
    chosen = variant.variant.items()
    return " · ".join(value if key == "variant" else f"{key}: {value}" for key, value in chosen)


def _by_title(inputs: Sequence[Sequence[Path]]) -> dict[str, Sequence[Path]]:
    """A title is a path without the folders that all pictures share, so no two are alike."""
    folders = [path.absolute().parent.parts for paths in inputs for path in paths]
    shared = len(os.path.commonprefix(folders))  # noqa: RUF071 (it compares whole parts here)
    return {", ".join("/".join(path.absolute().parts[shared:]) for path in paths): paths for paths in inputs}


def _messages(error: Exception) -> list[str]:
    return list(map(str, error.diagnostics)) if isinstance(error, SpecError) else [f"error: {error}"]
