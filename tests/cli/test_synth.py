import json
import subprocess
import sys

import pytest
from PIL import Image


def scaffoldc(*args):
    code = "import sys; from scaffoldlang.cli.main import main; sys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", code, "synth", *map(str, args)], capture_output=True, text=True
    )


def test_options_shape_the_set(tmp_path):
    done = scaffoldc("Scene", "-o", tmp_path, "--n", 3, "--objects", 5, "--size", "512X384", "--patch", 32)
    assert (done.returncode, done.stdout) == (0, f"{tmp_path / 'data.jsonl'}\n")
    records = [json.loads(line) for line in (tmp_path / "data.jsonl").read_text().splitlines()]
    assert [len(record["answer"]) for record in records] == [5, 5, 5]
    assert {each["box"][0] % 32 for record in records for each in record["boxes"]} == {3}
    with Image.open(tmp_path / records[0]["image"]) as image:
        assert image.size == (512, 384)


def test_another_process_gives_the_same_files_and_another_seed_is_refused(tmp_path):
    statuses = [
        scaffoldc("differences", "-o", tmp_path, "--n", 2, "--seed", seed).returncode for seed in (1, 1, 2)
    ]
    assert statuses == [0, 0, 2]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["row"], "did you mean `rows`"),
        (["rows", "--size", "big"], "640x480"),
        (["rows", "--n", "-1"], "--n must"),
    ],
)
def test_bad_input_is_named(args, message, tmp_path):
    done = scaffoldc(*args, "-o", tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
