"""Writing the files that present a run, a search, or several runs."""

import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from scaffoldlang.core.files import write_whole
from scaffoldlang.core.run_files import ANSWER_SHEET, ARM_SHEET, LATEX, MARKDOWN, PAGE, PICTURES, RESULTS
from scaffoldlang.optimize.store import BEST
from scaffoldlang.report.gallery import Gallery, arms_by_item, choose, within_room
from scaffoldlang.report.page import render_matrix, render_page
from scaffoldlang.report.pictures import Originals, album_key, fill_album
from scaffoldlang.report.search import SearchReport
from scaffoldlang.report.sheets import AnswerSheet, arm_rows, arm_sheet
from scaffoldlang.report.views import MatrixReport, RunReport
from scaffoldlang.runs.evaluator import Outcome
from scaffoldlang.runs.store import RunFolder


def publish(
    results: RunReport,
    folder: RunFolder,
    outcomes: Callable[[Collection[str]], Iterable[Outcome]],
    originals: Originals,
    pictured: int,
) -> None:
    """`outcomes` gives those of the items with some ids."""
    manifest, comparison = results.manifest, results.comparison
    for name, data in _tables(results, arm_rows(comparison)).items():
        folder.write(name, data)
    shown, wanted = choose(comparison, manifest.seed, pictured)
    album, answers = folder.journal(PICTURES), AnswerSheet()
    keys = fill_album(album, folder, [arm.name for arm in results.arms], originals, arms_by_item(wanted))

    def urls_of(pair: tuple[str, int]) -> list[str]:
        return [thumbnail["url"] for turn in album.get(keys.get(pair, ""), ()) for thumbnail in turn]

    gallery = Gallery(shown, within_room(wanted, urls_of, pictured), manifest.repeats)
    for outcome in outcomes(comparison.scores):
        answers.add_outcome(outcome)
        gallery.add(outcome, lambda record: album.get(album_key(record)))
    folder.write(PAGE, render_page(results, gallery.to_json()))
    folder.write(ANSWER_SHEET, bytes(answers))


def publish_winner(results: SearchReport, folder: RunFolder) -> SearchReport:
    """Writes `best.scaf`, unless the user has edited it, which the results then say."""
    if (path := folder.path / BEST).is_file():
        heading, _, spec = path.read_text("utf-8", "replace").partition("\n")
        if not heading.startswith("//") or spec.strip() != str(results.best).strip():
            remark = f"{path} has been edited, and is kept as it is; the report has the winner"
            return replace(results, remarks=(*results.remarks, remark))
    folder.write(BEST, f"// {results.conclusion}\n\n{results.best}".rstrip().encode() + b"\n")
    return results


def publish_matrix(results: MatrixReport) -> None:
    assert results.folder
    rows = [
        {"model": run.manifest.model.name, "data": run.manifest.data.name, **row}
        for run in results.runs
        for row in arm_rows(run.comparison)
    ]
    for name, data in (_tables(results, rows) | {PAGE: render_matrix(results)}).items():
        write_whole(results.folder / name, data, follow_links=False)


def _tables(results: RunReport | MatrixReport, rows: list[dict[str, object]]) -> dict[str, bytes]:
    return {
        RESULTS: json.dumps(results.to_json(), indent=2).encode(),
        ARM_SHEET: bytes(arm_sheet(rows)),
        MARKDOWN: results.to_markdown().encode(),
        LATEX: results.to_latex().encode(),
    }
