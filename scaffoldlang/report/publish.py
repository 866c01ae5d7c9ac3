"""Scoring a run folder, and writing all that is derived from its records."""

import json
from itertools import starmap

from scaffoldlang.core.files import write_whole
from scaffoldlang.core.progress import progress
from scaffoldlang.evaluation.run.folder import (
    ANSWER_SHEET,
    ARM_SHEET,
    LATEX,
    MARKDOWN,
    PAGE,
    PICTURES,
    RESULTS,
)
from scaffoldlang.evaluation.run.grading import Outcome
from scaffoldlang.evaluation.run.results import compare_arms
from scaffoldlang.evaluation.run.scoring import Scoring
from scaffoldlang.report.gallery import Gallery, choose
from scaffoldlang.report.page import render_page
from scaffoldlang.report.pictures import Studio, album_key, fill_album
from scaffoldlang.report.results import Results, Spent
from scaffoldlang.report.sheets import AnswerSheet, arm_sheet


def compare(scoring: Scoring, spent: Spent) -> Results:
    manifest = scoring.manifest
    arms = {arm.name: arm.variant for arm in manifest.arms}
    with progress(None, "item") as advance:

        def counted(outcome: Outcome) -> Outcome:
            advance(1)
            return outcome

        outcomes = map(counted, starmap(scoring.grader.outcome, scoring.folder.items()))
        return Results(manifest, compare_arms(scoring.task, arms, outcomes, manifest.seed), spent)


def publish(
    scoring: Scoring, results: Results, studio: Studio | None, pictured: int, template: str | None = None
) -> None:
    """A `template` extends the report's."""
    folder, manifest, comparison = scoring.folder, scoring.manifest, results.comparison
    write_whole(folder.path / RESULTS, json.dumps(results.to_json(), indent=2).encode())
    write_whole(folder.path / ARM_SHEET, bytes(arm_sheet(comparison)))
    write_whole(folder.path / MARKDOWN, results.to_markdown().encode())
    write_whole(folder.path / LATEX, results.to_latex().encode())
    gallery = Gallery(*choose(comparison, manifest.seed, pictured), manifest.repeats)
    album, answers = folder.journal(PICTURES), AnswerSheet()
    if studio:
        fill_album(album, scoring, studio, gallery.pictured)
    with progress(len(comparison.scores), "item") as advance:
        for item, placement in folder.items(comparison.scores):
            answers.add_outcome(outcome := scoring.grader.outcome(item, placement))
            gallery.add(outcome, lambda record: album.get(album_key(record)))
            advance(1)
    write_whole(folder.path / PAGE, render_page(results, gallery.to_json(), template))
    write_whole(folder.path / ANSWER_SHEET, bytes(answers))
