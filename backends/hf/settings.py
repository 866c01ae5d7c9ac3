"""The settings of a local model, sorted by who reads them: the backend, the processor or `generate`."""

from collections.abc import Collection, Mapping
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field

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

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> Self:
        values = {_ALIASES.get(key, key): value for key, value in settings.items() if value is not None}
        for key in values.keys() & {"device", "dtype"}:  # torch's own objects serve too
            values[key] = str(values[key]).lower().removeprefix("torch.")
        return super().read(values)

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


def _generation(given: dict[str, Any]) -> dict[str, Any]:
    """Decoding is greedy unless a temperature above zero, another sampling setting or `do_sample` says so."""
    sample = given.get("do_sample", any(key in given for key in _SAMPLING)) and given.get("temperature") != 0
    settings = {"max_new_tokens": MAX_NEW_TOKENS, **given, "do_sample": bool(sample)}
    if type(limit := settings["max_new_tokens"]) is not int or limit < 1:
        raise InputError(f"`max_new_tokens` must be a whole number above zero, not {limit!r}")
    for key in given:
        if key in ("temperature", "repetition_penalty") and isinstance(given[key], int):
            settings[key] = float(given[key])  # transformers refuses a whole number
    return {key: value for key, value in settings.items() if sample or key not in _SAMPLING}
