"""The nine probes as users run them."""

import json

import numpy as np
import pytest
from PIL import Image

import scaffoldlang as sl
from scaffoldlang.cli.main import main
from scaffoldlang.probes.options import ProbeOptions
from scaffoldlang.probes.run import PROBES, run_probes
from tests.probes import helpers  # noqa: F401 (skips without the extra)
from tests.support import COFFEE

pytestmark = pytest.mark.model


def estimates(result):
    return [each for conditions in result["summary"].values() for each in conditions.values()]


@pytest.mark.parametrize("family", ["qwen2_5_vl", "llava"])
def test_all_nine_from_the_command_line(tiny, family, tmp_path, capsys):
    words = [
        "probe",
        "all",
        "-m",
        f"hf:{tiny(family).name}",
        "-o",
        str(tmp_path),
        "--n",
        "2",
        "--objects",
        "5",
    ]
    assert main([*words, "--param", "max_new_tokens=12", "--listing", "--window", "1", "--json"]) == 0
    results = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [result["probe"] for result in results] == list(PROBES)
    for result in results:
        name = result["probe"]
        assert json.loads((tmp_path / f"{name}.json").read_text()) == result
        assert result["figures"] == [f"{name}.png", f"{name}.pdf"]
        assert np.ptp(np.array(Image.open(tmp_path / f"{name}.png"))[..., :3], axis=2).max() > 50  # coloured
        assert (measured := [each for each in estimates(result) if each["n"] > 1])
        assert all(each["interval"][0] <= each["value"] <= each["interval"][1] for each in measured)


def test_a_model_that_names_nothing_gets_a_note_and_no_blank_figure(tiny, tmp_path, capsys):
    words = ["probe", "gap", "-m", f"hf:{tiny().name}", "-o", str(tmp_path), "--n", "1"]
    assert main([*words, "--set", "rows.labels=none", "--param", "max_new_tokens=4"]) == 0
    printed = capsys.readouterr()
    assert "no data" in printed.out
    assert "named none of the 15 objects" in printed.err
    assert [path.name for path in tmp_path.iterdir()] == ["gap.json"]


@pytest.mark.parametrize("marks", ["columns { count: 3, shuffle: true }", "grid { rows: 2, cols: 3 }"])
def test_other_partitions_on_a_data_file(backend, tmp_path, marks):
    data = sl.synth("scene", tmp_path / "data", n=12, objects=4)
    names, spec = ["traversal", "lens", "swap", "symbols"], sl.parse(marks)
    options = ProbeOptions(n=3, reference=True)
    results = [*run_probes(names, options, model=backend(), out=tmp_path, spec=spec, data=data)]
    assert results[0]["detail"]["objects"] == {"shown": 12, "named": {"plain": 12, "scaffold": 12}}
    assert "traversal-objects.png" in results[0]["figures"]
    assert results[1]["detail"]["partitions"][-1] in ("3", "C2")
    assert all(estimates(result)[0]["n"] for result in results)


def test_photos_of_several_shapes_with_and_without_boxes(backend, tmp_path):
    tall = Image.open(COFFEE).resize((200, 400))
    rows = [{"image": COFFEE}, {"image": COFFEE, "question": "Again?"}, {"image": tall}]
    model = backend()
    assert sl.probe("lens", model=model, out=tmp_path, data=rows)["summary"]["own_label"]["plain"]["n"] == 2
    assert "no `boxes`" in sl.probe("attention", model=model, out=tmp_path, data=rows)["notes"][0]
    with pytest.raises(sl.InputError, match="`boxes` column"):
        sl.probe("swap", model=model, out=tmp_path, data=rows)
    rows = [{"image": COFFEE, "boxes": '[{"box": [100, 20, 300, 200], "Name": "Cup"}]'}]
    result = sl.probe("gap", model=model, out=tmp_path, data=rows, reference=True)
    assert result["detail"]["replies"][0]["named"] == ["cup"]
    vsr = [{"image": COFFEE, "caption": "The cup is on the saucer.", "label": 1}]
    assert (
        sl.probe("icg", model=model, out=tmp_path, data=vsr, task="vsr")["summary"]["icg"]["plain"]["n"] == 1
    )


def test_a_result_is_replaced_only_by_the_same_run(backend, tmp_path):
    first = sl.probe("icg", model=backend(), out=tmp_path, n=2)
    assert sl.probe("icg", model=backend(), out=tmp_path, n=2) == first
    with pytest.raises(sl.InputError, match="not from a run with these settings"):
        sl.probe("icg", model=backend(), out=tmp_path, n=3)
    assert json.loads((tmp_path / "icg.json").read_text()) == first


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("atention", {}, "did you mean `attention`"),
        ("icg", {"n": 0}, "--n must be"),
        ("icg", {"layers": (22, 27)}, r"within 0\.\.2"),
        ("icg", {"model": "openai:x"}, "needs a local one"),
        ("icg", {"spec": "plain"}, "no partitions"),
        ("icg", {"spec": "ablations/structure"}, "variants"),
        ("icg", {"out": COFFEE / "in"}, "not a folder"),
        ("icg", {"data": [{"image": "absent.png"}]}, "no image"),
        ("icg", {"data": [{"image": COFFEE, "boxes": [{"box": [1, 1, 9, 9]}]}]}, "needs a `name`"),
        ("icg", {"data": [{"image": COFFEE, "boxes": "cup"}]}, "`boxes` is a list"),
        ("lens", {"spec": sl.parse("rows { labels: none }")}, "needs labels"),
    ],
)
def test_bad_input_is_refused_before_the_weights_load(tiny, tmp_path, name, settings, message):
    model = tiny()
    with pytest.raises(sl.InputError, match=message):
        sl.probe(name, **{"model": model, "out": tmp_path, **settings})
    assert "model" not in vars(model.checkpoint)


@pytest.mark.parametrize(
    ("family", "settings", "message"),
    [("gemma3", {}, "is a gemma3 model"), ("llava", {"temperature": 1}, "greedily")],
)
def test_models_that_cannot_be_probed(tiny, tmp_path, family, settings, message):
    with pytest.raises(sl.InputError, match=message):
        sl.probe("icg", model=tiny(family, **settings), out=tmp_path)


def test_a_fast_path_that_fails_its_check_stops_a_probe(context, monkeypatch):
    monkeypatch.setattr("scaffoldlang.probes.context.fast_path_fault", lambda _: "its scores differ")
    with pytest.raises(sl.ScaffoldError, match="its scores differ"):
        context().tracer  # noqa: B018
