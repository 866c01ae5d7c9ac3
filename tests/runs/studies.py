"""Small data sets, and models whose every reply is known."""

import json
import re

from PIL import Image

from tests.backends.server import pictures


def photo(path, shade, size=(320, 240)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (shade % 256, 120, shade // 256)).save(path)
    return path


def rows_of(folder, count, each=1):
    """`each` questions a picture. The answer is always yes, and each question holds its number."""
    paths = [photo(folder / f"{number}.png", number) for number in range(-(-count // each))]
    return [
        {"id": f"q{n}", "image": str(paths[n // each]), "question": f"Is item {n} here?", "answer": "yes"}
        for n in range(count)
    ]


def saved(rows, path):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def text_of(messages):
    content = messages[-1]["content"]
    return content if isinstance(content, str) else content[-1]["text"]


def number_in(messages):
    """A follow-up does not repeat the question, so the earlier turns are searched too."""
    texts = (text_of(messages[:end]) for end in range(len(messages), 0, -1))
    return int(re.search(r"item (\d+)", "\n".join(texts))[1])


def is_marked(messages):
    """Whether `scaffold` sent this: it alone has a system message."""
    return messages[0]["role"] == "system"


class Model:
    """`answer(number, marked)` gives each reply."""

    def __init__(self, answer=lambda number, marked: "[[yes]]"):
        self.answer, self.seen, self.sizes = answer, [], []

    def __call__(self, messages):
        self.seen.append((number_in(messages), is_marked(messages)))
        self.sizes.append({picture.size for picture in pictures(messages)})
        return self.answer(*self.seen[-1])


def figures(results, *ignored):
    """The JSON of results, without what depends on the clock or on what this start had to pay."""
    ignored = "calls", "judge_calls", "cache_hits", "total_calls", "usage", "cost", *ignored
    kept = {key: value for key, value in results.to_json().items() if key not in ignored}
    return kept | {"arms": [arm | {"latency": None} for arm in kept["arms"]]}


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
