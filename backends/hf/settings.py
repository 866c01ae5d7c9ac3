"""The settings of a local model, sorted by who reads them: the backend, the processor or `generate`."""

from collections.abc import Collection, Mapping
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, PositiveInt, field_validator

from scaffoldlang.backends.settings import BackendSettings
from scaffoldlang.core.errors import InputError, suggest

MAX_NEW_TOKENS = 512

# Their names in the OpenAI API, so that one command line serves both kinds of model.
_ALIASES = {"max_tokens": "max_new_tokens", "max_completion_tokens": "max_new_tokens", "stop": "stop_strings"}
_SAMPLING = ("temperature", "top_k", "top_p", "min_p", "typical_p")
BATCHED_GENERATION = frozenset(
    (
        *_SAMPLING,
        *("do_sample", "max_new_tokens", "min_new_tokens", "eos_token_id"),
        *("repetition_penalty", "no_repeat_ngram_size", "bad_words_ids", "suppress_tokens", "sequence_bias"),
    )
)
"""The settings that the fast path follows. Any other takes the plain path."""
# These change the form of the result, which the backend must decide.
_RESERVED = frozenset(
    (
        *("max_length", "num_return_sequences", "return_dict_in_generate", "transformers_version"),
        *("output_attentions", "output_hidden_states", "output_logits", "output_scores"),
        *("data_format", "input_data_format", "return_row_col_info", "return_tensors"),
    )
)


class LocalSettings(BackendSettings):
    """The backend's own settings. The rest wait in `model_extra` until the processor is known."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    device: str = "auto"
    device_map: str | dict[str, int | str] | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    revision: str | None = None
    trust_remote_code: bool = False
    fast: bool = True
    batch_size: int = Field(32, ge=1, le=1024)
    cache_gb: float | None = Field(None, ge=0, allow_inf_nan=False)
    seed: int | None = None
    gpus: PositiveInt = 1
    max_memory: dict[int | str, int | str] | None = None
    attn_implementation: str | dict[str, str] | None = None
    quantization_config: dict[str, Any] | None = None
    load_in_4bit: bool = False
    load_in_8bit: bool = False
    enable_thinking: bool | None = None
    chat_template_kwargs: dict[str, Any] = Field({})

    @field_validator("max_memory")
    @classmethod
    def _number_the_gpus(cls, limits: dict[int | str, int | str]) -> dict[int | str, int | str]:
        """The keys of a JSON object are text, and accelerate knows a GPU only by an integer."""
        return {int(key) if str(key).isdecimal() else key: limit for key, limit in limits.items()}

    @field_validator("quantization_config", mode="before")
    @classmethod
    def _as_mapping(cls, config: Any) -> Any:
        """One of transformers' own configuration objects serves too."""
        return config.to_dict() if hasattr(config, "to_dict") else config

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> Self:
        values = {setting_name(key): value for key, value in settings.items() if value is not None}
        for key in values.keys() & {"device", "dtype"}:  # torch's own objects serve too
            values[key] = str(values[key]).lower().removeprefix("torch.")
        return super().read(values)

    @property
    def placement(self) -> str | dict[str, int | str] | None:
        """The `device_map` in force. Several GPUs, or a limit for each device, mean nothing without one."""
        return self.device_map or ("auto" if self.gpus > 1 or self.max_memory else None)

    @property
    def quantization(self) -> dict[str, Any]:
        short = {key: True for key in ("load_in_4bit", "load_in_8bit") if getattr(self, key)}
        return {**(self.quantization_config or {}), **short}

    @property
    def template_arguments(self) -> dict[str, Any]:
        short = {} if self.enable_thinking is None else {"enable_thinking": self.enable_thinking}
        return self.chat_template_kwargs | short

    @property
    def samples(self) -> bool:
        given = self.model_extra or {}
        return _asks_for_sampling(given) and given.get("top_k") != 1

    def overridden_by(self, call: Mapping[str, Any]) -> Self:
        """These settings with one call's own laid over them. A value of None takes a setting away."""
        given = self.model_dump(exclude_unset=True)
        if call.keys() & _SAMPLING:  # the call's own wish to sample, or not to, outranks the model's
            given.pop("do_sample", None)
        if call.get("do_sample") and given.get("temperature") == 0:
            del given["temperature"]
        return self.read({**given, "profile": self.profile, **{setting_name(k): v for k, v in call.items()}})

    def split(
        self, image_keys: Collection[str], generation_keys: Collection[str]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The settings of the image processor, and those of `generate` with the defaults filled in."""
        extra = self.model_extra or {}
        known = [key for key in (*image_keys, *generation_keys) if key not in _RESERVED and key[0] != "_"]
        for key, value in extra.items():
            if key not in known:
                hint = suggest(key, [*type(self).model_fields, *known])
                raise InputError(f"this model has no setting `{key}`; {hint}")
            if key.startswith("do_") and not isinstance(value, bool):
                raise InputError(f"`{key}` must be true or false, not {value!r}")
        image = {key: value for key, value in extra.items() if key in image_keys}
        return image, _generation({key: value for key, value in extra.items() if key not in image})


def setting_name(key: str) -> str:
    """The name that transformers has for a setting."""
    return _ALIASES.get(key, key)


def _asks_for_sampling(given: Mapping[str, Any]) -> bool:
    """Decoding is greedy unless a temperature above zero, another sampling setting or `do_sample` says so."""
    sample = given.get("do_sample", any(key in given for key in _SAMPLING)) and given.get("temperature") != 0
    return bool(sample)


def _generation(given: dict[str, Any]) -> dict[str, Any]:
    sample = _asks_for_sampling(given)
    settings = {"max_new_tokens": MAX_NEW_TOKENS, **given, "do_sample": sample}
    if type(limit := settings["max_new_tokens"]) is not int or limit < 1:
        raise InputError(f"`max_new_tokens` must be a whole number above zero, not {limit!r}")
    for key in given:
        if key in ("temperature", "repetition_penalty") and isinstance(given[key], int):
            settings[key] = float(given[key])  # transformers refuses a whole number
    return {key: value for key, value in settings.items() if sample or key not in _SAMPLING}
