"""Small data files for tests."""

import io
import json

from PIL import Image


def png(shade):
    buffer = io.BytesIO()
    Image.new("RGB", (40, 30), (shade, 0, 0)).save(buffer, "png")
    return buffer.getvalue()


def write(path, content):
    """Text and bytes as they are; a list as JSON Lines in a .jsonl file; anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = "\n".join(map(json.dumps, content)) if path.suffix == ".jsonl" else json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def pictures(folder, *names):
    return [write(folder / name, png(shade)) for shade, name in enumerate(names)]
