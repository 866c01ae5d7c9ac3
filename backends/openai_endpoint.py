"""Where an `openai:` model is served, what is peculiar to that server, and which key it may be sent."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import SplitResult, parse_qsl, quote, quote_plus, unquote, urlsplit

from scaffoldlang.backends.credentials import HIDDEN, is_key, keys_in_path
from scaffoldlang.core.errors import InputError

DEFAULT_URL = "https://api.openai.com/v1"
_SHORTEST_KEY = 6
"""Anything shorter is a placeholder such as "x", which would be found in every word."""


@dataclass(frozen=True)
class KnownService:
    key_variable: str | None = None
    """The environment variable that holds the key. None if no key is needed."""
    token_limit: str | None = None
    """The one name under which the server reads a limit on the reply's length."""
    concurrency: int = 8
    key_header: str | None = None
    """A header that carries the key besides `Authorization`."""
    likely_token_limit: str | None = None
    """The name of that limit that is tried first, where it depends on the model behind the server."""
    server: str | None = None
    """The program that serves, if it resizes pictures in a way of its own."""
    takes_logprobs: bool = True
    """False if it is known to refuse or ignore them."""

    @property
    def is_hosted(self) -> bool:
        """Whether a vendor runs it, so that a model's name stands for the same weights in every run."""
        return self.key_variable is not None


# By the whole of `scheme://host:port`.
PROVIDERS = {
    r"https://(\w+\.)?api\.openai\.com:443": KnownService("OPENAI_API_KEY", "max_completion_tokens"),
    r"https://api\.anthropic\.com:443": KnownService("ANTHROPIC_API_KEY", takes_logprobs=False),
    r"https://generativelanguage\.googleapis\.com:443": KnownService("GEMINI_API_KEY", takes_logprobs=False),
    r"https://openrouter\.ai:443": KnownService("OPENROUTER_API_KEY"),
    r"https://[\w-]+\.(openai|services\.ai|cognitiveservices)\.azure\.com:443": KnownService(
        "AZURE_OPENAI_API_KEY", key_header="api-key", likely_token_limit="max_completion_tokens"
    ),
    # Ollama answers one request at a time.
    r"http://.*:11434": KnownService(token_limit="max_tokens", concurrency=2, server="ollama"),
}


class Endpoint:
    """A base URL with its credentials. `str()` of it holds none of them."""

    def __init__(
        self,
        base_url: str | None,
        api_key: str | None,
        api_key_env: str | None,
        headers: Mapping[str, str],
        query: Mapping[str, str],
    ) -> None:
        configured = os.environ.get("OPENAI_BASE_URL", "").strip() or DEFAULT_URL
        parts = _split(base_url or configured)
        self.origin = _origin(parts)
        self._path = parts.path.rstrip("/").removesuffix("/chat/completions")
        self._parts = parts
        self.url = f"{parts.scheme}://{parts.netloc}{self._path}"
        self.query = dict(parse_qsl(parts.query)) | dict(query)
        self.provider = next(
            (p for at, p in PROVIDERS.items() if re.fullmatch(at, self.origin)), KnownService()
        )
        # The OPENAI_* variables belong to OpenAI and to the server that OPENAI_BASE_URL pairs them with.
        self.owns_environment = self.provider.key_variable == "OPENAI_API_KEY" or (
            "://" in configured and self.origin == _origin(_split(configured))
        )
        self._key_variable = api_key_env or self.provider.key_variable
        self._key_is_named = bool(api_key_env)
        key = api_key or os.environ.get(self._key_variable or "")
        if not key and not api_key_env and self.owns_environment:
            key = os.environ.get("OPENAI_API_KEY")
        self._key = (key or "").strip()
        self._headers = {name.lower(): value for name, value in headers.items()}
        self._path_keys = [] if self.provider.is_hosted else keys_in_path(self._path)
        self._path_keys += [self._key] if len(self._key) >= _SHORTEST_KEY else []
        self._body_keys: set[str] = set()

    def __str__(self) -> str:
        path = "/".join(HIDDEN if part in self._path_keys else part for part in self._path.split("/"))
        return f"{self._parts.scheme}://{self._parts.netloc.rpartition('@')[2].lower()}{path}"

    @property
    def identity(self) -> dict[str, str]:
        """The query and the headers may pick a model, so all but their keys count.

        They count by their digest, since they may hold a key that is not recognised as one.
        """
        identity = {"endpoint": str(self)}
        if private := sorted(pair for pair in self._extras if not is_key(*pair)):
            identity["routing"] = hashlib.sha256(repr(private).encode()).hexdigest()[:16]
        return identity

    @property
    def has_key(self) -> bool:
        return bool(self._key or self._path_keys or self._body_keys) or any(
            is_key(*pair) for pair in self._extras
        )

    @property
    def _extras(self) -> list[tuple[str, str]]:
        return [*self.query.items(), *self._headers.items()]

    def hide(self, keys: Iterable[str]) -> None:
        """Keeps these keys, which travel in the body, out of messages too."""
        self._body_keys.update(keys)

    def headers(self) -> dict[str, str]:
        """The key and the user's own headers, in lower case. Raises if a key is needed and there is none."""
        if not self._key and self._key_is_named:
            # Not repeated here, since people put the key itself in its place.
            raise InputError("--api-key-env takes the name of an environment variable that is set")
        if not self.has_key and self._key_variable and not self._headers:
            raise InputError(
                f"{self} needs a key: set {self._key_variable}, or give --base-url for a server of your own"
            )
        headers = {"authorization": f"Bearer {self._key}"} if self._key else {}
        if self._key and self.provider.key_header:
            headers[self.provider.key_header] = self._key
        headers |= self._headers
        if not all(text.isascii() and text.isprintable() for pair in headers.items() for text in pair):
            raise InputError("the key or a header holds a line break or a character outside ASCII")
        return headers

    def redact(self, text: str) -> str:
        """`text` without credentials, which some servers repeat in their errors."""
        given = [self._key, self._parts.password or self._parts.username, *self._path_keys, *self._body_keys]
        given += [value for name, value in self._extras if name != "api-version"]
        secrets = {re.sub(r"^(Bearer|Basic) ", "", value) for value in given if value}
        spellings = {spell(secret) for secret in secrets for spell in (str, quote, quote_plus, unquote)}
        for secret in sorted(spellings, key=len, reverse=True):  # one key may be a part of another
            if len(secret) >= _SHORTEST_KEY:
                text = text.replace(secret, HIDDEN)
        return text


def _split(url: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        plain = parts.geturl().isprintable() and " " not in parts.netloc
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and plain:
            return parts
    except ValueError:
        pass
    raise InputError("the base URL must look like http://localhost:8000/v1 or https://HOST/v1")


def _origin(parts: SplitResult) -> str:
    return f"{parts.scheme}://{parts.hostname}:{parts.port or (443 if parts.scheme == 'https' else 80)}"
