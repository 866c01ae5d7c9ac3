"""What providers with a Hugging Face checkpoint share. Importing this imports no torch."""

import logging
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from PIL import Image

from scaffoldlang.backends.hf.versions import current_version
from scaffoldlang.core.errors import InputError, ScaffoldError
from scaffoldlang.core.lazy import lazy
from scaffoldlang.regions.provider import Provider

Find = Callable[[Image.Image, int], Any]

_NEEDED = ("torch", "torchvision", "transformers", "huggingface_hub", "psutil", "scipy")
_MAX_LOADED = 2
_loaded: dict[tuple[str, str, str], Find] = {}
"""The last models that were loaded, so that a loop that names one in each call loads it once."""
_model_lock = threading.Lock()


class HubProvider(Provider):
    """A model on the Hub or in a folder. It runs on a GPU if torch finds one, and runs no code of its own."""

    prefix: ClassVar[str]
    settings: ClassVar[Mapping[str, Any]]
    """The constants that decide the regions. They are part of the cache's keys."""

    def __init__(self, name: str) -> None:
        if missing := [package for package in _NEEDED if find_spec(package) is None]:
            raise InputError(
                f"`{self.prefix}:` needs the `local` extra ({missing[0]} is missing): "
                'pip install ".[local]" in the project'
            )
        self.name = name

    @lazy
    def _version(self) -> str:
        return current_version(self.name, None)

    @property
    def identity(self) -> dict[str, Any]:
        """The number format is left out, so that machines which share a cache mark a picture alike."""
        return {"provider": self.prefix, "model": self.name, "version": self._version, **self.settings}

    @abstractmethod
    def load(self, config: Any) -> Find:
        """Loads the model that `config` describes, and gives the function that runs it."""

    def find(self, image: Image.Image, limit: int) -> Any:
        import torch
        import transformers

        key = self.prefix, self.name, self._version
        with _model_lock:
            if key not in _loaded:
                with _quietly(), _failing_as(InputError, f"cannot load `{self.name}`"):
                    config = transformers.AutoConfig.from_pretrained(self.name, **self._source)
                    _loaded[key] = self.load(config)
                if len(_loaded) > _MAX_LOADED:
                    del _loaded[next(iter(_loaded))]
            failure = f"`{self.name}` failed on a picture of {image.width} x {image.height}"
            with torch.inference_mode(), _failing_as(ScaffoldError, failure):
                return _loaded[key](image, limit)

    @property
    def _source(self) -> dict[str, Any]:
        """The branch may move before the weights are read, so the commit is named."""
        return {"trust_remote_code": False} | (
            {} if Path(self.name).is_dir() else {"revision": self._version}
        )

    def parts(self, auto_class: Any) -> tuple[Any, Any]:
        """The model, in float32 on the best device, and its image processor."""
        import torch
        import transformers

        from scaffoldlang.backends.hf.hardware import choose_device

        model, report = auto_class.from_pretrained(
            self.name, dtype=torch.float32, output_loading_info=True, **self._source
        )
        if missing := sorted(report["missing_keys"]):  # transformers would fill them with random numbers
            raise InputError(
                f"`{self.name}` lacks {len(missing)} of the weights that `{self.prefix}:` needs, "
                f"such as `{missing[0]}`"
            )
        processor = transformers.AutoImageProcessor.from_pretrained(self.name, **self._source)
        return model.to(choose_device("auto")).eval(), processor

    def pipeline(self, task: str, auto_class: Any) -> Any:
        import transformers

        model, processor = self.parts(auto_class)
        make: Any = transformers.pipeline
        return make(task, model=model, image_processor=processor, device=model.device)


@contextmanager
def _failing_as(kind: type[ScaffoldError], what: str) -> Iterator[None]:
    try:
        yield
    except ScaffoldError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        if "trust_remote_code" in str(error):
            reason = "it comes with code of its own; if you trust it, load it yourself and give a function"
        raise kind(f"{what}: {reason}") from error


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers prints a table of unused weights, even for its own checkpoints."""
    logger = logging.getLogger("transformers")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
