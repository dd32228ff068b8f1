"""The look of every figure, and its export."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from lowdeg.display._blocks import Plot
from lowdeg.display._panel import COLOURS, SCRIPT_FONT, Panel
from lowdeg.display._values import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("svg", "pdf", "png")
# In inches. The width is that of one column of a two-column paper.
PANEL_WIDTH, PANEL_HEIGHT = 3.4, 2.5

_STYLE: Any = {
    "font.size": 9,
    "mathtext.fontset": "dejavusans",
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.labelsize": SCRIPT_FONT,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "errorbar.capsize": 2,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "svg.fonttype": "path",
    "svg.hashsalt": "lowdeg",  # With the dates left out, the same figure gives the same file.
}
_UNDATED: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": {"CreationDate": None},
    "png": {"Software": None},
}


def shades(count: int) -> list[tuple[float, float, float, float]]:
    """Colours from light to dark for an ordered family of curves, such as growing d."""
    from matplotlib import colormaps

    return [colormaps["viridis"](0.8 * (1 - index / (count - 1)) if count > 1 else 0.3) for index in range(count)]


def tint(colour: Any, strength: float = 0.2) -> tuple[float, ...]:
    """A pale, opaque shade of a colour. Where transparent ones overlap, they match nothing in the legend."""
    from matplotlib.colors import to_rgb

    return tuple(strength * part + 1 - strength for part in to_rgb(colour))


def literal(text: object) -> str:
    """Keep matplotlib from reading a user's text as a formula, or from hiding it in a legend."""
    shown = printable(str(text)).replace("$", r"\$")
    return " " + shown if shown.startswith("_") else shown


@contextmanager
def style() -> Iterator[None]:
    """Apply the look of a report, and leave the user's own settings as they were."""
    import matplotlib.style
    from cycler import cycler

    with matplotlib.style.context(["default", _STYLE | {"axes.prop_cycle": cycler(color=COLOURS)}]):
        yield


def draw(plot: Plot) -> "Figure":
    """Draw a report's figure, in lowdeg's own style and unknown to pyplot: one column wide, panel below panel."""
    from matplotlib.figure import Figure

    from lowdeg.display._layout import place_legend, shorten_ticks

    with style():
        figure = Figure(figsize=(PANEL_WIDTH, PANEL_HEIGHT * plot.panels), layout="constrained")
        axes = figure.subplots(plot.panels, squeeze=False)[:, 0]
        plot.draw(*map(Panel, axes))
        for ax in axes:
            shorten_ticks(ax)
        legends_height = sum(place_legend(ax) for ax in axes)
        figure.set_figheight(figure.get_figheight() + legends_height)
    return figure


def export(plot: Plot) -> dict[str, bytes]:
    """The figure as SVG, PDF and PNG."""
    figure = draw(plot)
    files = {}
    with style():
        for kind in FORMATS:
            buffer = io.BytesIO()
            figure.savefig(buffer, format=kind, metadata=_UNDATED[kind])
            figure.set_layout_engine("none")  # The first save settles the layout, which is the slow part.
            files[kind] = buffer.getvalue()
    return files
