"""Draw a figure on a user's axes, beside what is there."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lowdeg._errors import LowdegError
from lowdeg.display._blocks import Plot
from lowdeg.display._layout import place_legend, shorten_ticks, shrink_long_labels
from lowdeg.display._panel import Panel


def line_options(options: Mapping[str, object]) -> dict[str, object]:
    """Check the options before anything is drawn, and spell out short names such as `lw`."""
    try:
        spelt = normalize_kwargs({name: value for name, value in options.items() if value is not None}, Line2D)
        Line2D([], []).set(**spelt)
    except (AttributeError, TypeError, ValueError) as error:
        raise LowdegError(f"{error}. Give plot() the options of a Matplotlib line, such as color or ls.") from error
    return spelt


def axes_for(plot: Plot, given: Axes | Iterable[Axes] | None) -> list[Axes]:
    """The user's axes, or those of a new pyplot figure in the user's style."""
    if given is None:
        from matplotlib import pyplot

        width, height = pyplot.rcParams["figure.figsize"]
        size = (width, height) if plot.panels == 1 else (0.7 * plot.panels * width, 0.8 * height)
        return list(pyplot.subplots(1, plot.panels, figsize=size, layout="constrained", squeeze=False)[1][0])
    axes = list(given) if isinstance(given, Iterable) else [given]
    if not 1 <= len(axes) <= plot.panels or not all(isinstance(ax, Axes) for ax in axes):
        several = f", or a list of up to {plot.panels} for its {plot.panels} panels" if plot.panels > 1 else ""
        raise LowdegError(f"The figure {plot.name!r} cannot be drawn on this ax. Give a Matplotlib axes{several}.")
    return axes


def draw_on(plot: Plot, axes: Sequence[Axes], label: str | None, options: Mapping[str, object]) -> None:
    """Draw the first panels on these axes, with options from `line_options`."""

    @cache
    def palette(index: int) -> str:
        return _next_colour(axes[0])

    unseen = [Figure().subplots() for _ in range(plot.panels - len(axes))]
    panels = [Panel(ax, palette, label, options) for ax in [*axes, *unseen]]
    # A result may leave out a legend. It needs one where there is more to tell apart.
    needs_legend = label is not None or options or unseen or axes[0].has_data()
    with warnings.catch_warnings(), ExitStack() as stack:
        # A result starts its errors from 0, which the user's logarithmic axis rightly ignores.
        warnings.filterwarnings("ignore", "Attempt to set non-positive")
        for ax in axes:
            stack.enter_context(_keeping_texts(ax))
            stack.enter_context(_keeping_view(ax, "x"))
            stack.enter_context(_keeping_view(ax, "y"))
        plot.draw(*panels)
    for panel in panels:
        panel.finish()
    if needs_legend and not axes[0].get_legend() and axes[0].get_legend_handles_labels()[0]:
        axes[0].legend()
    for ax in axes:
        shorten_ticks(ax)
        shrink_long_labels(ax, legend_inches=place_legend(ax))
    _keep_inside(axes[0])


def _next_colour(ax: Axes) -> str:
    (scout,) = ax.plot([], [], scalex=False, scaley=False)
    scout.remove()
    return to_hex(scout.get_color())


def _keep_inside(ax: Axes) -> None:
    """Matplotlib's default margins cut off the labels of a small figure. Widen them if it holds only these axes."""
    figure = ax.figure
    if not isinstance(figure, Figure) or figure.get_constrained_layout():
        return
    if figure.axes == [ax] and ax.get_subplotspec() is not None:
        needed = ax.get_tightbbox() or ax.bbox
        if figure.bbox.count_contains(needed.corners()) < 4:
            figure.tight_layout(pad=0.4)
            figure.tight_layout(pad=0.4)  # The first changes the ticks, and with them the margins.


@contextmanager
def _keeping_texts(ax: Axes) -> Iterator[None]:
    texts = {"title": ax.get_title(), "xlabel": ax.get_xlabel(), "ylabel": ax.get_ylabel()}
    yield
    ax.set(**{name: text for name, text in texts.items() if text})


@contextmanager
def _keeping_view(ax: Axes, axis: str) -> Iterator[None]:
    """Keep the scale and limits that the user set on the axis "x" or "y". Free limits widen, and stay free."""
    get_scale, get_limits = getattr(ax, f"get_{axis}scale"), getattr(ax, f"get_{axis}lim")
    scale, limits, used = get_scale(), get_limits(), ax.has_data()
    free = getattr(ax, f"get_autoscale{axis}_on")()
    yield
    rescaled = get_scale() != scale
    if rescaled and scale != "linear":
        ax.set(**{f"{axis}scale": scale})
    if free:
        low, high = get_limits()
        if used and not rescaled and low < high:
            low, high = min(low, *limits), max(high, *limits)
        limits = (low, high)
    getattr(ax, f"set_{axis}lim")(limits, auto=free)
