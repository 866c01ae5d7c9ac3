"""The rival in `run_rate`: Inspect AI, fed by the plain Pillow loop. Run by an interpreter that has it.

python benchmarks/inspect_loop.py DATA URL OUT
"""

import json
import os
import sys
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, ContentImage, ContentText
from inspect_ai.scorer import includes
from PIL import Image
from pillow_loop import scaffold


def main(data: Path, url: str, out: Path) -> None:
    out.mkdir()
    samples = []
    for row in map(json.loads, data.read_text().splitlines()):
        original, overlay = data.with_name(row["image"]), out / row["image"]
        scaffold(Image.open(original)).save(overlay)
        pictures = [ContentImage(image=str(path)) for path in (original, overlay)]
        messages = [
            ChatMessageSystem(content="The second picture has 6 x 6 dots, labelled (row,column)."),
            ChatMessageUser(content=[*pictures, ContentText(text=row["question"])]),
        ]
        samples.append(Sample(input=messages, target=row["answer"]))
    os.environ.update(LOOPBACK_BASE_URL=url, LOOPBACK_API_KEY="unused")
    (log,) = inspect_ai.eval(
        inspect_ai.Task(dataset=samples, scorer=includes()),
        model="openai-api/loopback/mock",
        max_connections=32,
        log_dir=str(out),
        display="none",
    )
    (out / "results.json").write_text(json.dumps({"n": log.results.completed_samples}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
