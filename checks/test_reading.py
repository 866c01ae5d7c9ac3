"""The reader, against real models' logged replies."""

import json
from collections import Counter

from benchmarks.reading import outcome, read


def test_real_replies_are_seldom_misread_or_left_unread(shared):
    files = (shared / "data" / "replies").glob("*.jsonl")
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    counts = Counter(outcome(read(row), row["says"]) for row in rows)
    assert len(rows) > 1000
    assert counts["wrong"] <= 0.01 * len(rows) and counts["unread"] <= 0.04 * len(rows)
