"""The study behind `lowdeg tradeoff`: the samples that a diagram needs, against the cost of evaluating it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import sympy

from lowdeg._budget import Cost
from lowdeg._errors import LowdegError
from lowdeg._numbers import Number, Numbers
from lowdeg.algebra._overlaps import D
from lowdeg.bases._diagram import Diagram
from lowdeg.display._blocks import Answer, Block, Equals, Plot, Sources, Table, Text
from lowdeg.display._panel import GREY, Panel
from lowdeg.models._adapter import ModelLike
from lowdeg.models._coverage import EXTENSIVE_WIDTH, ONE_HIDDEN_LAYER, Coverage
from lowdeg.models.activations._powers import check_products
from lowdeg.predictions.counting._compute import compute_cost, compute_exponent
from lowdeg.predictions.counting._rule import CountedStep, Rule
from lowdeg.predictions.counting._search import rivals, search_cost, steps_by_order
from lowdeg.predictions.exact._problem import Diagrams, pose
from lowdeg.studies._claim import assumptions_of, growth_assumptions
from lowdeg.studies._model_result import ModelResult
from lowdeg.studies._plan import Plan, study

_MAX_RIVALS = 300
_TRADEOFF = Coverage(
    "The tradeoff",
    {ONE_HIDDEN_LAYER: "it counts sums over independent neurons", EXTENSIVE_WIDTH: "its search is for m = gamma d"},
    instead="use thresholds",
)


def REVISION(options: Mapping[str, object]) -> int:
    """Revision 1 gave rows for a network of any width, and for any first layer."""
    return 2 if options.get("model") == "network" or options.get("first_layer", "gaussian") != "gaussian" else 1


@dataclass(frozen=True)
class TradeoffRow:
    """A diagram steps at n = d^beta, and one prediction then costs d^compute. All None if it causes no step."""

    mode: int
    order: int
    beta: sympy.Rational | None
    compute: sympy.Rational | None
    full: bool | None
    diagram: Diagram


@dataclass(frozen=True)
class Tradeoff(ModelResult):
    """The diagrams by mode and order. `truncation` is the last mode listed, for an activation with endless modes."""

    model: str
    method: Literal["counting"]
    truncation: int | None
    rows: tuple[TradeoffRow, ...]

    def _title(self) -> str:
        return f"Samples against compute for {self._name}"

    def _blocks(self) -> Iterator[Block]:
        if complete := [row for row in self.rows if row.full]:
            best = min(complete, key=lambda row: (-row.mode, row.beta, row.compute))
            yield Answer(
                "By power counting, mode {} of {} is learnt at {}, where one prediction takes {} operations.",
                best.mode,
                self._name,
                Equals("beta", best.beta),
                D**best.compute,
            )
        else:
            yield Answer("By power counting, none of these diagrams learns a whole mode of {}.", self._name)
        caption = "From d^beta samples on, a prediction by the diagram's leading term takes d^compute operations."
        kinds = {True: "full", False: "partial", None: "none"}
        cells = [[row.mode, row.order, row.beta, row.compute, kinds[row.full], row.diagram] for row in self.rows]
        yield Table(["mode", "order", "beta", "compute", "step", "diagram"], cells, caption)
        yield from self._claim_blocks("These values of beta are")
        if self.truncation is not None:
            yield Text(f"The list of modes ends at degree {self.truncation}. List higher --degrees to go on.")
        if any(row.beta is not None for row in self.rows):
            yield Plot(
                "tradeoff", self._draw, "Each point is a diagram, marked with its order. Hollow ones are partial."
            )
        yield Sources("semerjian2025")

    def _draw(self, panel: Panel) -> None:
        points = [
            (float(r.beta), float(r.compute), r) for r in self.rows if r.beta is not None and r.compute is not None
        ]
        for index, mode in enumerate(sorted({row.mode for _, _, row in points})):
            for full in (True, False):
                line = sorted((beta, cost) for beta, cost, row in points if (row.mode, row.full) == (mode, full))
                betas, costs = [beta for beta, _ in line], [cost for _, cost in line]
                if full:
                    panel.points(index, betas, costs, label=f"mode {mode}", linestyle="-", linewidth=0.9)
                else:
                    panel.points(index, betas, costs, markerfacecolor="white")
        orders: dict[tuple[float, float], set[int]] = {}
        for beta, cost, row in points:
            orders.setdefault((beta, cost), set()).add(row.order)
        for point, found in orders.items():
            label = ",".join(map(str, sorted(found)))
            panel.ax.annotate(label, point, xytext=(0, 5), textcoords="offset points", ha="center", fontsize=8)
        ends = [min(orders)[0] - 0.05, max(orders)[0] + 0.05]
        if panel.guides:
            panel.ax.plot(ends, [beta + 1 for beta in ends], color=GREY, linestyle=":", label="reading the data")
        panel.ax.set(xlabel=r"sample exponent $\beta$", ylabel="compute exponent")
        panel.ax.legend()


@study
def tradeoff(
    model: ModelLike,
    *,
    order: Number = 4,
    degrees: Numbers | None = None,
    diagrams: Diagrams | None = None,
    force: bool = False,
) -> Plan[Tradeoff]:
    """Weigh the samples that a diagram needs, n = d^beta by power counting, against the cost of one prediction.

    That cost is d^compute for the diagram's leading term, in the best order of summation over Gram matrices and moment
    tensors. Each mode lists the orders that lower its beta, with the cheapest of the 300 sparsest diagrams that do so.

    Args:
        model: a network with one hidden layer, inputs on the sphere and m = gamma d, or an activation.
        order: the highest order searched.
        degrees: the modes to use, by default all of them.
        diagrams: weigh these in place of searching.
        force: lift the limits on the size of the work.

    Returns:
        The `rows`, each with a `diagram`, its `mode`, `order`, `beta` and `compute`, and whether its step is `full`.
        The question is one of the perspectives of Semerjian (2025).

    >>> [(row.beta, row.compute) for row in tradeoff("H4", order=3).rows]
    [(4, 5), (7/2, 11/2), (10/3, 16/3)]
    """
    problem = pose(model, order, degrees, (1,), diagrams)
    scaling = problem.model.scaling_at(None)
    _TRADEOFF.require(problem.model, scaling)
    rule, space = Rule.of(problem.model, scaling), problem.space
    if space.label_powers != (1,):
        raise LowdegError("The tradeoff does not cover a label power other than 1. Use thresholds.")
    check_products(rule.activation, space.order)
    modes = tuple(k for k in space.degrees if k and rule.activation.coefficient(k) != 0)
    if degrees is not None and (others := sorted(set(space.degrees) - set(modes))):
        raise LowdegError(f"Degree {others[0]} is not a mode of {rule.activation}. List modes only.")

    def run() -> Tradeoff:
        if space.chosen is None:
            rows = [_cheapest(step, modes, force=force) for step in steps_by_order(modes, space.order, force=force)]
        else:
            rows = [
                TradeoffRow(diagram.degrees[0], diagram.order, None, None, None, diagram)
                if step is None
                else _row(step, diagram, compute_exponent(diagram, step.beta, force=force))
                for diagram, step in zip(space.chosen, map(rule.step_of, space.chosen), strict=True)
            ]
        return Tradeoff(
            model=problem.model.name,
            method="counting",
            truncation=problem.truncation if space.chosen is None else None,
            rows=tuple(rows),
            standing="counted",
            assumptions=assumptions_of(problem.model) | growth_assumptions(scaling),
        )

    def estimate() -> Cost:
        if space.chosen is not None:
            return Cost(0, 1e8) + Cost.total(compute_cost(diagram.order, force=force) for diagram in space.chosen)
        each = search_cost(len(modes), space.order, force=force) + compute_cost(space.order, force=force) * 10
        return each * 2 + Cost(0, 1e8)

    remedy = "Lower --order, list fewer --degrees"
    return Plan("Power counting", remedy, estimate, run, model=problem.model, resolved=problem.resolved)


def _cheapest(step: CountedStep, modes: tuple[int, ...], *, force: bool) -> TradeoffRow:
    first, *others = dict.fromkeys(rivals(step, modes, most=_MAX_RIVALS, force=force))
    best, least = first, compute_exponent(first, step.beta, force=force)
    for diagram in others:
        exponent = compute_exponent(diagram, step.beta, at_most=least, force=force)
        if exponent < least:
            best, least = diagram, exponent
    return _row(step, best.canonical(), least)


def _row(step: CountedStep, diagram: Diagram, compute: Fraction) -> TradeoffRow:
    return TradeoffRow(step.mode, diagram.order, sympy.Rational(step.beta), sympy.Rational(compute), step.full, diagram)
