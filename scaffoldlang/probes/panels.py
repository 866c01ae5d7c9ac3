"""The few kinds of plot that figures are made of. A panel with no data is false, and is left out."""

import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from PIL import Image

from scaffoldlang.core.geometry import Box
from scaffoldlang.evaluation.statistics import Array
from scaffoldlang.probes.estimates import Estimates

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00")
_PLAIN = "#666666"
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # `$` is a label
    "pdf.fonttype": 42,
}
_MOST_TICKS, _MOST_WRITTEN = 16, 36


def _colored(series: Mapping[str, Estimates]) -> list[tuple[str, Estimates, str]]:
    colors = cycle(_COLORS)
    named = [(name, each, _PLAIN if "plain" in name else next(colors)) for name, each in series.items()]
    return [entry for entry in named if entry[1]]


@dataclass
class Curves:
    title: str
    x: str
    y: str
    series: Mapping[str, Estimates]
    level: float | None = None
    """What no effect would give."""
    inches = 3.4, 2.5

    def __bool__(self) -> bool:
        return any(self.series.values())

    def draw(self, axes: Axes) -> None:
        for name, each, color in _colored(self.series):
            steps = np.arange(len(each.value))
            axes.plot(
                steps, each.value, color=color, label=name, lw=1.3, marker="." if len(steps) < 9 else ""
            )
            axes.fill_between(steps, each.low, each.high, color=color, alpha=0.18, lw=0)
        if self.level is not None:
            axes.axhline(self.level, color="black", lw=0.6, ls=":")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, nbins=8))
        axes.set(title=self.title, xlabel=self.x, ylabel=self.y)
        axes.legend()


@dataclass
class BarChart:
    title: str
    y: str
    groups: Sequence[str]
    series: Mapping[str, Estimates]
    inches = 3.4, 2.5

    def __bool__(self) -> bool:
        return any(self.series.values())

    def draw(self, axes: Axes) -> None:
        shown, places = _colored(self.series), np.arange(len(self.groups))
        for index, (name, each, color) in enumerate(shown):
            at = places + 0.8 * (index + 0.5) / len(shown) - 0.4
            axes.bar(at, each.value, 0.8 / len(shown), color=color, label=name)
            axes.vlines(at, each.low, each.high, color="black", lw=0.8)
        step = math.ceil(len(places) / _MOST_TICKS)
        crowded = sum(len(name) + 1 for name in self.groups[::step]) > 48
        axes.set_xticks(places[::step], self.groups[::step], rotation=90 * crowded)
        axes.set(ylabel=self.y)
        axes.set_title(self.title, pad=16)
        axes.legend(
            loc="lower center",
            bbox_to_anchor=(0.5, 0.97),
            ncols=3,
            columnspacing=0.8,
            handlelength=0.8,
            handletextpad=0.3,
            fontsize=7,
        )


@dataclass
class Matrix:
    title: str
    x: str
    y: str
    values: Array
    columns: Sequence[str] | None = None
    rows: Sequence[str] | None = None
    scale: Sequence[Array] = ()
    """The values of all panels that share its colours."""
    signed: bool = False
    inches: tuple[float, float] = 2.9, 2.4

    def __bool__(self) -> bool:
        return bool(np.isfinite(self.values).any())

    def draw(self, axes: Axes) -> None:
        every = np.concatenate([np.ravel(each) for each in (self.values, *self.scale)])
        low, high = np.nanmin(every), np.nanmax(every)
        if self.signed:
            low, high = -max(-low, high), max(-low, high)
        colors = matplotlib.colormaps["RdBu_r" if self.signed else "viridis"].with_extremes(bad="#eeeeee")
        image = axes.imshow(self.values, colors, vmin=low, vmax=high, aspect="auto", interpolation="nearest")
        axes.figure.colorbar(image, ax=axes, pad=0.03)
        for axis, names in ((axes.xaxis, self.columns), (axes.yaxis, self.rows)):
            if names and len(names) <= _MOST_TICKS:
                crowded = axis is axes.xaxis and sum(len(name) + 1 for name in names) > 32
                axis.set_ticks(range(len(names)), names, rotation=90 * crowded)
            else:
                axis.set_major_locator(MaxNLocator(integer=True, nbins=8))
        if self.columns and self.values.size <= _MOST_WRITTEN:
            for row, col in np.argwhere(np.isfinite(self.values)):
                value = self.values[row, col]
                ink = "black" if np.dot(image.to_rgba(value), (0.3, 0.6, 0.1, 0)) > 0.5 else "white"
                text = f"{value:.2f}" if max(-low, high) > 0.1 else f"{value:.2g}"
                axes.text(col, row, text, ha="center", va="center", color=ink, fontsize=6)
        axes.set(title=self.title, xlabel=self.x, ylabel=self.y)


@dataclass
class Heat:
    """Values on the patches of `area`, over a picture."""

    title: str
    picture: Image.Image
    area: Box
    values: Array
    high: float
    outline: Box | None = None
    key: str = ""
    """What the colour bar is called, if this panel has one."""
    inches = 1.7, 1.8

    def __bool__(self) -> bool:
        return bool(np.isfinite(self.values).any())

    def draw(self, axes: Axes) -> None:
        area = self.area
        axes.imshow(self.picture.convert("L"), "gray", vmin=0, vmax=255)
        extent = area.x0, area.x1, area.y1, area.y0
        image = axes.imshow(
            self.values, "viridis", vmin=0, vmax=self.high, alpha=0.8, extent=extent, interpolation="nearest"
        )
        if box := self.outline:
            axes.add_patch(Rectangle((box.x0, box.y0), box.width, box.height, fill=False, color="red", lw=1))
        if self.key:
            axes.figure.colorbar(image, cax=axes.inset_axes((1.05, 0, 0.06, 1)), label=self.key)
        axes.set_title(self.title)
        axes.set_axis_off()


Panel = Curves | BarChart | Matrix | Heat


def render(rows: Sequence[Sequence[Panel]]) -> dict[str, bytes]:
    """The figure as files by suffix; none if no panel has data."""
    if not (rows := [kept for row in rows if (kept := [panel for panel in row if panel])]):
        return {}
    heights = [max(panel.inches[1] for panel in row) for row in rows]
    width = max(sum(panel.inches[0] for panel in row) for row in rows)
    with matplotlib.rc_context(_STYLE):
        figure = Figure((width, sum(heights)), layout="constrained")
        strips = figure.subfigures(len(rows), squeeze=False, height_ratios=heights)[:, 0]
        for strip, row in zip(strips, rows, strict=True):
            cells = strip.subplots(1, len(row), squeeze=False, width_ratios=[p.inches[0] for p in row])[0]
            for axes, panel in zip(cells, row, strict=True):
                panel.draw(axes)
        files = {}
        for suffix, metadata in (("png", None), ("pdf", {"CreationDate": None})):
            figure.savefig(file := io.BytesIO(), format=suffix, dpi=200, metadata=metadata)
            files[suffix] = file.getvalue()
    return files
