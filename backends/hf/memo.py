"""A checkpoint's identity and profile, kept on disk: importing transformers to learn them takes seconds."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from scaffoldlang.backends.hf.settings import LocalSettings
from scaffoldlang.backends.hf.versions import stamp
from scaffoldlang.core.errors import ScaffoldError
from scaffoldlang.core.files import write_whole
from scaffoldlang.core.profile import Profile

_CODE = ("scaffoldlang.backends.hf", "scaffoldlang.core", "torch", "torchvision", "transformers")


class Facts(NamedTuple):
    identity: dict[str, Any]
    profile: Profile


def remembered(name: str, version: str, settings: LocalSettings, read: Callable[[], Facts]) -> Facts:
    """What `read` gives, or gave when all that it depends on was the same."""
    from huggingface_hub import constants

    if settings.trust_remote_code:  # that code may lie in another repository, which `version` does not pin
        return read()
    key = repr((name, version, settings, _code(), _hardware(settings)))
    path = Path(constants.HF_ASSETS_CACHE, "scaffoldlang", f"{hashlib.sha256(key.encode()).hexdigest()}.json")
    with suppress(OSError, ValueError, KeyError, TypeError):
        identity, fields = json.loads(path.read_bytes())
        return Facts(identity, Profile(**fields | {"size": fields["size"] and tuple(fields["size"])}))
    facts = read()
    with suppress(ScaffoldError):  # a folder that cannot be written costs only time
        write_whole(path, json.dumps([facts.identity, vars(facts.profile)]).encode())
    return facts


def _code() -> list[str]:
    return [stamp(Path(spec.origin).parent) for spec in map(find_spec, _CODE) if spec and spec.origin]


def _hardware(settings: LocalSettings) -> object:
    """All that `dtype=auto` depends on besides the checkpoint. Only torch can tell it."""
    if settings.dtype != "auto":
        return None
    from scaffoldlang.backends.hf import hardware

    device = hardware.choose_device(settings.device)
    return device.type, hardware.choose_dtype("auto", device, None)
