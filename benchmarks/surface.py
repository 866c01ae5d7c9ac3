"""Every command and its Python call, on a small and a large input. Prints the rows of a Markdown table.

python -m benchmarks.surface PHOTO_FOLDER... [--only WORD...]

A command is timed as a whole process. A Python call is timed in a new process that has imported the package's
parts. Calls go to a server on loopback that answers at once, on the same cores. The inputs need 3 GB of disk.
"""

import argparse
import csv
import io
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from benchmarks.render import SCAFFOLDC, mosaic, regions, saved
from benchmarks.run_rate import server, write_data
from scaffoldlang.cli.inputs import find_images

ROUNDS, ROW_SECONDS = 3, 3
MILLION = "dots { rows: 2..11, cols: 2..11 }\ncanvas { max_side: 601..700, margin: %s }\n"
IN_PYTHON = """
import sys, time, scaffoldlang as sl
[getattr(sl, name) for name in sl.__all__ if name != "probe"]
model = sl.model("openai:mock", base_url=sys.argv[2])
start = time.perf_counter()
exec(sys.argv[1])
print(time.perf_counter() - start)
"""


class Case(NamedTuple):
    """`MODEL` stands for the server's options, and `out` is a folder that does not exist yet."""

    name: str
    given: str
    command: str
    python: str | None = None


def rendering(given: str, spec: str, image: str) -> Case:
    call = f"sl.load({spec!r}).compile({image!r}).save('one.jpg')"
    return Case("render", given, f"{spec} {image} -o one.jpg", call)


def asking(given: str, spec: str, image: str) -> Case:
    call = f"sl.ask({spec!r}, {image!r}, 'Is there a cup?', model)"
    return Case("ask", given, f"ask {spec} {image} -q 'Is there a cup?' MODEL", call)


def running(given: str, data: str, limit: int) -> Case:
    command = f"run plain scaffold --data {data} --limit {limit} MODEL -o out"
    return Case(
        "run", given, command, f"sl.run(['plain', 'scaffold'], {data!r}, model, 'out', limit={limit})"
    )


def planning(given: str, data: str) -> Case:
    command = f"run plain scaffold --data {data} MODEL -o out --dry-run"
    return Case(
        "run --dry-run", given, command, f"sl.run(['plain', 'scaffold'], {data!r}, model, dry_run=True)"
    )


def searching(given: str, space: str, data: str) -> Case:
    command = f"search {space} --data {data} --budget 300 MODEL -o out"
    return Case(
        "search", f"{given}, 300 calls", command, f"sl.search({space!r}, {data!r}, model, 300, 'out')"
    )


CASES = [
    Case("list", "the presets", "list"),
    Case("check", "a preset", "check scaffold", "sl.load('scaffold')"),
    Case("check", "a million variants", "check million.scaf", "sl.load('million.scaf').variant_at(-1)"),
    Case("check --image", "a photo", "check grounding_grid --image photo.jpg"),
    Case("check --image", "50 megapixels, 40 x 40 cells", "check dense.scaf --image huge.jpg"),
    Case("show", "a million variants", "show million.scaf", "str(sl.load('million.scaf'))"),
    Case("fmt", "a million variants", "fmt million.scaf"),
    rendering("a photo", "scaffold", "photo.jpg"),
    rendering("50 megapixels", "scaffold", "huge.jpg"),
    rendering("2560 x 1440, 40 x 40 cells", "dense.scaf", "screen.jpg"),
    Case(
        "render",
        "2560 x 1440, 500 polygons",
        "set_of_mark screen.jpg --marks marks.json -o one.jpg",
        "import json; marks = json.load(open('marks.json'));"
        "sl.load('set_of_mark').compile('screen.jpg', marks=marks).save('one.jpg')",
    ),
    Case(
        "locate",
        "50 megapixels, 40 x 40 cells",
        "locate dense.scaf huge.jpg [[1234]]",
        "sl.load('dense.scaf').compile('huge.jpg').locate('[[1234]]')",
    ),
    asking("a photo", "scaffold", "photo.jpg"),
    asking("50 megapixels", "scaffold", "huge.jpg"),
    Case(
        "ask",
        "64 frames of 1280 x 720",
        "ask scaffold_sequence frames --together -q 'Is there a cup?' MODEL",
        "from glob import glob; frames = sorted(glob('frames/*'));"
        "sl.ask('scaffold_sequence', frames, 'Is there a cup?', model)",
    ),
    running("100 rows, 2 arms", "100.csv", 100),
    running("100 of 50,000 rows", "50000.csv", 100),
    running("100 rows of a 2 GB Parquet file", "big.parquet", 100),
    planning("50,000 rows", "50000.csv"),
    planning("a 2 GB Parquet file", "big.parquet"),
    Case("rescore", "100 rows, 1 arm", "rescore ran-100", "sl.rescore('ran-100')"),
    Case("rescore", "50,000 rows, 1 arm", "rescore ran-50000", "sl.rescore('ran-50000')"),
    Case("score", "100 rows", "score --replies 100.csv", "sl.score(replies='100.csv')"),
    Case("score", "50,000 rows", "score --replies 50000.csv", "sl.score(replies='50000.csv')"),
    searching("182 variants, 100 rows", "general", "100.csv"),
    searching("a million variants, 100 rows", "million.scaf", "100.csv"),
    Case("synth", "100 items", "synth counting -o out", "sl.synth('counting', 'out')"),
    Case("synth", "2,000 items", "synth counting -o out --n 2000", "sl.synth('counting', 'out', n=2000)"),
]


def write_inputs(photos: Sequence[Path], work: Path, needed: str) -> None:
    """The costly ones only if the text `needed` names them."""
    images = [Image.open(path).convert("RGB") for path in photos]
    images[0].save(work / "photo.jpg", quality=90)
    mosaic(images, (8660, 5774)).save(work / "huge.jpg", quality=90)
    mosaic(images, (2560, 1440)).save(work / "screen.jpg")
    saved(work / "frames", [image.resize((1280, 720)) for image in islice(cycle(images), 64)], ".jpg")
    (work / "marks.json").write_text(json.dumps(regions("polygons", (2560, 1440))))
    (work / "dense.scaf").write_text("grid { rows: 40, cols: 40, labels: numbers }")
    (work / "million.scaf").write_text(MILLION % " | ".join(f"{px}px" for px in range(100)))
    pictures = [json.loads(line)["image"] for line in write_data(photos, work, 100).read_text().splitlines()]
    for count in (100, 50_000):
        write_rows(work, pictures, count, scored=f"ran-{count}" in needed)
    if "big.parquet" in needed:
        write_parquet(work / "big.parquet", images)


def write_rows(work: Path, pictures: Sequence[str], count: int, scored: bool) -> None:
    """Each row has a path of its own, which is a link to one of the `pictures`."""
    import scaffoldlang as sl

    (work / str(count)).mkdir()
    rows = []
    for index, picture in enumerate(islice(cycle(pictures), count)):
        os.link(work / picture, work / (name := f"{count}/{index}.jpg"))
        answer = ("yes", "no")[index % 2]
        rows.append(
            {"image": name, "question": f"Is there a cup {index}?", "answer": answer, "reply": "Yes."}
        )
    with (work / f"{count}.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    if scored:  # rescoring reads no picture, so none is sent
        blind = sl.parse("prompt { images: [] }")
        sl.run(blind, work / f"{count}.csv", lambda _: "Yes.", work / f"ran-{count}", pictures=0)


def write_parquet(path: Path, images: Sequence[Image.Image]) -> None:
    """Photos in row groups of 100, as the Hugging Face Hub has them. A trailer makes each one distinct."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def jpeg(image: Image.Image) -> bytes:
        image.save(buffer := io.BytesIO(), "jpeg", quality=97)
        return buffer.getvalue()

    rows = (
        {
            "image": {"bytes": data + b"%d" % index, "path": None},
            "question": "Is there a cup?",
            "answer": "no",
        }
        for index, data in enumerate(cycle(map(jpeg, images)))
    )
    table = pa.Table.from_pylist(list(islice(rows, 100)))
    with pq.ParquetWriter(path, table.schema, compression="none", use_dictionary=False) as writer:
        while path.stat().st_size < 2e9:
            writer.write_table(pa.Table.from_pylist(list(islice(rows, 100))))


def once(words: Sequence[str], work: Path) -> tuple[float, int, str]:
    """Seconds, peak megabytes and standard output, with an empty call cache."""
    with tempfile.TemporaryDirectory(dir=work) as scratch, tempfile.TemporaryFile("w+") as printed:
        environment = {**os.environ, "SCAFFOLDLANG_CACHE": f"{scratch}/cache"}
        start = time.perf_counter()
        process = subprocess.Popen(
            words, stdout=printed, stderr=subprocess.DEVNULL, cwd=work, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - start
        if process.returncode not in (0, int("--image" in words)):  # `check` gives 1 for a warning
            raise SystemExit(f"failed: {shlex.join(words)}")
        if (work / "out").exists():
            (work / "out").rename(f"{scratch}/out")
        printed.seek(0)
        return seconds, usage.ru_maxrss // 1024, printed.read()


def rounds(words: Sequence[str], work: Path) -> list[tuple[float, int, str]]:
    done = [once(words, work)]
    while len(done) < ROUNDS and sum(seconds for seconds, *_ in done) < ROW_SECONDS:
        done.append(once(words, work))
    return done


def row(case: Case, work: Path, url: str) -> str:
    words = shlex.split(case.command.replace("MODEL", f"-m openai:mock --base-url {url}"))
    seconds, memory, _ = min(rounds([*SCAFFOLDC, *words], work))
    python = ""
    if case.python:
        calls = rounds([sys.executable, "-c", IN_PYTHON, case.python, url], work)
        python = f"{min(float(printed) for *_, printed in calls):.3f} s"
    return f"| `{case.name}` | {case.given} | {seconds:.2f} s | {memory} MB | {python} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", help="JPEG photos of about 640 x 480")
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD", help="of a command or its input")
    args = parser.parse_args()
    cases = [case for case in CASES if any(word in f"{case.name} {case.given}" for word in args.only)]
    with tempfile.TemporaryDirectory() as name, server(0) as url:
        # In another process, since the peak memory of this one counts towards that of its children.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_inputs, find_images(args.folders), Path(name), str(cases)).result()
        for case in cases:
            print(row(case, Path(name), url), flush=True)


if __name__ == "__main__":
    main()
