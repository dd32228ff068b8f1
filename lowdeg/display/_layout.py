"""Keep the legend off the data and the ticks apart, also on axes as narrow as a paper's column."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.legend import Legend
from matplotlib.path import Path
from matplotlib.ticker import LogFormatterSciNotation
from matplotlib.transforms import Bbox, ScaledTranslation

from lowdeg.display._panel import SCRIPT_FONT

_NARROW_INCHES = 3.4
_SMALL_FONT = 7.5
_MOST_COLUMNS = 3
_CLEARANCE_INCHES = 0.03
_SCRIPT = re.compile(r"(?<!\\)\$[^$]*[_^][^$]*\$")


class _PlainTicks(LogFormatterSciNotation):
    """The ticks of a logarithmic axis as 300 and 0.01, where all of them are that short."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        power = super().__call__(x, pos)
        return f"{x:g}" if power and _has_short_ticks(self.axis) else power


def _has_short_ticks(axis: Any) -> bool:
    low, high = sorted(axis.get_view_interval())
    return bool(low > 1e-4 and high < 1e6 and high < 1e6 * low)


def shorten_ticks(ax: Axes) -> None:
    """Labels such as 3 x 10^2 run together, and their exponents are tiny. Write them out, or else larger."""
    if not _is_narrow(ax):
        return
    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(axis.get_major_formatter(), LogFormatterSciNotation):
            axis.set_major_formatter(_PlainTicks())
            axis.set_minor_formatter(_PlainTicks(minor_thresholds=(1, 0.3)))
            if not _has_short_ticks(axis):
                axis.set_tick_params(which="both", labelsize=SCRIPT_FONT)


def place_legend(ax: Axes) -> float:
    """Put the legend of the axes, if any, in a free spot, or else below them. Return the inches that it takes there."""
    old = ax.get_legend()
    if old is None or not ax.get_legend_handles_labels()[0]:
        return 0
    ax.get_xlim()  # Reading the limits brings automatic ones up to date.
    figure = ax.figure
    look: dict[str, Any] = {"title": old.get_title().get_text() or None}
    if _is_narrow(ax):
        has_scripts = any(map(_SCRIPT.search, ax.get_legend_handles_labels()[1]))
        size = SCRIPT_FONT if has_scripts else min(old.prop.get_size_in_points(), _SMALL_FONT)
        look |= {"fontsize": size, "title_fontsize": size, "labelspacing": 0.25, "handletextpad": 0.5}
    if not _covers_data(ax.legend(**look), ax):
        return 0
    # The ticks and the label of the x axis lie between the axes and the legend.
    labelled = ax.xaxis.get_tightbbox() or ax.bbox
    below = ax.transAxes + ScaledTranslation(0, (labelled.y0 - ax.bbox.y0) / figure.dpi, figure.dpi_scale_trans)
    look |= {"loc": "upper center", "bbox_to_anchor": (0.45, 0), "bbox_transform": below}
    look |= {"columnspacing": 1, "borderpad": 0, "borderaxespad": 0.3, "frameon": False}
    for columns in range(_MOST_COLUMNS, 0, -1):
        box = ax.legend(ncols=columns, **look).get_window_extent()
        if box.width <= 1.1 * ax.bbox.width:
            break
    return float(box.height / figure.dpi)


def shrink_long_labels(ax: Axes, legend_inches: float) -> None:
    """Set the title and the label of the y axis smaller if they are longer than the axes, less the legend's room."""
    height = ax.bbox.height - legend_inches * ax.figure.dpi
    for text, room in ((ax.title, ax.bbox.width), (ax.yaxis.label, height)):
        length = max(text.get_window_extent().size)
        size = float(text.get_fontsize())
        least = SCRIPT_FONT if _SCRIPT.search(text.get_text()) else _SMALL_FONT
        if length > room and size > least:
            text.set_fontsize(max(size * room / length, least))


def _covers_data(legend: Legend, ax: Axes) -> bool:
    """Whether a legend touches anything that is drawn on the axes, or does not fit between their sides."""
    box = legend.get_window_extent()
    if box.overlaps(ax.bbox) and (box.width > ax.bbox.width or box.height > ax.bbox.height):
        return True
    seen = Bbox.intersection(box.padded(_CLEARANCE_INCHES * ax.figure.dpi), ax.bbox)
    if seen is None:
        return False
    if any(seen.overlaps(part.get_window_extent()) for part in (*ax.texts, *ax.patches)):
        return True
    return any(path.intersects_bbox(seen, filled=filled) for path, filled in _outlines(ax))


def _is_narrow(ax: Axes) -> bool:
    return bool(ax.bbox.width < _NARROW_INCHES * ax.figure.dpi)


def _outlines(ax: Axes) -> Iterator[tuple[Path, bool]]:
    """Each line, marker, error bar and shaded region in pixels, and whether it is filled."""
    for line in ax.lines:
        path = line.get_transform().transform_path(line.get_path())
        if line.get_linestyle() != "None":
            yield path, False
        if line.get_marker() != "None":
            for x, y in np.asarray(path.vertices):
                yield Path.circle((x, y), line.get_markersize() * ax.figure.dpi / 144), True
    for collection in ax.collections:
        for path in collection.get_paths():
            yield collection.get_transform().transform_path(path), isinstance(collection, PolyCollection)
