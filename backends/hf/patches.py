"""Which part of a picture each of its tokens covers, family by family."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scaffoldlang.backends.hf.checkpoint import Checkpoint
from scaffoldlang.core.geometry import Box, Point, Size

Tokens = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class PatchGrid:
    """Tokens that tile an area. Masks and cells are (row, column), from the top left."""

    tokens: Tokens
    """rows x columns."""
    area: Box
    """In pixels of the picture that the processor is given."""

    def covered(self, box: Box, share: float = 0) -> Mask:
        """The patches that `box` overlaps, and of which it covers at least `share`."""
        xs, ys = self._edges()

        def overlap(edges: NDArray[np.float64], start: float, end: float) -> NDArray[np.float64]:
            return np.diff(edges.clip(start, end)) / np.diff(edges)

        cover = np.outer(overlap(ys, box.y0, box.y1), overlap(xs, box.x0, box.x1))
        return cover > max(share - 1e-9, 1e-9)

    def centred_in(self, box: Box) -> Mask:
        """Boxes that tile the area share its patches out, each to one."""
        xs, ys = ((edges[:-1] + edges[1:]) / 2 + 1e-6 for edges in self._edges())
        return np.outer((box.y0 <= ys) & (ys < box.y1), (box.x0 <= xs) & (xs < box.x1))

    def cell(self, point: Point) -> tuple[int, int]:
        """The patch that holds `point`, or the nearest."""
        xs, ys = self._edges()
        return int((ys[1:-1] <= point[1]).sum()), int((xs[1:-1] <= point[0]).sum())

    def _edges(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        (rows, cols), area = self.tokens.shape, self.area
        return np.linspace(area.x0, area.x1, cols + 1), np.linspace(area.y0, area.y1, rows + 1)


def patch_grids(checkpoint: Checkpoint, size: Size) -> list[PatchGrid]:
    """The tokens of a picture of `size`, numbered from 0 among its own. A tiled picture has a second, coarser
    grid: the whole of it once more.
    """
    return FAMILIES[checkpoint.config.model_type](checkpoint, Image.new("RGB", size))


def _row_by_row(rows: int, cols: int, first: int = 0) -> Tokens:
    return first + np.arange(rows * cols).reshape(rows, cols)


def _merged(checkpoint: Checkpoint, image: Image.Image) -> list[PatchGrid]:
    """Qwen stretches the picture, and merges squares of patches into tokens."""
    _, rows, cols = checkpoint.preprocess(image)["image_grid_thw"][0].tolist()
    merge = checkpoint.image_setting("merge_size")
    return [PatchGrid(_row_by_row(rows // merge, cols // merge), Box(0, 0, *image.size))]


def _tiled(checkpoint: Checkpoint, image: Image.Image) -> list[PatchGrid]:
    """SmolVLM stretches the picture to whole tiles, and reads them one after another."""
    output, whole = checkpoint.preprocess(image), Box(0, 0, *image.size)
    rows, cols = (int(output[key][0][0]) for key in ("rows", "cols"))
    side = math.isqrt(checkpoint.processor.image_seq_len)
    tiles = np.arange(rows * cols * side**2).reshape(rows, cols, side, side)
    detail = PatchGrid(tiles.transpose(0, 2, 1, 3).reshape(rows * side, cols * side), whole)
    overview = PatchGrid(_row_by_row(side, side, tiles.size), whole)
    return [detail, overview] if tiles.size else [overview]


def _cropped(checkpoint: Checkpoint, image: Image.Image) -> list[PatchGrid]:
    """LLaVA may pad the picture to a square; then it scales it, and keeps the middle."""
    height, width = checkpoint.preprocess(image)["pixel_values"].shape[-2:]
    processor, setting = checkpoint.processor, checkpoint.image_setting
    pads = setting("do_pad") and type(processor.image_processor).__name__.startswith("Llava")
    seen: tuple[float, float] = (max(image.size), max(image.size)) if pads else image.size
    if setting("do_center_crop"):
        size = dict(setting("size")) if setting("do_resize") else {"width": seen[0], "height": seen[1]}
        if short := size.get("shortest_edge"):
            size = {"width": seen[0] * short / min(seen), "height": seen[1] * short / min(seen)}
        seen = seen[0] * width / size["width"], seen[1] * height / size["height"]
    area = Box(0, 0, *image.size).grow((seen[0] - image.width) / 2, (seen[1] - image.height) / 2)
    first = processor.num_additional_image_tokens - (processor.vision_feature_select_strategy == "default")
    return [
        PatchGrid(_row_by_row(height // processor.patch_size, width // processor.patch_size, first), area)
    ]


FAMILIES: dict[str, Callable[[Checkpoint, Image.Image], list[PatchGrid]]] = {
    "idefics3": _tiled,
    "llava": _cropped,
    "qwen2_5_vl": _merged,
    "qwen2_vl": _merged,
    "qwen3_vl": _merged,
    "smolvlm": _tiled,
}
