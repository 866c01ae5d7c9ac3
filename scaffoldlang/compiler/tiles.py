"""Cutting a picture into tiles, as SAHI does (Akyon et al., 2022)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image

from scaffoldlang.compiler.blocks import Tiles
from scaffoldlang.compiler.layout import Shot, Stage
from scaffoldlang.compiler.zoom import in_whole_pixels
from scaffoldlang.core.geometry import Box, Size
from scaffoldlang.core.picture import Picture
from scaffoldlang.marks.regions import Region

_KEPT = 0.9
"""A picture that keeps this much of its width and height does not count as shrunk."""
_USUAL_SIDE = 2048
"""What a model is taken to shrink the longer side to, if nothing is known of it."""
_LEAST_SIDE = 4
_REACH = 0.25
"""How far a cut may move from its even place, as a share of a tile."""
_SEARCHED_SIDE = 1024
"""A picture is reduced to about this, along its shorter side, while cuts are sought."""
_HIDDEN = Region(Box(-2, -2, -1, -1))
"""Stands in for a region that another tile labels, so that the others keep their numbers."""
_EDGE = 24
"""Neighbouring pixels that differ by this much in a channel lie on an edge."""


class Tile(NamedTuple):
    core: Box
    """The cores of a picture's tiles cover it, and do not overlap."""
    window: Box
    """The core with its overlap."""


def count_tiles(size: Size, tiles: Tiles, stage: Stage, limit: int, room: float) -> tuple[int, int]:
    """Rows and columns: the fewest tiles that the model does not shrink, and of those the squarest.

    Each leaves `room` to be enlarged so many times. If that takes more than `limit` tiles,
    they are the ones that it shrinks least.
    """

    def options(cuts: int | str, side: int) -> range:
        most = max(1, side // _LEAST_SIDE)
        least = min(most, cuts if isinstance(cuts, int) else tiles.at_least)
        return range(least, (least if isinstance(cuts, int) else min(most, max(least, limit))) + 1)

    def tile(shape: tuple[int, int]) -> Size:
        width, height = (
            math.ceil(room * side / cuts * (1 + tiles.overlap * min(2, cuts - 1)))
            for side, cuts in zip(size, shape[::-1], strict=True)
        )
        return width, height

    rows, cols = options(tiles.rows, size[1]), options(tiles.cols, size[0])
    most = max(limit, rows[0] * cols[0])
    shapes = [(r, c) for r in rows for c in range(cols[0], min(cols[-1], most // r) + 1)]
    shapes.sort(key=lambda shape: (math.prod(shape), max(tile(shape))))
    whole_enough = (shape for shape in shapes if _kept(tile(shape), stage) >= _KEPT)
    return next(whole_enough, None) or max(shapes, key=lambda shape: _kept(tile(shape), stage))


def _kept(size: Size, stage: Stage) -> float:
    """How much of its resolution a picture keeps on its way into the model, along the worse axis."""
    profile = stage.profile
    kept = min(fitted / side for fitted, side in zip(profile.fit(size), size, strict=True))
    if stage.canvas.max_side != "none":
        return min(kept, stage.canvas.max_side / max(size))
    return kept if profile.resizes else _USUAL_SIDE / max(size)


def cut_evenly(window: Box, rows: int, cols: int, overlap: float) -> list[Tile]:
    xs, ys = _even(window.x0, window.x1, cols), _even(window.y0, window.y1, rows)
    cores = (Box(x0, y0, x1, y1) for y0, y1 in pairwise(ys) for x0, x1 in pairwise(xs))
    return _grown(cores, window, rows, cols, overlap)


def cut_between_objects(picture: Picture, rows: int, cols: int, overlap: float) -> list[Tile]:
    """Moves each cut to the line nearby that crosses the fewest edges. Each row has cuts of its own."""
    width, height = picture.size
    factor = max(1, min(picture.size) // _SEARCHED_SIDE)
    edges = _edges(picture.image.reduce(factor) if factor > 1 else picture.image)
    cores = []
    for y0, y1 in pairwise(_quietest(edges.sum(axis=1), factor, height, rows)):
        band = edges[y0 // factor : -(-y1 // factor)]
        cores += [
            Box(x0, y0, x1, y1) for x0, x1 in pairwise(_quietest(band.sum(axis=0), factor, width, cols))
        ]
    return _grown(iter(cores), Box(0, 0, width, height), rows, cols, overlap)


def _grown(cores: Iterator[Box], window: Box, rows: int, cols: int, overlap: float) -> list[Tile]:
    dx, dy = overlap * window.width / cols, overlap * window.height / rows
    return [Tile(core, in_whole_pixels(core.grow(dx, dy), window) if overlap else core) for core in cores]


def _even(start: float, end: float, parts: int) -> list[int]:
    return [round(start + (end - start) * at / parts) for at in range(parts + 1)]


def _edges(image: Image.Image) -> np.ndarray:
    """Whether each pixel differs from the one to its right or the one below it."""
    edges = np.zeros(image.size[::-1], bool)
    for channel in image.split():
        values = np.asarray(channel, np.int16)
        edges[:, :-1] |= abs(np.diff(values, axis=1)) >= _EDGE
        edges[:-1] |= abs(np.diff(values, axis=0)) >= _EDGE
    return edges


def _quietest(crossed: np.ndarray, factor: int, length: int, parts: int) -> list[int]:
    """Cuts from 0 to `length`, given the edges that each line crosses in the reduced picture."""
    cuts, reach = _even(0, length, parts), int(_REACH * length / parts / factor)
    # A cut keeps a little clear of an object, whose rim would otherwise show in the other tile.
    near = np.convolve(crossed, np.ones(5))[2:-2]
    for at in range(1, parts) if reach else ():
        even = cuts[at] // factor
        lines = np.arange(even - reach, min(even + reach + 1, len(near)))
        cuts[at] = int(lines[np.lexsort((abs(lines - even), near[lines]))[0]]) * factor
    return cuts


def shot_of(shot: Shot, tile: Tile, disjoint: bool) -> Shot:
    """What to show of a tile. If tiles are `disjoint`, a region is labelled only where its point lies."""
    regions = shot.regions
    if regions and disjoint:
        regions = tuple(each if owns(tile, each.point, shot.size) else _HIDDEN for each in regions)
    return replace(shot, window=tile.window, area=tile.window, regions=regions)


def owns(tile: Tile, point: Sequence[float], size: Size) -> bool:
    """Whether the point lies in the tile's core. One on a cut belongs to the tile after it."""
    x, y = (min(max(at, 0), side - 0.5) for at, side in zip(point, size, strict=True))
    return tile.core.x0 <= x < tile.core.x1 and tile.core.y0 <= y < tile.core.y1
