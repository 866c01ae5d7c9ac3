"""Stand-ins for models that point: each resizes a picture and writes a position as that model does."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from scaffoldlang.backends.profiles import known_profile
from tests.support import pictures


def target_on(size):
    """A picture with one dark box, off both middle lines and the diagonal, and that box."""
    box = [round(share * side) for share, side in zip((0.8, 0.24, 0.86, 0.32), size * 2, strict=True)]
    image = Image.new("L", size, 255)
    image.paste(0, box)
    return image, box


def by_area(least, most, patch=28):
    def resize(size):
        rounded = [max(1, round(side / patch)) * patch for side in size]
        tokens = math.prod(rounded) / patch**2
        if least <= tokens <= most:
            return rounded
        goal, to_whole = (most, math.floor) if tokens > most else (least, math.ceil)
        return [to_whole(side * math.sqrt(goal / math.prod(size))) * patch for side in size]

    return resize


def as_claude(size):
    for long_side in range(min(max(size), 1568), 0, -1):
        shrunk = [round(side * long_side / max(size)) for side in size]
        if math.prod(math.ceil(side / 28) for side in shrunk) <= 1568:
            break
    return shrunk


def scaled_to(full):
    return lambda size: (full, full)


class Pointer(NamedTuple):
    name: str
    counts_in: Callable
    """From a picture's size, the numbers that stand for its far corner."""
    writes: str
    server: str | None = None

    @property
    def profile(self):
        return known_profile(self.name, server=self.server)

    def reply(self, image):
        dark = np.asarray(image.convert("L")) < 128
        xs, ys = (np.flatnonzero(dark.any(axis)) for axis in (0, 1))
        sx, sy = np.divide(self.counts_in(image.size), image.size)
        x0, y0, x1, y1 = xs[0] * sx, ys[0] * sy, (xs[-1] + 1) * sx, (ys[-1] + 1) * sy
        return self.writes.format(x0=x0, y0=y0, x1=x1, y1=y1, x=(x0 + x1) / 2, y=(y0 + y1) / 2)

    def __call__(self, messages):
        return self.reply(pictures(messages)[-1])


BOX_2D = '```json\n[{{"bbox_2d": [{x0:.0f}, {y0:.0f}, {x1:.0f}, {y1:.0f}], "label": "box 1"}}]\n```'
POINTERS = [
    Pointer("Qwen/Qwen2-VL-7B-Instruct", scaled_to(1000), "({x0:.0f},{y0:.0f}),({x1:.0f},{y1:.0f})"),
    Pointer("Qwen/Qwen2.5-VL-7B-Instruct", by_area(4, 16384), BOX_2D),
    Pointer("qwen2.5vl:7b", by_area(1024, 4096), "[[{x:.0f}, {y:.0f}]]", "ollama"),
    Pointer("Qwen2.5-VL-3B-Q4_K_M.gguf", by_area(8, 4096), '<points x1="{x:.0f}" y1="{y:.0f}">', "llama.cpp"),
    Pointer(
        "ByteDance-Seed/UI-TARS-1.5-7B", by_area(4, 16384), "Action: click(start_box='({x:.0f},{y:.0f})')"
    ),
    Pointer(
        "UI-TARS-2B-SFT", scaled_to(1000), "click(start_box='<|box_start|>({x:.0f},{y:.0f})<|box_end|>')"
    ),
    Pointer("Qwen/Qwen3-VL-8B-Instruct", scaled_to(1000), "[[{x:.0f}, {y:.0f}]]"),
    Pointer("Qwen/Qwen3.5-9B", scaled_to(1000), '<think>(1, 2)?</think>{{"point_2d": [{x:.0f}, {y:.0f}]}}'),
    Pointer(
        "zai-org/GLM-4.5V",
        scaled_to(1000),
        "<|begin_of_box|>[[{x0:.0f},{y0:.0f},{x1:.0f},{y1:.0f}]]<|end_of_box|>",
    ),
    Pointer(
        "InternVL3-8B", scaled_to(1000), "<ref>box</ref><box>[[{x0:.0f}, {y0:.0f}, {x1:.0f}, {y1:.0f}]]</box>"
    ),
    Pointer("gemini-2.5-pro", scaled_to(1000), '[{{"box_2d": [{y0:.0f}, {x0:.0f}, {y1:.0f}, {x1:.0f}]}}]'),
    Pointer("gemini-robotics-er", scaled_to(1000), '[{{"point": [{y:.0f}, {x:.0f}], "label": "box"}}]'),
    Pointer("allenai/Molmo-7B-D", scaled_to(100), ' <point x="{x:.1f}" y="{y:.1f}" alt="box">box</point>'),
    Pointer("allenai/Molmo2-8B", scaled_to(1000), '<points coords="1 1 {x:03.0f} {y:03.0f}">box</points>'),
    Pointer("xlangai/Aguvis-7B-720P", scaled_to(1), "pyautogui.click(x={x:.4f}, y={y:.4f})"),
    Pointer("claude-sonnet-4-5", as_claude, "The box is at ({x:.0f}, {y:.0f})."),
]
