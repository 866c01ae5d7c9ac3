"""How rightly, and how fast, real models' replies are read.

    python -m benchmarks.reading FOLDER [--only SOURCE ...] [--show]

FOLDER holds `.jsonl` files. A line has `source`, `type` (`choice`, `number` or `mark`), `choices`, `reply`
and `says`: the answer that the reply gives, or null if it gives none. A reply is read wrongly if the value
differs from `says`, and is left unread if `says` has a value and the reader has none.
"""

import argparse
import json
import math
import time
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image

import scaffoldlang as sl

MARKS = 600


@cache
def _marked_screen() -> sl.Compiled:
    corners = ((number % 30 * 60, number // 30 * 60) for number in range(MARKS))
    marks = [{"box": [x, y, x + 50, y + 50], "id": number} for number, (x, y) in enumerate(corners)]
    spec = sl.parse("marks { labels: ids }, answer { type: point }, prompt { images: [] }")
    return spec.compile(Image.new("RGB", (1800, 1200)), marks=marks)


def read(row: dict[str, Any]) -> Any:
    """The reader's value for one line."""
    if row["type"] != "mark":
        return sl.Answer(type=row["type"]).parse(row["reply"], row["choices"])
    matches = _marked_screen().next(row["reply"]).result.matches
    return matches[0].label if matches else None


def outcome(value: Any, says: Any) -> str:
    """`right`, `wrong` or `unread`."""
    if value is None:
        return "right" if says is None else "unread"
    same = math.isclose(value, says) if isinstance(says, float) else value == says
    return "right" if same else "wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description="How rightly, and how fast, real models' replies are read.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="SOURCE", help="reads only the replies from these")
    parser.add_argument("--show", action="store_true", help="prints the end of each reply that is not right")
    args = parser.parse_args()
    lines = (line for path in sorted(args.folder.glob("*.jsonl")) for line in path.read_bytes().splitlines())
    rows = [row for row in map(json.loads, lines) if not args.only or row["source"] in args.only]
    if not rows:
        parser.error("there are no such replies")
    _marked_screen().next("")
    start = time.process_time()
    values = [read(row) for row in rows]
    seconds = time.process_time() - start
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row, value in zip(rows, values, strict=True):
        counts[f"{row['source']} ({row['type']})"][result := outcome(value, row["says"])] += 1
        if args.show and result != "right":
            print(f"{result}: read {value!r}, reference {row['says']!r}: {row['reply'][-300:]!r}")
    counts["all"] = sum(counts.values(), Counter())
    print(f"{'source':36}{'replies':>8}{'right':>8}{'wrong':>8}{'unread':>8}")
    for name, count in counts.items():
        shares = "".join(f"{count[key] / count.total():8.1%}" for key in ("right", "wrong", "unread"))
        print(f"{name:36}{count.total():8}{shares}")
    print(f"{seconds / len(rows) * 1000:.2f} ms of CPU time for each reply")


if __name__ == "__main__":
    main()
