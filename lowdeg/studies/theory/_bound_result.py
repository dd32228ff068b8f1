"""What `bound` returns, and how it is shown."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import sympy

from lowdeg.algebra._overlaps import D
from lowdeg.display._blocks import Answer, Block, Details, Equals, Facts, Plot, Sources, Statement, Table, Text
from lowdeg.display._panel import GREY, Panel
from lowdeg.display._values import public_fields
from lowdeg.studies._claim import in_words, typeset
from lowdeg.studies._model_result import ModelResult
from lowdeg.studies._outline import BETA_LABEL

_MOST_IN_ANSWER = 4
_SAMPLES = sympy.Symbol("alpha") * D ** sympy.Symbol("beta")


@dataclass(frozen=True)
class ModeBound:
    """One mode gains nothing below `beta`, which `pattern` sets, nor below `sharper`."""

    mode: int
    beta: sympy.Expr
    pattern: tuple[int, ...]
    sharper: sympy.Expr


@dataclass(frozen=True)
class BoundRow:
    """With n samples the gain is at most `gain`, which is `exact` where that is rational. The error is at least `mmse`.

    `gain` is None where it is too large for a float.
    """

    n: int
    gain: float | None
    exact: sympy.Rational | None
    mmse: float


def theorem(
    model: str, assumed: Sequence[object], label_degree: int, beta: sympy.Expr, modes: Sequence[ModeBound]
) -> Statement:
    """The bound in words: all that it assumes, its exponent, and the modes that have a later one."""

    def below(exponent: sympy.Expr) -> object:
        return "any fixed beta" if exponent.is_infinite else Equals("beta", exponent, "<")

    words = (
        f"For {{}} with {in_words('{}' for _ in assumed)}, no estimator that is a polynomial of degree at most "
        f"{label_degree} in the labels, with any dependence on the inputs, lowers the mean squared error by more than "
        "o(1) below that of the mean given the input, as d grows with {} for {}."
    )
    later = [mode for mode in modes if mode.sharper > beta]
    if later:
        words += f" The same holds of {in_words(f'mode {mode.mode} for {{}}' for mode in later)}."
    exponents = [beta, *(mode.sharper for mode in later)]
    return Statement(words, model, *assumed, Equals("n", _SAMPLES), *map(below, exponents))


@dataclass(frozen=True)
class Bound(ModelResult):
    """A lower bound for every estimator of one degree in the labels.

    Attributes:
        beta: the exponent of Schramm and Wein's bound. It is infinite if nothing is ever gained.
        pattern: the cumulant that sets it, as the number of labels from each of its samples.
        sharper: a proved exponent that is at least `beta`.
        modes: the same for each mode.
        statement: the claim with all its assumptions, to quote.
        noise: the variance of the label noise, or None if the bound is for any fixed positive one.
        sizes, variance, rows: the bound at given sizes.
    """

    model: str
    method: Literal["proved"]
    label_degree: int
    scaling: dict[str, sympy.Expr]
    noise: sympy.Expr | None
    beta: sympy.Expr
    pattern: tuple[int, ...]
    sharper: sympy.Expr
    modes: tuple[ModeBound, ...]
    statement: str
    sizes: dict[str, int] | None
    variance: float | None
    rows: tuple[BoundRow, ...]
    _notes: tuple[str, ...]

    def _title(self) -> str:
        return f"Lower bound for {self._name} at label degree {self.label_degree}"

    def _records(self) -> list[Mapping[str, object]]:
        return [public_fields(record) for record in self.rows or self.modes]

    def _blocks(self) -> Iterator[Block]:
        yield self._answer()
        if self.sizes is None:
            cells = [[mode.mode, mode.sharper] for mode in self.modes]
            yield Table(
                ["mode", "lower"], cells, "For each mode, the proved lower bound on beta, where n = alpha d^beta."
            )
        else:
            errors = [[row.n, row.gain, row.mmse] for row in self.rows]
            yield Table(["n", "gain at most", "error at least"], errors, digits=6)
            yield Facts({**self.sizes, "variance": self.variance})
        yield self._unsaid(self.scaling)
        if self.assumptions:
            assumed = typeset(self.assumptions, self.scaling)
            yield theorem(self._name, assumed, self.label_degree, self.sharper, self.modes)
        else:
            yield Statement(self.statement)
        yield from (Text(note, tone="warning") for note in self._notes)
        yield Details("Schramm and Wein's exponents and their cumulants", self._exponents())
        if self.sizes is not None:
            yield Plot("bound", self._draw_rows, "No estimator of this degree has an error in the shaded region.")
        elif any(mode.sharper.is_finite for mode in self.modes):
            yield Plot("bound", self._draw_modes, "No estimator of this degree learns a mode in its shaded range.")
        is_sharpened = any(mode.sharper != mode.beta for mode in self.modes)
        yield Sources("schramm2022", "sohn2025") if is_sharpened else Sources("schramm2022")

    def _exponents(self) -> Table:
        columns = ["mode", "beta", "pattern", "sharper"]
        caption = (
            "Beta is the exponent of Schramm and Wein's bound. The pattern is the cumulant that sets it, as the number "
            "of labels from each sample. Sharper is the best exponent that is proved."
        )
        return Table(columns, [[getattr(mode, name) for name in columns] for mode in self.modes], caption)

    def _answer(self) -> Answer:
        """The least error at given sizes. With none, the exponents of the modes where the bound says most."""
        noise = ", given any fixed positive noise," if self.noise is None else ""
        opening = f"It is proved{noise} that no estimator of degree {self.label_degree} in the labels learns any of"
        name = self._qualified(self._name)
        if self.rows:
            # Once the bound has fallen to the noise of what is estimated, it says nothing.
            floor = 0.0 if "estimand" in self._facts else float(self.noise or 0)
            row = max((row for row in self.rows if row.mmse > floor), key=lambda row: row.n, default=None)
            if row is None:
                return Answer("For {} the bound says nothing at these n: it allows every gain. Try a smaller n.", name)
            return Answer(
                f"At {{}}, it is proved that no estimator of degree {self.label_degree} in the labels has an error "
                "below about {} for {}.",
                Equals("n", row.n),
                row.mmse,
                name.removesuffix(","),
            )
        if self.sharper.is_infinite:
            return Answer(f"{opening} {{}} from any power of d samples.", name)
        later = [mode for mode in self.modes if self.sharper < mode.sharper < sympy.oo]
        # A mode that is bounded at its own degree is the kernel's, and no news.
        news = [mode for mode in later if mode.sharper != mode.mode]
        shown = (news or later)[:_MOST_IN_ANSWER]
        if not shown:
            return Answer(f"{opening} {{}} while n is of an order below {{}}.", name, D**self.sharper)
        others = "".join(f", nor mode {mode.mode} below {{}}" for mode in shown[1:])
        first = f"mode {shown[0].mode} of {{}} while n is of an order below {{}}"
        counts = [D**mode.sharper for mode in shown]
        if self.sharper == 0:  # A teacher's offset is learnt from a few samples.
            return Answer(f"{opening} {first}{others}.", name, *counts)
        return Answer(f"{opening} {first}{others}, nor any mode below {{}}.", name, *counts, D**self.sharper)

    def _draw_rows(self, panel: Panel) -> None:
        rows = sorted((row for row in self.rows if 0 < row.n < 1e300), key=lambda row: row.n)
        counts = [float(row.n) for row in rows]
        errors = [row.mmse / (self.variance or math.nan) for row in rows]
        panel.points(0, counts, errors, label=f"lower bound, label degree {self.label_degree}", linestyle="-")
        name = "impossible" if panel.guides else None
        panel.ax.fill_between(counts, errors, step="pre", color=panel.colour(0), alpha=0.12, linewidth=0, label=name)
        if panel.guides:
            panel.ax.axhline(1, color=GREY, linestyle=":", label="variance")
        panel.ax.set(xscale="log", xlabel="samples $n$", ylabel="test error / variance")
        panel.ax.legend()

    def _draw_modes(self, panel: Panel) -> None:
        modes = [mode for mode in self.modes if mode.sharper.is_finite]
        names = [f"mode {mode.mode}" for mode in modes]
        label = panel.name(f"impossible at label degree {self.label_degree}")
        betas = [float(mode.sharper) for mode in modes]
        bars = panel.ax.barh(names, betas, 0.5, color=panel.colour(0), alpha=0.35, label=label)
        panel.ax.bar_label(bars, [f"${mode.sharper}$" for mode in modes], padding=4)
        panel.ax.set(xlabel=BETA_LABEL, ylim=(-1, len(modes)))
        panel.ax.margins(x=0.15)
        panel.ax.legend()
