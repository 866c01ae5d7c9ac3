"""A checkpoint on the Hub or in a folder: its processor at once, its weights on first use."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import transformers
from PIL import Image

from scaffoldlang.backends.hf import hardware
from scaffoldlang.backends.hf.settings import LocalSettings
from scaffoldlang.backends.hf.versions import stamp
from scaffoldlang.core.errors import InputError, ScaffoldError


class Checkpoint:
    """Neither the model nor its tokenizer may be used by two threads at once."""

    def __init__(self, name: str, version: str, settings: LocalSettings) -> None:
        self.name, self.version, self.settings = name, version, settings
        self.device = hardware.choose_device(settings.device)
        self._folder = Path(name) if Path(name).is_dir() else None
        self._source: dict[str, Any] = {"trust_remote_code": settings.trust_remote_code}
        if not self._folder:
            self._source["revision"] = version  # the branch may move before the weights are read
        with self._loading():
            self.config: Any = transformers.AutoConfig.from_pretrained(name, **self._source)
            self.processor: Any = transformers.AutoProcessor.from_pretrained(name, **self._source)  # type: ignore[no-untyped-call]
        if not (hasattr(self.processor, "image_processor") and hasattr(self.processor, "tokenizer")):
            raise InputError(f"`{name}` is not a model that takes pictures and text")
        self.dtype = hardware.choose_dtype(settings.dtype, self.device, self.config.dtype)
        self.image_settings, self.generation = settings.split(
            self.processor.image_processor.valid_kwargs.__annotations__,
            transformers.GenerationConfig().to_dict(),  # type: ignore[no-untyped-call]
        )
        if self.image_settings:
            self._check_image_settings()

    @property
    def identity(self) -> dict[str, Any]:
        settings = self.image_settings | self.generation
        if self.generation["do_sample"] and self.settings.seed is not None:
            settings["seed"] = self.settings.seed
        return {
            "backend": "hf",
            "model": self.name,
            "version": self.version,
            "dtype": str(self.dtype).removeprefix("torch."),
            "fast": self.settings.fast,
            "settings": json.loads(json.dumps(settings, sort_keys=True, default=repr)),
        }

    @property
    def context(self) -> int | None:
        """The most tokens that the model can attend to, where its configuration says."""
        return getattr(self.config.get_text_config(), "max_position_embeddings", None)

    @cached_property
    def model(self) -> Any:
        with self._loading():
            if self._folder and stamp(self._folder) != self.version:
                raise ScaffoldError(f"the files of `{self.name}` changed while it was in use; start again")
            loaded: Any = transformers.AutoModelForImageTextToText.from_pretrained(
                self.name,
                dtype=self.dtype,
                device_map=self.settings.device_map or self.device,
                output_loading_info=True,
                **self._source,
            )
        model, report = loaded
        if missing := sorted(report["missing_keys"]):  # transformers would fill them with random numbers
            raise InputError(f"`{self.name}` lacks {len(missing)} of its weights, such as `{missing[0]}`")
        return model.eval()

    def image_setting(self, key: str) -> Any:
        """The value in force: the user's, the processor's, or its image processor's."""
        return self._image_arguments.get(key, getattr(self.processor.image_processor, key, None))

    def preprocess(self, image: Image.Image) -> Any:
        """The tensors that the vision tower takes for one picture."""
        return self.processor.image_processor([image], **self._image_arguments, return_tensors="pt")

    @property
    def _image_arguments(self) -> dict[str, Any]:
        return {**getattr(self.processor, "images_kwargs", {}), **self.image_settings}

    def _check_image_settings(self) -> None:
        settings, given = self.image_settings, ", ".join(f"`{key}`" for key in self.image_settings)
        try:
            # Qwen's processor takes its two areas as one `size` when it is called.
            for area, edge in (("min_pixels", "shortest_edge"), ("max_pixels", "longest_edge")):
                if area in settings:
                    settings["size"] = {**dict(self.image_setting("size")), edge: settings.pop(area)}
            self.preprocess(Image.new("RGB", (448, 448)))
        except Exception as error:
            reason = " ".join(str(error).split())
            raise InputError(f"the processor of `{self.name}` refuses {given}: {reason}") from error

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except ScaffoldError:
            raise
        except Exception as error:
            if hardware.is_out_of_memory(error):
                hint = "try a 16-bit `dtype`, or `device_map=auto` to spread it over all devices"
                raise ScaffoldError(f"`{self.name}` does not fit in memory; {hint}") from error
            reason = hardware.first_line(error)
            if "trust_remote_code" in str(error):
                reason = "it comes with code of its own; if you trust that code, set `trust_remote_code=true`"
            raise InputError(f"cannot load `{self.name}`: {reason}") from error
