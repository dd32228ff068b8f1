"""Measure the sample exponent of a threshold from learning curves at several d, and set it beside the theory."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from lowdeg._errors import LowdegError
from lowdeg._numbers import Number, Numbers, listed, rational
from lowdeg.display._blocks import Answer, Block, Details, Plot, Table, Text
from lowdeg.display._panel import GREY, Panel
from lowdeg.display._plots import literal, shades
from lowdeg.display._progress import track
from lowdeg.display._result import Result
from lowdeg.display._values import as_json, as_text
from lowdeg.studies.learning._exponent_figure import draw_crossings
from lowdeg.studies.learning._threshold import Interval, Threshold, span, threshold
from lowdeg.studies.sweeps._curves import families
from lowdeg.studies.sweeps._theory import theory

_MOST_PLOTS = 12


@dataclass(frozen=True)
class Measurement(Result):
    """One row for each family of curves in the table."""

    level: float
    rows: tuple[Threshold, ...]

    @property
    def beta(self) -> float | None:
        """The measured exponent of a table with one family of curves."""
        return self._only().beta

    @property
    def interval(self) -> Interval:
        """The 95% confidence interval of `beta`."""
        return self._only().interval

    def _only(self) -> Threshold:
        if len(self.rows) > 1:
            raise LowdegError(f"The table holds {len(self.rows)} families of curves. Read each from .rows.")
        return self.rows[0]

    def _title(self) -> str:
        return f"Measured threshold at error {self.level:g}"

    def _records(self) -> Iterable[Mapping[str, Any]]:
        hidden = ("label", "crossings", "_family")
        return [row.label | {name: item for name, item in vars(row).items() if name not in hidden} for row in self.rows]

    def _blocks(self) -> Iterator[Block]:
        found = [row.beta for row in self.rows if row.beta is not None]
        if len(found) == 1:
            yield Answer(
                "Over these sizes, the samples for an error of {} grow with the exponent {}.", self.level, found[0]
            )
        else:
            yield Answer("Over these sizes, the measured exponents run from {} to {}.", min(found), max(found))
        labels = list(self.rows[0].label)
        yield Table(
            [*labels, "d", "by crossing", "95% interval", "by collapse", "95% interval", "predicted here", "limit"],
            [
                [
                    *row.label.values(),
                    [crossing.d for crossing in row.crossings],
                    *(row.beta, span(row.interval), row.collapse, span(row.collapse_interval)),
                    *(row.predicted, row.limit),
                ]
                for row in self.rows
            ],
            "The exponent beta in n = c d^beta.",
            digits=3,
        )
        for row in self.rows:
            doubtful = row.agrees is False or bool(row.inseparable) or row.interval is None
            name = f"{_named(row.label)}. " if labels else ""
            yield Text(name + row.verdict, tone="warning" if doubtful else "plain")
        crossings = Table(
            [*labels, "d", "log_d n", "stderr", "predicted"],
            [[*row.label.values(), *vars(crossing).values()] for row in self.rows for crossing in row.crossings],
            "The crossing at each d. Unlike the slope, it includes the constant c.",
        )
        yield Details("the crossing at each d", crossings)
        for index, row in enumerate([row for row in self.rows if row.beta is not None][:_MOST_PLOTS], 1):
            caption = "The curves, their crossings with one standard error, and their collapse."
            yield Plot(f"threshold-{index}", partial(_draw, row, self.level), caption, panels=3)


def measure_threshold(
    table: object,
    level: Number = 0.5,
    *,
    by: str | Sequence[str] | None = None,
    exponents: Numbers | None = None,
    force: bool = False,
) -> Measurement:
    """Estimate beta in n = c d^beta from where the error crosses `level` at each d, and from the curves' collapse.

    Args:
        table: a sweep, its folder, a file or a pandas table, with the columns d, n (or beta) and mse (or mmse). Repeats
            at one point, or a column stderr, give the uncertainty. A sweep's columns name the model for a prediction.
        level: the error whose crossing is measured.
        by: the columns that tell curves apart. By default, every option that varies.
        exponents: the candidates to tell apart. By default the multiples of 1/2, and the predicted limit.
        force: lift the limits on the work of the prediction.

    Returns:
        One row for each family of curves, with `beta`, its 95% `interval`, and the `predicted` slope and `limit`.

    >>> rows = [{"d": d, "n": n, "mse": d * d / (d * d + n)} for d in (4, 8, 16) for n in (4, 16, 64, 256, 1024)]
    >>> round(measure_threshold(rows, 0.5).beta, 6)
    2.0
    """
    height = float(rational(level, "level", positive=True))
    candidates = None if exponents is None else [rational(each, "exponents") for each in listed(exponents, "exponents")]
    found = families(table, None if by is None else listed(by, "by"))
    rows = tuple(
        threshold(family, height, partial(theory, family, level=height, force=force), candidates)
        for family in track(found, "Measuring thresholds")
    )
    if all(row.beta is None for row in rows):
        raise LowdegError(rows[0].verdict)
    parameters = as_json({"level": rational(level, "level"), "by": by, "exponents": candidates, "force": force})
    return Measurement(height, rows, command="measure_threshold", parameters=parameters)


def _named(label: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {as_text(value)}" for name, value in label.items())


def _draw(row: Threshold, level: float, curves: Panel, crossings: Panel, collapsed: Panel) -> None:
    exponent, family = row.collapse or row.beta or 0.0, row._family.curves
    for index, (curve, shade) in enumerate(zip(family, shades(len(family)), strict=True)):
        look: dict[str, Any] = {"color": shade, "linestyle": "-", "label": f"$d = {curve.d}$"}
        curves.points(index, curve.log_n / math.log(curve.d), curve.error, curve.stderr, **look)
        collapsed.points(index, (curve.log_n - exponent * math.log(curve.d)) / math.log(10), curve.error, **look)
    curves.ax.set(xlabel=r"$\log_d n$", ylabel="error", title=literal(_named(row.label)))
    collapsed.ax.set(xlabel=rf"$\log_{{10}} (n / d^{{{exponent:.2f}}})$", ylabel="error")
    for ax in (curves.ax, collapsed.ax):
        if curves.guides:
            ax.axhline(level, color=GREY, linestyle=":", linewidth=1)
        ax.set_ylim(0, min(ax.get_ylim()[1], 1.5 * max(curve.falling()[0] for curve in family)))
    curves.ax.legend()
    draw_crossings(crossings, {"measured": row}, level)
