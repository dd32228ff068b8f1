"""What a sweep and its dry run return."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from lowdeg._budget import duration
from lowdeg.algebra._printed import read_printed
from lowdeg.bases._diagram import Diagram
from lowdeg.display._blocks import Answer, Block, Facts, Heading, Plot, Statement, Table, Text
from lowdeg.display._panel import Panel
from lowdeg.display._plots import literal
from lowdeg.display._result import Result
from lowdeg.display._values import as_text
from lowdeg.studies._claim import STANDINGS, Standing, weakest
from lowdeg.studies._outline import Outline
from lowdeg.studies.sweeps._cell import Cell
from lowdeg.studies.sweeps._comparison import Comparison
from lowdeg.studies.sweeps._spec import Spec
from lowdeg.studies.sweeps._table import Line

_SHOWN = {"mmse": "low-degree MMSE", "mse": "test error", "overlap": "overlap", "feature_overlap": "feature overlap"}
_ERRORS = ("mmse", "mse", "predicted", "stderr")
# The studies that give an error against n.
_CURVES = ("mmse", "bound", "simulate", "learn", "hierarchical")
# The columns in which a cell stores exact numbers and formulas as text.
_EXACT = re.compile(r"beta|sharper|lower|start|end|height|shape|compute|exact|expr|floor|variance|gain_\d+|R|M")
_MOST_LINES = 200
_MOST_FAILURES = 20
_MOST_CURVES = 16


@dataclass(frozen=True)
class Failure:
    """A cell that gave no numbers, and why."""

    parameters: dict[str, Any]
    seed: int | None
    error: str


@dataclass(frozen=True)
class SweepResult(Result):
    """`cells` = `computed` now + `reused` + `failed`. `damaged` and `outdated` count the files that were set aside."""

    cells: int
    computed: int
    reused: int
    failed: int
    damaged: int
    outdated: int
    failures: tuple[Failure, ...]
    rows: tuple[Line, ...]
    thresholds: Result | None
    _spec: Spec
    _notes: tuple[str, ...]
    _variances: tuple[float | None, ...] = ()
    _outlines: tuple[Outline | None, ...] = ()
    _standings: tuple[Standing, ...] = ()

    @property
    def _failed(self) -> bool:
        return self.failed > 0

    def _title(self) -> str:
        return f"Sweep of {self.command}"

    def _records(self) -> Sequence[Line]:
        return self.rows

    def _blocks(self) -> Iterator[Block]:
        counts = f"{self.cells} cells: {self.computed} computed, {self.reused} reused, {self.failed} failed."
        yield Answer(counts, tone="bad" if self.failed else "good")
        yield from (Text(text, tone="warning") for text in self._notes)
        yield _facts(self._spec)
        yield from _failures(self._spec, self.failures, "failed, which the next run tries again")
        if self._outlines:
            yield from Comparison(self._spec, self._outlines).blocks()
        elif self.rows:
            has_curves = self.command in _CURVES and all("n" in row and "beta" in row for row in self.rows)
            yield from self._curves() if has_curves else [self._table()]
            if self._standings:
                subject = "These rows are" if len(self._standings) == 1 else "The least firm of these rows are"
                yield Statement(f"{subject} {STANDINGS[weakest(self._standings)]}.")
        if self.thresholds is not None:
            yield Heading(self.thresholds._title())
            yield from (block for block in self.thresholds._blocks() if not isinstance(block, Answer))

    def _table(self) -> Table:
        """Every column but those that are empty, or only repeat a setting."""
        rows, settings = self.rows[:_MOST_LINES], {"command", "seed", *self._spec.options}
        values = {name: {str(row[name]) for row in rows if row[name] is not None} for name in rows[0]}
        columns = [name for name, seen in values.items() if len(seen) > (1 if name in settings else 0)]
        more = f"The first {_MOST_LINES} rows; results.csv has all." * (len(self.rows) > _MOST_LINES)
        return Table(columns, [[_typeset(name, row[name]) for name in columns] for row in rows], more)

    def _over_variance(self) -> Sequence[Line] | None:
        """The rows with their errors over the variance, or None if a cell does not say what that is."""
        if self.command in ("learn", "hierarchical"):
            return self.rows
        variances = [variance for variance in self._variances if variance]
        if len(variances) < len(self.rows):
            return None
        return [
            row | {name: value / variance for name in _ERRORS for value in _known([row], name)}
            for row, variance in zip(self.rows, variances, strict=True)
        ]

    def _curves(self) -> Iterator[Block]:
        labels = [name for name in self._spec.grid if name not in ("n", "beta")]
        # With a level each teacher has its own n, and only the slow ones reach the largest.
        own_samples = ["seed"] if self.rows[0].get("level") else []
        for name in ("d", "method", *own_samples):
            if name not in labels and len({row.get(name) for row in self.rows}) > 1:
                labels.append(name)
        values = [
            name for name in (*_SHOWN, "predicted", "kernel_mse") if any(row.get(name) is not None for row in self.rows)
        ]
        simulated = self.command == "simulate"
        word = "Means" if simulated else "Medians"
        summary = _over_seeds(self.rows, labels, values, means=simulated)
        relative = self._over_variance()
        caption = f"{word} over the seeds." if len(self._spec.seeds) > 1 and not own_samples else ""
        panels = {name: _SHOWN[name] for name in values if name in _SHOWN}
        if relative:
            panels |= {name: "test error / variance" for name in panels if name in _ERRORS}
        if self.command == "bound":
            panels = {"mmse": "error at least"}
        curves = defaultdict(list)
        for line in _over_seeds(relative or self.rows, labels, values, means=simulated):
            if line["beta"] is not None:
                curves[", ".join(f"{name} = {as_text(line[name])}" for name in labels)].append(line)
        groups = list(curves.items())
        for start in range(0, min(len(groups), 4 * _MOST_CURVES), _MOST_CURVES):
            draw = partial(_draw, dict(groups[start : start + _MOST_CURVES]), panels)
            legend = " Points are simulated, with one standard error, and lines are exact." * simulated
            name = f"curves-{start // _MOST_CURVES + 1}" if start else "curves"
            yield Plot(name, draw, caption + legend, panels=max(len(panels), 1))
        columns = [*labels, "beta", "n", *values] + ["stderr"] * simulated
        if len(summary) > _MOST_LINES:
            caption += f" The first {_MOST_LINES} of {len(summary)} lines; results.csv has every row."
        body = [[line[name] for name in columns] for line in summary[:_MOST_LINES]]
        yield Table(columns, body, caption.strip())


@dataclass(frozen=True)
class SweepPlan(Result):
    """A dry run. `seconds` is the work left, summed over the cells, and `bytes` those of the largest."""

    cells: int
    computed: int
    reused: int
    failed: int
    failures: tuple[Failure, ...]
    workers: int
    seconds: float
    bytes: float
    _guessed: int
    _longest: float
    _spec: Spec

    def _title(self) -> str:
        return f"Dry run of a sweep of {self.command}"

    def _blocks(self) -> Iterator[Block]:
        wall = max(self.seconds / self.workers, self._longest)
        yield Answer("The {} cells that are left would take about {}.", self.cells - self.reused, duration(wall))
        yield _facts(self._spec)
        yield Facts(
            {
                "cells": f"{self.cells}, of which {self.reused} finished and {self.cells - self.reused} left",
                "estimated time": f"{duration(wall)} with {self.workers} worker(s), {duration(self.seconds)} in all",
                "longest cell": duration(self._longest),
                "estimated memory": f"{self.bytes / 1e9:.2g} GB a worker",
            }
        )
        if self._guessed:
            yield Text(f"{self._guessed:,} points of the grid were not looked at, and their cost is a guess.")
        yield from _failures(self._spec, self.failures, "would be refused")


def _over_seeds(rows: Sequence[Line], labels: Sequence[str], values: Sequence[str], *, means: bool) -> list[Line]:
    """One line for each point of a curve. Rows that are means over teachers are averaged. Single fits have outliers."""
    average, place = statistics.fmean if means else statistics.median, [*labels, "beta", "n"]
    points = defaultdict(list)
    for row in rows:
        points[tuple(row[name] for name in place)].append(row)
    summary = []
    for repeats in points.values():
        line = {name: repeats[0][name] for name in place}
        for name in values:
            known = _known(repeats, name)
            line[name] = average(known) if known else None
        line["stderr"] = math.hypot(*_known(repeats, "stderr")) / len(repeats)
        summary.append(line)
    return summary


def _known(rows: Sequence[Line], name: str) -> list[float]:
    return [row[name] for row in rows if isinstance(row.get(name), int | float)]


def _facts(spec: Spec) -> Facts:
    seeds = {} if spec.seeds[0] is None else {"seeds": list(spec.seeds) if len(spec.seeds) <= 10 else len(spec.seeds)}
    return Facts(spec.options | spec.grid | seeds)


def _failures(spec: Spec, failures: Sequence[Failure], fate: str) -> Iterator[Text]:
    """A warning for each cause, with the first cell that met it."""
    causes = defaultdict(list)
    for failure in failures:
        axes = {name: failure.parameters[name] for name in spec.grid}
        causes[failure.error].append(Cell(spec.command, axes, failure.seed))
    for error, cells in list(causes.items())[:_MOST_FAILURES]:
        yield Text(f"{len(cells)} cell(s) {fate}. At {{}}: {{}}", str(cells[0]), error, tone="warning")
    if len(causes) > _MOST_FAILURES:
        yield Text(f"The JSON has {len(causes) - _MOST_FAILURES} more causes under failures.", tone="warning")


def _typeset(column: str, value: object) -> object:
    """A stored cell as the formula, the diagram or the numbers that it spells, if any."""
    if isinstance(value, str):
        with suppress(ValueError):
            if column == "diagram":
                return Diagram(value)
            if column == "low_degree":
                return [float(error) for error in value.split(",")]
            if _EXACT.fullmatch(column):
                return read_printed(value, ["E"])  # In `phases`, E is the width exponent.
    return value


def _draw(curves: Mapping[str, list[Line]], columns: Mapping[str, str], *panels: Panel) -> None:
    """One panel for each column, under its label."""
    for name, panel in zip(columns, panels, strict=False):
        for index, (label, unsorted) in enumerate(curves.items()):
            points = sorted((line for line in unsorted if line[name] is not None), key=lambda line: line["beta"])
            betas, values = [line["beta"] for line in points], [line[name] for line in points]
            if any(line["stderr"] for line in points):
                panel.points(index, betas, values, [line["stderr"] for line in points], label=literal(label))
                if len(predicted := _known(points, "predicted")) == len(points):
                    panel.line(index, betas, predicted)
            else:
                panel.points(index, betas, values, label=literal(label), linestyle="-")
        panel.ax.set(xlabel=r"sample exponent $\beta$", ylabel=columns[name])
        panel.ax.set_ylim(bottom=0)
    if any(curves):
        panels[0].ax.legend()
