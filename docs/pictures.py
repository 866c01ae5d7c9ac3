"""Draws each spec in the docs that is followed by a link to `images/spec-NAME.jpg`."""

import json
import re
from pathlib import Path

import scaffoldlang as sl

DOCS = Path(__file__).parent
EXAMPLES = DOCS.parent / "examples"
PICTURED = re.compile(r"```scaf\n([^`]*)```\n\n!\[[^\]]*\]\((?:docs/)?(images/spec-[\w-]+\.jpg)\)")


def main() -> None:
    marks = json.loads((EXAMPLES / "coffee.marks.json").read_text())
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for text, name in PICTURED.findall(page.read_text()):
            spec = sl.parse(text)
            wanted = any(mark.kind == "marks" for mark in spec.settings.marks)
            image = spec.compile(EXAMPLES / "coffee.jpg", marks=marks if wanted else None).image
            image.save(DOCS / name, quality=80, subsampling=0)


if __name__ == "__main__":
    main()
