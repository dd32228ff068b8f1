"""The result of `learn`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from lowdeg.display._blocks import Answer, Block, Details, Facts, Plot, Sources, Table, Text
from lowdeg.studies._model_result import ModelResult
from lowdeg.studies.learning._exponent_figure import draw_exponents, exponent_table
from lowdeg.studies.learning._figure import (
    BAYES,
    MEDIANS,
    Prediction,
    draw,
    headline,
    plot_caption,
    symmetry_warning,
    table,
)
from lowdeg.studies.learning._rows import Row, medians
from lowdeg.studies.learning._threshold import Exponent
from lowdeg.studies.learning.methods._choice import METHODS


@dataclass(frozen=True)
class Learning(ModelResult):
    """`rows` of every d, method, n and seed, on up to `seeds` teachers from `seed` on.

    `sizes` are those at the largest d, and `device_kind` is that of `device`. With a `level`, `exponents` has one row
    for each method.
    """

    model: str
    sizes: dict[str, int]
    seeds: int
    seed: int
    device_kind: str
    rows: tuple[Row, ...]
    _curves: tuple[Prediction, ...]
    level: float | None = None
    exponents: tuple[Exponent, ...] = ()

    def _title(self) -> str:
        return f"Learning {self._name} from data"

    def _records(self) -> Iterable[Mapping[str, Any]]:
        """By the column `level`, `measure_threshold` knows that each teacher has its own n."""
        return [{**record, "level": self.level} if self.level else record for record in super()._records()]

    def _blocks(self) -> Iterator[Block]:
        yield from self._exponent_blocks(self.level) if self.level else self._curve_blocks()
        yield from self._claim_blocks("These errors are")
        yield from symmetry_warning(self.assumptions)
        yield Sources(*self._cited())

    def _curve_blocks(self) -> Iterator[Block]:
        largest = [row for row in self.rows if row.d in (None, self.sizes["d"])]
        points = medians(largest)
        yield headline(self._name, self.sizes["d"], points)
        if len(largest) < len(self.rows):
            methods = list(dict.fromkeys(row.method for row in self.rows))
            ordered = sorted(self.rows, key=lambda row: methods.index(row.method))
            points = medians([replace(row, method=f"{row.method}, d = {row.d}") for row in ordered])
        yield self._settings()
        yield table(points, MEDIANS, self._curves)
        if uncertainty := max(row.uncertainty or 0 for row in self.rows):
            yield Text(
                "The predictions come from an expansion about the Gaussian limit. What it leaves out changes them by "
                f"up to about {uncertainty:.1g}."
            )
        if any(point.mse is None for point in points):
            yield Text("The kernel is not fitted past --kernel-limit, where only its prediction is given.")
        yield Plot("learning", partial(draw, points=points, curves=self._curves), plot_caption(self.seeds))

    def _exponent_blocks(self, level: float) -> Iterator[Block]:
        yield self._exponent_answer(level)
        yield self._settings()
        yield exponent_table("method", {row.method: row for row in self.exponents})
        for row in self.exponents:
            doubtful = row.agrees is False or row.interval is None
            yield Text("{}: {}", row.method, row.verdict, tone="warning" if doubtful else "plain")
        crossings = [
            [row.method, each.d, round(each.d**each.beta), each.predicted and round(each.d**each.predicted)]
            for row in self.exponents
            for each in row.crossings
        ]
        if crossings:
            caption = "The samples at the level: their geometric mean over the teachers, and the prediction."
            yield Details("the samples at each d", Table(["method", "d", "n", "predicted"], crossings, caption))
            caption = (
                "The samples at the level, with one standard error. A solid line is their prediction. Then each "
                "teacher's curve, against n over the derived power of d, or the measured one where none is derived."
            )
            shown = [row for row in self.exponents if row.crossings]
            yield Plot("exponents", partial(draw_exponents, shown, level), caption, panels=1 + len(shown))

    def _exponent_answer(self, level: float) -> Answer:
        measured = [row for row in self.exponents if row.beta is not None]
        if not measured:
            return Answer("No exponent is measured: that takes an error that crosses {} at two or more d.", level)
        values = [value for row in measured for value in (f"d^{row.beta:.2f}", row.method)]
        growths = ", ".join(["{} with {}"] * len(measured))
        template = f"Over these sizes, the samples for a relative error of {{}} on {{}} grow as {growths}."
        return Answer(template, level, self._name, *values)

    def _settings(self) -> Facts:
        dimensions = sorted({row.d for row in self.rows if row.d})
        facts: dict[str, object] = {**self.sizes, "teachers": self.seeds, "first seed": self.seed}
        if len(dimensions) > 1:
            teachers = [len({row.seed for row in self.rows if row.d == d}) for d in dimensions]
            widths = {f"{name} at the largest d": size for name, size in self.sizes.items() if name != "d"}
            facts = {"d": dimensions} | widths | {"teachers": teachers, "first seed": self.seed}
        if self.device_kind != "numpy":
            facts["device"] = next((row.card for row in self.rows if row.card), self.device_kind)
        return self._unsaid(facts)

    def _cited(self) -> list[str]:
        given = self.parameters.get("method", ())
        names = given.values() if isinstance(given, dict) else given
        keys = [key for name in names if name in METHODS for key in METHODS[name].cites]
        if any(curve.method == BAYES for curve in self._curves):
            keys.append("barbier2025")
        return list(dict.fromkeys(keys))
