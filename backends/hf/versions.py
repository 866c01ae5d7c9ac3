"""Which state of a checkpoint a name stands for now."""

import hashlib
import json
import re
from pathlib import Path

from scaffoldlang.core.errors import InputError

_MODEL_FILES = (".bin", ".jinja", ".json", ".model", ".py", ".safetensors", ".tiktoken", ".txt")


def current_version(name: str, revision: str | None) -> str:
    """The commit on the Hub (the one last seen, if the Hub cannot be reached), or a folder's stamp."""
    from huggingface_hub import hf_hub_download

    if (folder := Path(name)).is_dir():
        if not (folder / "config.json").is_file():
            raise InputError(f"the folder `{name}` holds no model: it has no config.json")
    elif not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
        raise InputError(f"`{name}` is neither a folder nor a name on the Hugging Face Hub")
    try:
        if folder.is_dir():
            return stamp(folder)
        return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
    except Exception as error:
        raise InputError(f"cannot load `{name}`: {' '.join(str(error).split())}") from error


def stamp(folder: Path) -> str:
    """A digest of the sizes and times of the weights, settings and code that lie directly in `folder`."""
    stats = [(path.name, path.stat()) for path in sorted(folder.iterdir()) if path.suffix in _MODEL_FILES]
    stamps = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats]
    return hashlib.sha256(json.dumps(stamps).encode()).hexdigest()
