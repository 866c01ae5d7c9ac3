"""Checking the settings that API and function models share."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt, ValidationError, field_validator

from scaffoldlang.backends.base import Backend
from scaffoldlang.backends.profiles import read_profile
from scaffoldlang.core.errors import InputError, suggest
from scaffoldlang.core.message import Request, to_openai
from scaffoldlang.core.picture import WireFormat
from scaffoldlang.core.profile import Profile


class BackendSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    concurrency: PositiveInt | None = None
    max_retries: NonNegativeInt = Backend.max_retries
    image_format: WireFormat = "auto"
    profile: Any = None

    @field_validator("image_format", mode="before")
    @classmethod
    def _any_spelling(cls, value: object) -> str:
        return str(value).lower().replace("jpg", "jpeg")

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            if first["type"] == "extra_forbidden":
                raise InputError(f"unknown setting `{name}`; {suggest(name, cls.model_fields)}") from None
            raise InputError(f"setting `{name}`: {first['msg']}") from None

    async def encode_ahead(self, request: Request) -> None:
        """Pictures keep their encodings. One that cannot be encoded is reported by the call."""
        with suppress(InputError):
            await asyncio.to_thread(to_openai, request, self.image_format)

    def profile_or(self, default: Profile, detail: str | None = None) -> Profile:
        return default if self.profile is None else read_profile(self.profile, detail)
