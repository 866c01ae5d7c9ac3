"""What a region provider is, and finding the one that a name stands for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from PIL import Image

from scaffoldlang.core.errors import InputError, one_of
from scaffoldlang.core.plugins import Registry


class Provider(ABC):
    """Finds regions in a picture. It is cheap to make, can be pickled, and gets one picture at a time."""

    @property
    @abstractmethod
    def identity(self) -> Mapping[str, Any] | None:
        """All that decides its regions, as JSON. With None, they are not kept on disk."""

    @abstractmethod
    def find(self, image: Image.Image, limit: int) -> Any:
        """The regions of an upright RGB image, in any form that `read_regions` takes.

        Only `limit` of them will be used, so a provider that knows which are best returns no more.
        """


# Each class is imported when it is first named, and called as `Class(name)`.
PROVIDERS = Registry[Callable[[str], Provider]](
    "scaffoldlang.regions",
    {
        "segment": "scaffoldlang.regions.segment:Segmenter",
        "detect": "scaffoldlang.regions.detect:Detector",
    },
)


def provider_forms() -> str:
    return one_of(f"`{prefix}:NAME`" for prefix in PROVIDERS)


class FunctionProvider(Provider):
    """A function of a Pillow image. Its code may change unseen, so it has no identity."""

    def __init__(self, function: Callable[[Image.Image], Any]) -> None:
        self.function = function

    @property
    def identity(self) -> None:
        return None

    def find(self, image: Image.Image, limit: int) -> Any:
        return self.function(image)


def provider_of(source: object) -> Provider:
    if isinstance(source, Provider):
        return source
    if callable(source):
        return FunctionProvider(source)
    if not isinstance(source, str):
        raise InputError(
            f"`regions` is {provider_forms()}, or a function of an image, not a {type(source).__name__}; "
            "regions that you have already are `marks`"
        )
    prefix, _, name = (part.strip() for part in source.partition(":"))
    if prefix.lower() not in PROVIDERS or not name:
        raise InputError(
            f"`{source}` names no region provider; write {provider_forms()}, "
            "as in segment:facebook/sam-vit-base"
        )
    return PROVIDERS[prefix.lower()](name)
