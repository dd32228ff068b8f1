"""How an experiment is shown: one sentence, one table and one plot of each method's error."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from lowdeg.display._blocks import Answer, Equals, Table, Text, Tone
from lowdeg.display._panel import GREY, Panel
from lowdeg.display._plots import literal, tint
from lowdeg.studies.learning._rows import Point

BAYES = "Bayes error"
MEDIANS = "Test errors over the variance of the labels: their median over the teachers, and their range."
_HIGHEST_DRAWN = 1.5


@dataclass(frozen=True)
class Prediction:
    """A curve of error over variance against n. `source` says how it was reached."""

    method: str
    source: str
    counts: tuple[float, ...]
    errors: tuple[float, ...]


def headline(model: str, d: int, points: Sequence[Point], *, ending: str = ".", tone: Tone = "plain") -> Answer:
    """The median errors at the largest n, the best first."""
    largest = max(point.n for point in points)
    last = [point for point in points if point.n == largest]
    last.sort(key=lambda point: math.inf if point.mse is None else point.mse)
    parts: list[str] = []
    values: list[object] = [Equals("d", d), Equals("n", largest), model]
    for point in last:
        known = point.predicted if point.mse is None else point.mse
        parts.append("{} with {}" if known == point.mse else "{} with {} (predicted, not fitted)")
        values += ["unknown" if known is None else float(f"{known:.3g}"), point.method]
    error = "relative error" if last[0].mse is None else "simulated relative error"
    return Answer(f"At {{}} and {{}}, the {error} for {{}} is {', '.join(parts)}{ending}", *values, tone=tone)


def plot_caption(seeds: int) -> str:
    points = "one teacher" if seeds == 1 else f"medians of {seeds} teachers, with bars over their range"
    return f"Points are simulated on the same data ({points}). Curves are their predictions, with nothing fitted."


def table(points: Sequence[Point], caption: str, curves: Sequence[Prediction] = ()) -> Table:
    """A column that is empty for every point is left out. The caption says how each method is predicted."""
    sources = {point.method: point.prediction for point in points if point.prediction}
    sources |= {curve.method: curve.source for curve in curves if curve.method in by_method(points)}
    if sources:
        caption += f" Predictions: {'; '.join(f'{method}, {source}' for method, source in sources.items())}."
    points = [replace(point, z=point.z and round(point.z, 2), prediction=None) for point in points]
    names = [each.name for each in fields(Point) if any(getattr(point, each.name) is not None for point in points)]
    cells = [[getattr(point, name) for name in names] for point in points]
    return Table([name.replace("_", " ") for name in names], cells, caption, digits=4 if "stderr" in names else 3)


def symmetry_warning(assumptions: Mapping[str, str]) -> Iterator[Text]:
    """The warning for a model that was found not to be rotation invariant, and else nothing."""
    if "symmetry" in assumptions:
        yield Text(
            "This model's teachers favour some directions, so no theory here predicts an error. The kernel and the "
            "polynomials treat all directions alike, and a linear rule that does not may do far better than either.",
            tone="warning",
        )


def by_method(points: Sequence[Point]) -> dict[str, list[Point]]:
    """Each method's points by rising n. The i-th method is the i-th curve of a panel."""
    names = dict.fromkeys(point.method for point in points)
    return {name: sorted((p for p in points if p.method == name), key=lambda point: point.n) for name in names}


def draw(panel: Panel, *, points: Sequence[Point], curves: Sequence[Prediction] = (), unit: float = 1.0) -> None:
    """Plot errors over the variance, which is `unit` in the points' units.

    A method that is not among the `curves` has its curve drawn through its points' predictions.
    """
    predictions = {curve.method: curve for curve in curves}
    methods = by_method(points)
    for index, (method, own) in enumerate(methods.items()):
        colour = _colour(panel, method, list(methods))
        name = literal(method.replace("order-", "order "))
        if curve := predictions.get(method) or _through(own, unit):
            dashes = "-" if curve.source == "exact" else "--"
            style = {"color": colour, "linestyle": dashes, "marker": "_" if len(curve.counts) == 1 else ""}
            label = f"{name}, {curve.source}"
            panel.line(index, curve.counts, curve.errors, label=label, markersize=12, **style)
        if fitted := [point for point in own if point.mse is not None]:
            counts, errors = [point.n for point in fitted], np.array([point.mse for point in fitted]) / unit
            bars = np.transpose([_bar(point) for point in fitted]) / unit
            look = {} if curve else {"label": name, "linestyle": ":"}
            panel.points(index, counts, errors, bars if bars.any() else None, color=colour, **look)
    ax = panel.ax
    if panel.guides and (bayes := predictions.get(BAYES)):
        label = rf"{BAYES} as $d \to \infty$," + "\nwhich is no bound at a finite $d$"
        ax.plot(bayes.counts, bayes.errors, color=GREY, linewidth=1.1, zorder=1, label=label)
    ax.set(xscale="log", xlabel="samples $n$", ylabel="test error / variance")
    ax.set_ylim(-0.03, min(max(ax.get_ylim()[1], 1.05), _HIGHEST_DRAWN))
    ax.legend()


def _colour(panel: Panel, name: str, names: Sequence[str]) -> Any:
    """A colour for each method. Where one is named at several sizes, as in "kernel, d = 8", the smaller are paler."""
    methods = [each.partition(", d = ")[0] for each in names]
    method = methods[names.index(name)]
    sizes = [each for each, its in zip(names, methods, strict=True) if its == method]
    colour = panel.colour(list(dict.fromkeys(methods)).index(method))
    return colour if name == sizes[-1] else tint(colour, 0.35 + 0.65 * sizes.index(name) / (len(sizes) - 1))


def _through(points: Sequence[Point], unit: float) -> Prediction | None:
    errors = {float(point.n): point.predicted / unit for point in points if point.predicted is not None}
    if not errors:
        return None
    return Prediction(points[0].method, points[0].prediction or "predicted", tuple(errors), tuple(errors.values()))


def _bar(point: Point) -> tuple[float, float]:
    """How far the bar reaches below and above: one standard error, or the range over the teachers."""
    if point.mse is None or point.lowest is None or point.highest is None:
        return point.stderr or 0.0, point.stderr or 0.0
    return point.mse - point.lowest, point.highest - point.mse
