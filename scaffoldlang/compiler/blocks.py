"""The blocks that are not marks, and one variant's settings as typed values."""

import math
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from scaffoldlang.compiler.answers import Answer
from scaffoldlang.core.length import Length
from scaffoldlang.core.settings import Block, Color, Conflict, Gap, Side, Switch, Takes, Template, whole
from scaffoldlang.marks import KINDS, OWN_KINDS
from scaffoldlang.marks.base import Mark


class Canvas(Block):
    """How the picture is prepared: turned upright, resized, then padded. Marks are drawn afterwards."""

    kind = "canvas"

    max_side: Side | Literal["none"] = Field(
        default="none",
        description="Shrinks the picture until no side of the canvas, margins included, is longer.",
    )
    min_side: Side | Literal["none"] = Field(
        default="none",
        description="Enlarges the picture until its shorter side is this long. `max_side` wins.",
    )
    margin: Gap = Field(default=Length(0, "px"), description="Added on all four sides.")
    background: Color = Field(default="white", description="The colour of margins and gutters.")

    def conflicts(self) -> Iterator[Conflict]:
        if self.min_side != "none" and self.max_side != "none" and self.min_side > self.max_side:
            yield Conflict("min_side", "`min_side` is larger than `max_side`")


def _image_list(value: object) -> object:
    images = (value,) if isinstance(value, str) else value
    if isinstance(images, tuple) and len(set(images)) < len(images):
        raise ValueError("an image is listed twice")
    return images


class Prompt(Block):
    """The messages. `system`, `user` and `guide` are templates."""

    kind = "prompt"
    templates = ("system", "user", "guide")

    system: Literal["none"] | Template = Field(default="none", description="The system message.")
    user: Literal["auto"] | Template = Field(
        default="auto",
        description="The user message. `auto` is the guide (unless `system` shows it) and the question. "
        "The answer's instruction is appended if no template shows it, and so is the question if none "
        "reads `question` or `item`.",
    )
    images: Annotated[
        tuple[Literal["original", "overlay"], ...],
        BeforeValidator(_image_list),
        Takes("a list of `original` and `overlay`", ("original", "overlay")),
    ] = Field(
        default=("overlay",),
        description="Which pictures are sent. Originals come first, on the same canvas as their overlays.",
    )
    guide: Literal["auto", "none"] | Template = Field(
        default="auto",
        description="The explanation of the marks. `auto` writes it from the marks as laid out.",
    )
    cot: Literal["before", "after", "none"] = Field(
        default="none", description="Asks for step-by-step reasoning, before or after the user's text."
    )


_Few = Annotated[int, whole(1, 8), Takes("a whole number from 1 to 8")]
_Cuts = Annotated[int, whole(1, 32), Takes("a whole number from 1 to 32")]
_TileCount = Annotated[int, whole(1, 1024), Takes("a whole number from 1 to 1024")]
_Overlap = Annotated[float, Field(strict=True, ge=0, le=0.5), Takes("a number from 0 to 0.5")]


class Zoom(Block):
    """Finds where to look, crops the full-resolution source there, and asks again."""

    kind = "zoom"
    templates = ("look", "target")

    by: Literal["name", "score"] = Field(
        default="name",
        description="How the place is found: the model names it, or each cell's crop is asked whether it "
        "holds the target. `score` needs no marks.",
    )
    steps: Annotated[int, whole(0, 8), Takes("a whole number from 0 to 8")] = Field(
        default=1, description="How many times to crop. By `name`, the model is called `steps` + 1 times."
    )
    radius: Annotated[float, Field(strict=True, ge=0, le=100), Takes("a number from 0 to 100")] = Field(
        default=1,
        description="How many cells the crop reaches each way from a named point. "
        "It always holds the named regions, so 0 crops to just those.",
    )
    size: Side = Field(default=512, description="A crop is enlarged until its shorter side is this long.")
    show: Literal["plain", "overlay", "regrid"] = Field(
        default="regrid",
        description="What a crop carries: marks laid out afresh (`regrid`), those it had before "
        "(`overlay`), or none (`plain`; crops before the last are regridded).",
    )
    history: Switch = Field(
        default=True, description="By `name`: whether earlier turns are sent again with each crop."
    )
    look: Literal["auto"] | Template = Field(
        default="auto",
        description="The whole user message of a turn that asks where to look. `auto` is the usual one, "
        "with a request for the place instead of the answer. By `score` it is a yes-or-no question, "
        "which may read `target`.",
    )
    rows: _Few = Field(default=2, description="By `score`: how many rows of cells each step cuts.")
    cols: _Few = Field(default=2, description="By `score`: how many columns of cells each step cuts.")
    overlap: _Overlap = Field(
        default=0.2, description="By `score`: the share of a cell by which its crop grows on each side."
    )
    beam: _Few = Field(default=1, description="By `score`: how many of the best crops the next step cuts.")
    target: Literal["auto", "ask"] | Template = Field(
        default="auto",
        description="By `score`: what to look for. `ask` has the model name it in a first turn. "
        "`auto` takes it from the question's wording, and asks only if that fails.",
    )

    def conflicts(self) -> Iterator[Conflict]:
        if self.by == "score" and self.rows * self.cols == 1:
            yield Conflict("rows", "one cell leaves nothing to choose from", "raise `rows` or `cols`")

    @property
    def most_calls(self) -> int:
        """The most calls that finding the place takes, on one picture."""
        if self.by == "name" or not self.steps:
            return self.steps
        return sum(map(self.most_cells, range(self.steps))) + (self.target in ("auto", "ask"))

    def most_cells(self, step: int, pictures: int = 1) -> int:
        """The most crops that a step scores, counted from 0."""
        cells = self.rows * self.cols
        return cells * int(min(self.beam, pictures * cells**step) if step else pictures)


class Tiles(Block):
    """Cuts the picture into tiles, asks each the question, and combines the answers by their type."""

    kind = "tiles"

    rows: _Cuts | Literal["auto"] = Field(
        default="auto",
        description="How many rows. `auto` cuts as many as keep the model from shrinking a tile.",
    )
    cols: _Cuts | Literal["auto"] = Field(default="auto", description="How many columns, likewise.")
    at_least: _Few = Field(default=1, description="The fewest rows or columns that `auto` cuts.")
    max_tiles: _TileCount | Literal["auto"] = Field(
        default="auto",
        description="The most tiles that `auto` cuts one picture into. Past that, tiles are shrunk. "
        "`auto` is 64, or more if the marks do not fit on so few.",
    )
    overlap: _Overlap = Field(
        default=0.1,
        description="The share of a tile by which it grows on each side. Tiles that are counted do not grow.",
    )
    whole: Switch = Field(
        default=True,
        description="Whether the whole picture is asked too. It never is for a count or a list, "
        "nor if the marks do not fit on it.",
    )

    counts: Literal["auto"] | Switch = Field(
        default="auto",
        description="Whether an `integer` answer is a count, to be summed over the tiles. "
        "`auto` says so unless the question asks what or which, and not how many.",
    )

    @property
    def most_calls(self) -> int:
        """The most calls for one picture that the model does not shrink."""
        tiles = math.prod(self.at_least if cuts == "auto" else cuts for cuts in (self.rows, self.cols))
        return tiles + (self.whole and tiles > 1)


_OWN: tuple[type[Block], ...] = (Canvas, *OWN_KINDS, Prompt, Answer, Zoom, Tiles)
OWN_BLOCKS = {block.kind: block for block in _OWN}
BLOCKS: Mapping[str, type[Block]] = ChainMap(OWN_BLOCKS, KINDS)  # type: ignore[arg-type]
"""Other packages' marks are looked for only when a name is not one of ours."""


@dataclass(frozen=True)
class Settings:
    """One variant, with inheritance and defaults applied."""

    canvas: Canvas
    marks: tuple[Mark, ...]
    prompt: Prompt
    answer: Answer | None
    zoom: Zoom | None
    tiles: Tiles | None = None

    @property
    def needs_answer_type(self) -> bool:
        """Whether it gives no type of answer, though what it does depends on one."""
        depends = self.tiles or (self.zoom and self.zoom.by == "score")
        return bool(depends) and not (self.answer and "type" in self.answer.model_fields_set)

    @property
    def labels_regions(self) -> bool:
        """Whether it labels the regions that come with a picture."""
        return any(mark.kind == "marks" for mark in self.marks)
