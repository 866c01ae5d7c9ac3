"""A checkpoint on the Hub or in a folder: its processor at once, its weights on first use."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import transformers
from PIL import Image

from scaffoldlang.backends.hf import hardware
from scaffoldlang.backends.hf.settings import LocalSettings, setting_name
from scaffoldlang.backends.hf.versions import stamp
from scaffoldlang.core.errors import InputError, ScaffoldError

# For each sampling setting: the values up to which it leaves one token to choose, and the value that is off.
_GREEDY_DEFAULTS = {"top_k": (1, 0), "top_p": (0.01, 1.0), "temperature": (0.01, 1.0)}

_log = logging.getLogger(__name__)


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
        self._generation_keys = transformers.GenerationConfig().to_dict().keys()  # type: ignore[no-untyped-call]
        self.image_settings, self.generation = self._split(settings)
        if self.image_settings:
            self._check_image_settings()
        # Transformers would take an argument that the template does not read for one of the processor's.
        self.template_arguments = settings.template_arguments
        for key in [key for key in self.template_arguments if key not in str(self.processor.chat_template)]:
            _log.warning("the chat template of %s does not read `%s`", name, key)
            del self.template_arguments[key]

    @property
    def identity(self) -> dict[str, Any]:
        settings = self.image_settings | self.generation
        if self.generation["do_sample"] and self.settings.seed is not None:
            settings["seed"] = self.settings.seed
        others = {
            "attn_implementation": self.settings.attn_implementation,
            "chat_template_kwargs": self.settings.template_arguments,
            "quantization_config": self.settings.quantization,
        }
        settings |= {key: value for key, value in others.items() if value}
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
                device_map=self.settings.placement or self.device,
                output_loading_info=True,
                **self._loading_arguments(),
                **self._source,
            )
        model, report = loaded
        if missing := sorted(report["missing_keys"]):  # transformers would fill them with random numbers
            raise InputError(f"`{self.name}` lacks {len(missing)} of its weights, such as `{missing[0]}`")
        return model.eval()

    def generation_for(self, call: Mapping[str, Any]) -> tuple[dict[str, Any], int | None]:
        """The settings of `generate`, and the seed, for a call that has settings of its own."""
        for key in call:
            if key != "seed" and setting_name(key) not in self._generation_keys:
                raise InputError(f"one call to `{self.name}` can change how it generates, but not `{key}`")
        settings = self.settings.overridden_by(call)
        return self._split(settings)[1], settings.seed

    def image_setting(self, key: str) -> Any:
        """The value in force: the user's, the processor's, or its image processor's."""
        return self._image_arguments.get(key, getattr(self.processor.image_processor, key, None))

    def preprocess(self, image: Image.Image) -> Any:
        """The tensors that the vision tower takes for one picture."""
        return self.processor.image_processor([image], **self._image_arguments, return_tensors="pt")

    @property
    def _image_arguments(self) -> dict[str, Any]:
        return {**getattr(self.processor, "images_kwargs", {}), **self.image_settings}

    def _split(self, settings: LocalSettings) -> tuple[dict[str, Any], dict[str, Any]]:
        image_keys = self.processor.image_processor.valid_kwargs.__annotations__
        image, generation = settings.split(image_keys, self._generation_keys)
        return image, self._lifted_defaults | generation if generation["do_sample"] else generation

    @cached_property
    def _lifted_defaults(self) -> dict[str, Any]:
        """Turns off those of the checkpoint's own settings that would make sampling greedy, as Qwen's do."""
        try:
            own = transformers.GenerationConfig.from_pretrained(self.name, revision=self.version)
        except OSError:  # the file is optional
            return {}
        return {
            key: off
            for key, (greedy, off) in _GREEDY_DEFAULTS.items()
            if 0 < (getattr(own, key, None) or 0) <= greedy
        }

    def _loading_arguments(self) -> dict[str, Any]:
        settings = self.settings
        given: dict[str, Any] = {
            "attn_implementation": settings.attn_implementation,
            "max_memory": settings.max_memory,
        }
        if quantization := settings.quantization:
            from transformers.quantizers.auto import AutoQuantizationConfig

            if quantization.get("load_in_4bit"):  # it would compute in float32, whatever the rest does
                quantization.setdefault("bnb_4bit_compute_dtype", self.dtype)
            given["quantization_config"] = AutoQuantizationConfig.from_dict(quantization)
        return {key: value for key, value in given.items() if value}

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
