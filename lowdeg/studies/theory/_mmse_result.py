"""What `mmse` returns, and how it is shown."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

import sympy

from lowdeg._errors import LowdegError
from lowdeg.bases._diagram import Diagram
from lowdeg.display._blocks import Answer, Block, Details, Equals, Facts, Gallery, Plot, Sources, Statement, Table, Text
from lowdeg.display._panel import GREY, Panel
from lowdeg.display._values import UNSTORED, as_text
from lowdeg.predictions.exact._curve import Curve
from lowdeg.predictions.exact._problem import Problem, pose
from lowdeg.studies._claim import in_words
from lowdeg.studies._model_result import ModelResult

MmseMethod: TypeAlias = Literal["exact", "truncated", "expanded", "asymptotic"]

_LONGEST_SHOWN = 10**30
_MOST_DEGREES_SHOWN = 8
_LEAST_SHOWN = 1e-6
_LONGEST_FORMULA = 1500
_LONGEST_FLOOR = 70
_MOST_DECADES = 250  # With its margin and its ticks, a longer axis would end past the largest float.
_MOST_DRAWN = 24


@dataclass(frozen=True)
class MmseRow:
    """The error with n samples: as a float, as a rational where it is one, and as `expr` in any case.

    `uncertainty` estimates how far a truncation, an expansion or a quadrature leaves it from the true error.
    """

    n: int
    mmse: float | None
    exact: sympy.Rational | None
    gains: dict[int, sympy.Expr]
    expr: sympy.Expr
    uncertainty: float | None = None


@dataclass(frozen=True)
class Mmse(ModelResult):
    """The low-degree MMSE. `float()` gives it, where there is one row.

    `diagrams` is the space, in the order of the rows of R and M.
    `expr`, `R`, `M` and `coefficients` are computed on demand, with the sizes that were given put in. So is n, if
    there is exactly one.
    """

    model: str
    method: MmseMethod
    sizes: dict[str, int | sympy.Expr]
    variance: sympy.Expr
    left_out: sympy.Expr | None
    target: sympy.Rational | None
    rows: tuple[MmseRow, ...]
    diagrams: tuple[Diagram, ...]
    _truncation: int | None
    _numeric: bool
    _short: bool
    _posed: Problem | None = field(default=None, metadata=UNSTORED)
    _derived: Curve | None = field(default=None, metadata=UNSTORED)

    @property
    def space_size(self) -> int:
        return len(self.diagrams)

    @cached_property
    def floor(self) -> sympy.Expr:
        """The error with unlimited samples."""
        return self._problem.shown(self._curve.floor)

    @cached_property
    def expr(self) -> sympy.Expr:
        return self._solved[0]

    @cached_property
    def gains(self) -> dict[int, sympy.Expr]:
        """What each degree takes off the variance."""
        return self._solved[1]

    @property
    def R(self) -> sympy.Matrix:
        """E[y_0 b_G] for each diagram."""
        return self._matrices[0]

    @property
    def M(self) -> sympy.Matrix:
        """E[b_G b_G'] for each pair of diagrams."""
        return self._matrices[1]

    @cached_property
    def coefficients(self) -> dict[Diagram, sympy.Expr]:
        """The weight of each b_G in the best estimator. Where M is singular, a redundant diagram gets 0."""
        return {g: self._problem.shown(c) for g, c in self._curve.exact_coefficients(self._n).items()}

    def __float__(self) -> float:
        if len(self.rows) != 1 or self.rows[0].mmse is None:
            raise LowdegError("This result is not one number. Give d, one n and no symbols, or read its rows or expr.")
        return self.rows[0].mmse

    def __getstate__(self) -> dict[str, object]:
        """FLINT's polynomials do not pickle."""
        return super().__getstate__() | {"_posed": None, "_derived": None}

    @cached_property
    def _problem(self) -> Problem:
        if self._posed is not None:
            return self._posed
        return pose(self._model, *map(self.parameters.__getitem__, ("order", "degrees", "label_powers", "diagrams")))

    @cached_property
    def _curve(self) -> Curve:
        if self._derived is not None:
            return self._derived
        listed = self.parameters["degrees"] is not None or self.parameters["diagrams"] is not None
        every_degree = not listed and (bool(self.rows) or self._problem.is_whole_at(self.sizes))
        curve = self._problem.curve(self.sizes, every_degree=every_degree, force=self.parameters["force"])
        # A space of every degree lists those that have mattered so far.
        for row in self.rows if self._problem.truncation else ():
            curve.evaluate(row.n)
        return curve

    @property
    def _unit(self) -> float | None:
        """The target's variance over teachers and inputs, by which plots divide. It is None for a formula."""
        if not self._numeric:
            return None
        return self._problem.total_variance(self._curve, {name: int(size) for name, size in self.sizes.items()})

    @property
    def _n(self) -> int | None:
        return self.rows[0].n if len(self.rows) == 1 else None

    @cached_property
    def _solved(self) -> tuple[sympy.Expr, dict[int, sympy.Expr]]:
        if len(self.rows) == 1:
            return self.rows[0].expr, self.rows[0].gains
        error, gains = self._curve.evaluate(None)
        gains = {degree: self._problem.shown(gain) for degree, gain in gains.items()}
        is_rounded = self.left_out is not None or self.method == "expanded"
        return self.variance - sympy.Add(*gains.values()) if is_rounded else error, gains

    @cached_property
    def _matrices(self) -> tuple[sympy.Matrix, ...]:
        return tuple(matrix.applyfunc(self._problem.shown) for matrix in self._curve.matrices(self._n))

    def _title(self) -> str:
        return f"Low-degree MMSE of {self._name}"

    def _json(self) -> Mapping[str, object]:
        more = {"space_size": self.space_size, "floor": self.floor}
        if not self.rows:
            more["expr"] = self.expr
        return self._findings() | more

    def _records(self) -> Iterator[Mapping[str, object]]:
        for row in self.rows:
            gains = {f"gain_{degree}": _rounded(gain) for degree, gain in row.gains.items()}
            yield {"n": row.n, "mmse": row.mmse, "exact": row.exact, **gains}

    def _blocks(self) -> Iterator[Block]:
        yield self._answer()
        yield self._range()
        formulas = self._formulas()
        on_request = sum(len(str(formula)) for formula in formulas.values()) > _LONGEST_FORMULA
        if any(row.expr.is_number for row in self.rows):
            yield self._table()
        if not on_request:
            yield Facts(formulas)
        yield self._unsaid({})
        yield from self._claim_blocks("These errors are")
        if self.left_out is not None:
            yield self._cut_text()
        if on_request:
            yield Details("the formula, which is long, and the space", Facts(formulas), *self._details())
        else:
            yield Details("the gain of each degree, and the space" if self.rows else "the space", *self._details())
        if self._numeric and self._has_model:
            yield Plot("mmse", self._draw, "The error against the number of samples.")
        yield Sources("semerjian2025", "jones2021")

    def _answer(self) -> Answer:
        what = f"the error of {{}} at order {self.parameters['order']}"
        name = self._qualified(self._name)
        if self.target is not None:
            least = max(row.n for row in self.rows)
            return Answer(f"The least n at which {what} is at most {{}} is {{}}.", name, float(self.target), least)
        row = max(self.rows, key=lambda row: row.n, default=None)
        if row is None or row.mmse is None:
            return Answer(f"With symbols for what was not given, {what} is a formula{self._caveat}.", name)
        values = Equals("n", row.n), name, _rounded(row.expr)
        if self._uncertain:
            uncertainty = float(f"{row.uncertainty:.1g}")
            return Answer(f"At {{}}, {what} is {{}}, to within about {{}}.", *values, uncertainty)
        return Answer(f"At {{}}, {what} is {{}}{self._caveat}.", *values)

    def _range(self) -> Statement:
        """The sizes, and the errors with no samples and with unlimited ones."""
        sizes = [Equals(name, size) for name, size in self.sizes.items()]
        opening = f"With {in_words('{}' for _ in sizes)}, the" if sizes else "The"
        words = f"{opening} error falls from the variance {{}}"
        # The floor may be too long to compute, or need a model that a file could not hold.
        with suppress(LowdegError):
            if len(str(self.floor)) <= _LONGEST_FLOOR:
                floor = min(self.floor, sympy.factor(self.floor), key=lambda formula: len(as_text(formula)))
                return Statement(f"{words} towards {{}} as n grows.", *sizes, self.variance, floor)
        return Statement(f"{words}.", *sizes, self.variance)

    def _formulas(self) -> dict[str, object]:
        """The errors that are no numbers."""
        if self.rows:
            return {f"MMSE at n = {row.n}": row.expr for row in self.rows if not row.expr.is_number}
        return {"MMSE": self.expr if self._short else "too long to show: give d and n, or read expr in the JSON"}

    def _cut_text(self) -> Text:
        cut = f"The activation is truncated at degree {self._truncation}."
        if self._numeric:
            return Text(f"{cut} The uncertainty of each row estimates what that changes.")
        return Text(f"{cut} That is rough at small d: give numbers for an error with its uncertainty.", tone="warning")

    @property
    def _uncertain(self) -> bool:
        return any(row.uncertainty and row.uncertainty > 1e-12 * self.variance for row in self.rows)

    def _table(self) -> Table:
        rows = [row for row in self.rows if row.expr.is_number]
        columns: dict[str, list[object]] = {"n": [row.n for row in rows], "mmse": [_rounded(row.expr) for row in rows]}
        if all(row.exact is not None and row.exact.q < _LONGEST_SHOWN for row in rows):
            columns["exact"] = [row.exact for row in rows]
        if self._uncertain:
            columns["uncertainty"] = [float(f"{row.uncertainty:.2g}") for row in rows]
        return Table(list(columns), list(zip(*columns.values(), strict=True)), digits=6)

    def _details(self) -> Iterator[Block]:
        if self.rows:
            gains = [item for row in self.rows for item in row.gains.items()]
            if self._numeric and self.method in ("truncated", "expanded"):
                gains = [(k, gain) for k, gain in gains if k <= 2 or gain > _LEAST_SHOWN * self.variance]
            degrees = sorted({degree for degree, _ in gains})[:_MOST_DEGREES_SHOWN]
            columns = ["n", "mmse", *(f"gain {degree}" for degree in degrees)]
            rows = [[row.n, _rounded(row.expr), *(_rounded(row.gains.get(k)) for k in degrees)] for row in self.rows]
            yield Table(columns, rows, "Gain k is what degree k takes off the variance.", digits=6)
        count = f"{self.space_size} diagram{'s' * (self.space_size != 1)}"
        yield Text(f"The space has {count} of order up to {self.parameters['order']}.")
        if self.space_size <= _MOST_DRAWN:
            yield Gallery(self.diagrams)

    def _draw(self, panel: Panel) -> None:
        shown = [row for row in self.rows if row.n]
        decades = math.log10(self.sizes.get("d", 10)) * max(*self._problem.space.degrees, 1) + 1
        last = min(_MOST_DECADES, max([decades, *(math.log10(row.n) + 0.5 for row in shown)]))
        counts = sorted({round(10 ** (last * k / 60)) for k in range(61)})
        unit = self._unit or 1.0
        errors = [float(self._curve.error(n)) / unit for n in counts]
        panel.line(0, [float(n) for n in counts], errors, label=self.method)
        shown = [row for row in shown if row.n < 10**_MOST_DECADES]
        panel.points(0, [float(row.n) for row in shown], [float(row.expr) / unit for row in shown])
        if panel.guides:
            panel.ax.axhline(float(self.floor) / unit, color=GREY, linestyle=":", label="floor")
        panel.ax.set(xscale="log", xlabel="samples $n$", ylabel="test error / variance")
        panel.ax.legend()


def _rounded(value: sympy.Expr | None) -> float | sympy.Expr | None:
    return float(value.evalf(30, maxn=10**4)) if value is not None and value.is_number else value
