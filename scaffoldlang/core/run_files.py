"""The names of the files in a run folder."""

from pathlib import Path

MANIFEST, ITEMS, RECORDS, VERDICTS = "manifest.json", "items.jsonl", "records.jsonl", "verdicts.jsonl"
PICTURES, RESULTS, ARM_SHEET, ANSWER_SHEET = "pictures.jsonl", "results.json", "results.csv", "answers.csv"
PAGE, CACHE, MARKDOWN, LATEX = "report.html", "cache", "tables.md", "tables.tex"
SEARCH, MATRIX = "search.json", "runs.json"
"""The files that mark the folder of a search, and that of several runs."""
FILES = MANIFEST, ITEMS, RECORDS, VERDICTS, PICTURES, RESULTS, ARM_SHEET, ANSWER_SHEET, PAGE, MARKDOWN, LATEX


def is_of_a_run(file: Path) -> bool:
    """Whether a run wrote `file`, which is then no data even if it lies in the data's folder."""
    return file.name in (*FILES, SEARCH, MATRIX) and any(
        map(Path.exists, map(file.with_name, (".lock", MATRIX)))
    )
