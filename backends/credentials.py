"""Telling a key from a setting, so that keys stay out of identities and messages.

A key is known by its name or by its look. Whatever is not a key may choose the model, and so must stay.
"""

import re
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

HIDDEN = "[hidden]"

# Matched against a name in snake case.
_KEY_NAME = re.compile(
    r"(^|_)(\w*(api|access|secret|auth)_?(key|token)s?|key|key_id|token|\w*secret|pass(word|wd|phrase)?|pwd"
    r"|auth(orization|entication)?|bearer|cookie|credentials?|jwt|sig(nature)?)$"
)
_HARMLESS_NAME = re.compile(
    r"(^|_)((cache|idempotency|model|partition|routing|sort)_key"
    r"|(bos|end|eos|image|mask|pad|sep|start|stop|think|unk|video)_token)$"
)
_KEY_PREFIX = re.compile(r"(Bearer |Basic |sk[-_]|gsk_|hf_|nvapi-|xai-|AIza|eyJ)[\w.~+/=-]{6,}")
_SCHEMA_NAMES = ("properties", "$defs")
"""Below these, a name such as `password` is a field of the answer."""
_COLLECTIONS = ("accounts", "deployments", "endpoints", "models", "projects")
"""In a path, what follows one of these is a name, however random it looks."""


def is_key(name: str, value: str) -> bool:
    """Whether a header, a query parameter or a field of the body carries a key."""
    return _names_key(name) or bool(_KEY_PREFIX.fullmatch(value))


def without_keys(value: Any, found: list[str]) -> Any:
    """JSON data without the keys that it holds at any depth. They are added to `found`."""
    if isinstance(value, list | tuple):
        return type(value)(without_keys(entry, found) for entry in value)
    if isinstance(value, str) and _KEY_PREFIX.fullmatch(value):
        found.append(value)
        return HIDDEN
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, entry in value.items():
        if _names_key(str(name)) and (texts := _texts(entry)):
            found += texts
        else:
            kept[name] = entry if name in _SCHEMA_NAMES else without_keys(entry, found)
    return kept


def keys_in_path(path: str) -> list[str]:
    """The segments of a URL's path that are keys."""
    return [
        segment
        for before, segment in pairwise(path.split("/"))
        if before not in _COLLECTIONS
        and (_looks_like_key(unquote(segment)) or (_names_key(before) and len(segment) >= 8))
    ]


def _names_key(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", "_", name).lower()
    return bool(_KEY_NAME.search(words)) and not _HARMLESS_NAME.search(words)


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list | tuple):
        return [
            text for entry in (value.values() if isinstance(value, dict) else value) for text in _texts(entry)
        ]
    return [value] if isinstance(value, str) else []


def _looks_like_key(text: str) -> bool:
    """It starts as keys do, calls itself one, is a UUID, or is too long and too jumbled to be a name."""
    if _KEY_PREFIX.fullmatch(text) or re.fullmatch(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text):
        return True
    if len(text) >= 12 and re.search(r"(?i)secret|(^|[^a-z])(api)?(key|token)([^a-z]|$)", text):
        return True
    runs = re.findall(r"[A-Za-z0-9]+", text)
    if any(len(run) >= 16 and not run.isalpha() and not run.isdigit() for run in runs):
        return True
    kinds = [[(c.isdigit(), c.isupper()) for c in run] for run in runs]
    changes = sum(a != b for run in kinds for a, b in pairwise(run))
    return len(text) >= 16 and max(map(len, runs), default=0) >= 9 and changes >= 0.35 * len(text)
