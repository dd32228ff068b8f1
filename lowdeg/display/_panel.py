"""One axes of a figure, with the style to draw in: that of a report, or the one that a user gave to `plot`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.container import Container
    from matplotlib.lines import Line2D
    from numpy.typing import ArrayLike

# The palette of Okabe and Ito, which readers with any common colour blindness can tell apart, less its pale yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#777777"
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
# In points. A superscript or a subscript has 0.7 of this size, and journals ask for at least 7.
SCRIPT_FONT = 10
_DASHES = ("-", "--", "-.", ":")


def _report_colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


@dataclass
class _Curve:
    """The parts of one curve that have been drawn."""

    lines: list["Line2D"] = field(default_factory=list)
    points: list["Line2D"] = field(default_factory=list)
    legend_entries: list["Artist | Container"] = field(default_factory=list)


class Panel:
    """What a result draws on.

    Curves are numbered from 0, and the parts of one curve, such as a prediction and its simulated points, share a
    number. A curve has the same colour in every panel. In `line` and `points`, `look` is any option of a Matplotlib
    line under its full name, and the user's own options win over it.

    All else is drawn on `ax`: bands and bars in `colour(index)`, and what is beside the point, such as a floor, in
    `GREY` and only `if panel.guides`. A plain `ax.legend()` asks for a legend, which is placed afterwards.
    """

    def __init__(
        self,
        ax: "Axes",
        palette: Callable[[int], str] = _report_colour,
        label: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.ax = ax
        self.guides = label is None
        self._palette = palette
        self._label = label
        self._options = dict(options or {})
        self._curves: dict[int, _Curve] = {}

    def colour(self, index: int) -> Any:
        """The colour of a curve."""
        return self._options["color"] if "color" in self._options else self._palette(index)

    def name(self, own: str | None = None) -> str | None:
        """The legend's entry for something that is drawn on `ax` directly: the user's label, then its own name."""
        return ", ".join(str(part) for part in (self._label, own) if part) or None

    def line(self, index: int, x: "ArrayLike", y: "ArrayLike", *, label: str | None = None, **look: Any) -> None:
        """Draw a line of a curve."""
        if "color" in self._options:
            # Curves that the user paints alike are told apart by their dashes.
            look.setdefault("linestyle", _DASHES[index % len(_DASHES)])
        (line,) = self.ax.plot(x, y, label=label, **self._styled(index, look, but="marker"))
        curve = self._curves.setdefault(index, _Curve())
        curve.lines.append(line)
        if label:
            curve.legend_entries.append(line)

    def points(
        self,
        index: int,
        x: "ArrayLike",
        y: "ArrayLike",
        errors: "ArrayLike | None" = None,
        *,
        label: str | None = None,
        **look: Any,
    ) -> None:
        """Draw points of a curve, with error bars as in Matplotlib's `errorbar`. A `linestyle` joins them."""
        # A pair of colour and marker does not repeat for 49 curves.
        marker = MARKERS[(index + index // len(COLOURS)) % len(MARKERS)]
        style = self._styled(index, {"marker": marker, "linestyle": ""} | look, but="linestyle")
        bars = self.ax.errorbar(x, y, errors, elinewidth=0.9, label=label, **style)
        curve = self._curves.setdefault(index, _Curve())
        curve.points.append(bars.lines[0])
        if label:
            curve.legend_entries.append(bars)

    def note(self, text: str) -> None:
        """Put what a reader must not miss, such as "Drawn at gamma = 1", in the legend, which keeps off the data."""
        if text and text not in self.ax.get_legend_handles_labels()[1]:
            self.ax.fill_between([], [], color="none", label=text)

    def finish(self) -> None:
        """Apply what depends on all the parts: the user's label, and a marker or dash that no part has taken."""
        for curve in self._curves.values():
            if "marker" in self._options and not curve.points:
                for line in curve.lines:
                    line.set_marker(self._options["marker"])
            if "linestyle" in self._options and not curve.lines:
                for points in curve.points:
                    points.set_linestyle(self._options["linestyle"])
            if self._label is not None:
                self._relabel(curve)

    def _styled(self, index: int, look: dict[str, Any], *, but: str) -> dict[str, Any]:
        if "color" not in look:
            look["color"] = self.colour(index)
        return look | {name: value for name, value in self._options.items() if name != but}

    def _relabel(self, curve: _Curve) -> None:
        """Give a curve one entry in the legend: the user's label, with the curve's own name if there are several."""
        entries = curve.legend_entries
        for entry in entries[1:]:
            entry.set_label("_hidden")
        if len(self._curves) == 1:
            [*entries, *curve.lines, *curve.points][0].set_label(self._label)
        elif entries:
            entries[0].set_label(self.name(str(entries[0].get_label())))
