"""Reading the manifests of earlier formats. Their items, records and verdicts need no change."""

import re
from pathlib import Path
from typing import Any

from scaffoldlang.runs.manifest import FORMAT, UNKNOWN, Manifest, data_name


def read_manifest(entry: dict[str, Any]) -> Manifest:
    return Manifest.model_validate(_from_format_1(entry) if entry["format"] == 1 else entry)


def _from_format_1(entry: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept an arm's space in its name, and its voters and the run's marks in its text."""
    arms, marks = [], None
    for arm in entry["arms"]:
        text, marked, _ = arm["text"].partition("// marks: ")
        marks = UNKNOWN if marked else None
        voters = re.split(r"(?:\A|\n)voter .*\n", text)[1:] if text.startswith("voter ") else []
        space = re.sub(r"\[.*\]", "", arm["name"]) if arm["variant"] else arm["name"]
        arms.append(
            arm | {"space": space, "strategy": "vote" if voters else "single", "specs": voters or [text]}
        )
    data = entry["data"] | {"name": data_name(entry["data"]["path"] and Path(entry["data"]["path"]))}
    return entry | {"format": FORMAT, "arms": arms, "marks": marks, "data": data}
