import runpy
from pathlib import Path

import pytest

from tests.runs.studies import rows_of, saved, text_of

pytest.importorskip("optuna")
EXAMPLE = Path(__file__).parents[2] / "examples" / "optuna_search.py"


@pytest.mark.filterwarnings("ignore:.*(experimental|Wilcoxon|invalid value)")
def test_optuna_finds_the_labels_that_the_model_needs(tmp_path):
    data = saved(rows_of(tmp_path, 24), tmp_path / "data.jsonl")
    optimise = runpy.run_path(str(EXAMPLE))["optimise"]
    best, results = optimise(data, lambda messages: "yes" if "&" in text_of(messages) else "no", trials=6)
    assert best.settings.marks[0].labels == "symbols"
    assert (results.arms[1].n, results.arms[1].verdict) == (8, "helps")
