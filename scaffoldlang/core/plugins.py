"""Named parts, such as marks, tasks and backends: ours, and those that other packages register."""

import pkgutil
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Generic, TypeVar

from scaffoldlang.core.errors import InputError

T = TypeVar("T")


class Registry(Mapping[str, T], Generic[T]):
    """Our own parts, then the entry points of `group`. A part is imported when it is first looked up.

    `own` maps a name to the part, or to its `module:attribute`. Looking up one of those reads no package's
    metadata, and no package can replace one.
    """

    def __init__(self, group: str, own: Mapping[str, T | str]) -> None:
        self.group, self.own = group, dict(own)

    @cached_property
    def plugins(self) -> dict[str, str]:
        """The `module:attribute` of each entry point, by its name."""
        from importlib.metadata import entry_points

        found = sorted(entry_points(group=self.group), key=lambda point: point.name)
        return {point.name: point.value for point in found if point.name not in self.own}

    def __getitem__(self, name: str) -> T:
        part = self.own[name] if name in self.own else self.plugins[name]
        if not isinstance(part, str):
            return part
        try:
            loaded: T = pkgutil.resolve_name(part)
        except (ImportError, AttributeError) as error:
            raise InputError(f"`{name}` is registered as {part}, which cannot be loaded: {error}") from None
        return loaded

    def __contains__(self, name: object) -> bool:
        return name in self.own or name in self.plugins

    def __iter__(self) -> Iterator[str]:
        return iter([*self.own, *self.plugins])

    def __len__(self) -> int:
        return len(self.own) + len(self.plugins)
