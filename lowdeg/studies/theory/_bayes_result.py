"""The result of `bayes`: its rows, its table and its figure."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import numpy as np
import sympy

from lowdeg.display._blocks import Answer, Block, Equals, Plot, Sources, Table, Text
from lowdeg.display._panel import Panel
from lowdeg.predictions.bayes._curves import linear_error, quadratic_error
from lowdeg.predictions.exact._staircase import ALPHA
from lowdeg.studies._model_result import ModelResult

_SOURCES = {
    "linear": ("cui2023", "Cui, Krzakala and Zdeborova (2023)"),
    "quadratic": ("maillard2024", "Maillard, Troiani, Martin, Krzakala and Zdeborova (2024)"),
    "universal": ("barbier2025", "Barbier, Camilli, Nguyen, Pastore and Skerk (2025)"),
    "deep": ("barbier2025deep", "Barbier, Camilli, Nguyen, Pastore and Skerk (2025)"),
}


@dataclass(frozen=True)
class BayesRow:
    """The Bayes error `mmse` at one alpha, on the `branch` called universal or specialisation.

    `universal` is the error of the first, and `low_degree` those of orders 1, 2, ... `mse` and `stderr` are those of
    GAMP-RIE, if it was run.
    """

    alpha: float
    mmse: float
    branch: Literal["universal", "specialisation"]
    universal: float
    low_degree: tuple[float, ...]
    n: int | None = None
    mse: float | None = None
    stderr: float | None = None


@dataclass(frozen=True)
class Limit:
    """A network at one scale, reduced to the variance of modes 1 and 2 and that of all that is not learnt there."""

    beta: int
    gamma: sympy.Expr
    linear: float
    quadratic: float
    rest: float

    def universal(self, alpha: float) -> float:
        if self.beta == 1:
            return linear_error(alpha, self.linear, self.rest)
        return quadratic_error(alpha, self.quadratic, self.rest, float(self.gamma))


@dataclass(frozen=True)
class Bayes(ModelResult):
    """The error at each alpha, with the noise of the test label.

    `method` names the published curve: linear, quadratic, or universal for the one with two branches. `switch` is the
    alpha above which the second is the Bayes error, or None. `layers` counts the hidden ones.
    """

    model: str
    method: Literal["linear", "quadratic", "universal"]
    beta: int
    gamma: sympy.Expr
    variance: float
    switch: float | None
    d: int | None
    trials: int | None
    rows: tuple[BayesRow, ...]
    _limit: Limit
    _orders: tuple[sympy.Expr, ...]
    _grid: tuple[float, ...]
    _specialised: tuple[tuple[float, float], ...]
    layers: int = 1

    def _title(self) -> str:
        return f"Bayes error of {self._name} at n = alpha d{'^2' if self.beta == 2 else ''}"

    def _blocks(self) -> Iterator[Block]:
        source, authors = _SOURCES[self.method if self.layers == 1 else "deep"]
        yield self._answer()
        yield self._table()
        yield self._unsaid({})
        yield from self._claim_blocks(f"This curve, of {authors}, is")
        if self._curve_name == "universal branch":
            yield Text(
                "Specialisation is computed for a Gaussian first layer only. With these weights the Bayes error can be "
                "lower than `mmse`, once the neurons themselves can be recovered.",
                tone="warning",
            )
        if self.switch is not None:
            yield Text(
                "Above {} the neurons specialise. Efficient algorithms are believed to stay on the universal branch.",
                Equals("alpha", self.switch),
            )
        if self.d:
            yield Text(
                f"GAMP-RIE is simulated at d = {self.d}, with standard errors across {self.trials} teachers. "
                "The universal branch is its limit as d grows, so a finite d leaves a small bias."
            )
        yield Plot("bayes", self._draw, f"The {self._curve_name} and the low-degree errors as d grows.")
        yield Sources(source, "semerjian2025", *["maillard2024"] * (self.method == "universal" and bool(self.d)))

    @property
    def _curve_name(self) -> str:
        """Where specialisation may happen and is not computed, the curve is not known to be the Bayes error."""
        is_unknown = self.method == "universal" and self.switch is None and self.gamma.is_finite
        return "universal branch" if is_unknown else "Bayes error"

    def _answer(self) -> Answer:
        name = self._name if self.standing == "approximate" else self._qualified(self._name)
        last = self.rows[-1]
        words = f"As d grows, the replica method puts the {self._curve_name} of {{}} at {{}} for {{}}{self._caveat}."
        return Answer(words, name, last.mmse, Equals("alpha", last.alpha))

    def _table(self) -> Table:
        columns: dict[str, list[object]] = {}
        for name in ("alpha", "mmse", *("branch", "universal") * (self.switch is not None)):
            columns[name] = [getattr(row, name) for row in self.rows]
        for place in range(len(self._orders)):
            columns[f"order {place + 1}"] = [row.low_degree[place] for row in self.rows]
        for title, name in {"n": "n", "GAMP-RIE": "mse", "stderr": "stderr"}.items() if self.d else ():
            columns[title] = [getattr(row, name) for row in self.rows]
        caption = (
            f"Errors out of the variance {self.variance:.6g}. Each order is the exact low-degree limit for plain "
            f"labels, with modes above {self.beta} as noise."
        )
        return Table(list(columns), list(zip(*columns.values(), strict=True)), caption, digits=6)

    def _draw(self, panel: Panel) -> None:
        grid, universal = self._grid, [(alpha, self._limit.universal(alpha)) for alpha in self._grid]
        below = [point for point in universal if self.switch is None or point[0] <= self.switch]
        panel.line(0, *np.transpose([*below, *self._specialised]), label=self._curve_name)
        if self._specialised:
            above = np.transpose(universal[max(len(below) - 1, 0) :])
            panel.line(len(self._orders) + 1, *above, linewidth=1.1, label="universal branch")
        for order, formula in enumerate(self._orders, start=1):
            errors = [value_at(formula, alpha) for alpha in grid]
            panel.line(order, grid, errors, linestyle=(0, (2 + 2 * order, 2)), label=f"order {order}")
        if self.d:
            alphas, means, bars = np.array([(row.alpha, row.mse, row.stderr) for row in self.rows]).T
            panel.points(len(self._orders) + 1, alphas, means, bars, marker="o", label=f"GAMP-RIE, $d = {self.d}$")
        scale = "d^2" if self.beta == 2 else "d"
        panel.ax.set(xlabel=rf"$\alpha = n / {scale}$", ylabel="test error", xscale="log" if grid[0] else "linear")
        panel.ax.set_ylim(bottom=-0.02 * self.variance)
        panel.ax.legend()


def value_at(formula: sympy.Expr, alpha: Fraction | float) -> float:
    return float(formula.subs(ALPHA, sympy.Rational(alpha)))
