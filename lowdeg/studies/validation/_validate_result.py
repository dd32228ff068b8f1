"""The result of `validate`: its verdict, and the report behind it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sympy

from lowdeg.algebra._overlaps import D
from lowdeg.bases._diagram import Diagram
from lowdeg.display._blocks import Answer, Block, Details, Facts, Gallery, Heading, Plot, Sources, Table, Text
from lowdeg.display._panel import GREY, Panel
from lowdeg.display._plots import shades
from lowdeg.models._sizes import GAMMA
from lowdeg.predictions.exact._staircase import ALPHA
from lowdeg.studies._model_result import ModelResult
from lowdeg.studies.learning._figure import MEDIANS, Prediction, draw, headline, plot_caption, table
from lowdeg.studies.learning._hierarchical_result import HierarchicalResult
from lowdeg.studies.learning._rows import Point, Row, medians
from lowdeg.studies.learning._simulate_result import FEW_TRIALS, Simulation
from lowdeg.studies.learning._threshold import Exponent
from lowdeg.studies.theory._thresholds_result import Thresholds
from lowdeg.studies.validation import _exponents
from lowdeg.studies.validation._contest import draw_contest

_TOLERANCE = 4
_MOST_DRAWN = 24


@dataclass(frozen=True)
class Trace:
    """An exact curve, against n or beta."""

    order: int
    d: int
    positions: list[float]
    errors: list[float]


@dataclass(frozen=True)
class ValidationRow:
    """One simulated point. It agrees if it is within 4 standard errors, plus `allowance`, of `predicted`.

    The allowance is 0 for an exact prediction, and the uncertainty of a truncated one.
    """

    order: int
    n: int
    mse: float
    stderr: float
    predicted: float
    z: float
    allowance: float

    @property
    def _agrees(self) -> bool:
        return abs(self.mse - self.predicted) <= _TOLERANCE * self.stderr + self.allowance


@dataclass(frozen=True)
class Validation(ModelResult):
    """`agrees` says whether every row does. `separation` is the most standard errors by which order 2 beats order 1.

    `thresholds` holds the steps of orders 1 and 2. `learning` holds the rows of `learn` behind the learning curves, at
    `learning_sizes`. They, the measured `exponents`, the kernel and `hierarchical` take no part in `agrees`.
    """

    agrees: bool
    model: str
    sizes: dict[str, int]
    trials: int
    seed: int
    separation: float
    rows: tuple[ValidationRow, ...]
    thresholds: tuple[Thresholds, ...]
    hierarchical: HierarchicalResult | None
    learning: tuple[Row, ...]
    learning_sizes: dict[str, int]
    _predictions: tuple[Prediction, ...]
    _simulations: list[Simulation]
    _diagrams: list[Diagram]
    _curves: list[Trace]
    _sharpening: list[Trace]
    exponents: tuple[Exponent, ...] = ()

    def _json(self) -> dict[str, object]:
        return {**super()._json(), "kernel": self._kernel()}

    @property
    def _failed(self) -> bool:
        return not self.agrees

    def _kernel(self) -> list[dict[str, float]]:
        rows = [(row.n, row.kernel_mse, row.kernel_stderr or 0.0) for row in self._simulations[0].rows]
        return [{"n": n, "mse": mse, "stderr": stderr} for n, mse, stderr in rows if mse is not None]

    def _title(self) -> str:
        if self.exponents:
            return "Do the derived exponents hold on data?"
        return f"How many samples does it take to learn {self._name}?"

    def _blocks(self) -> Iterator[Block]:
        yield from self._opening()
        if not self.agrees:
            yield self._verdict()
        summary = "the learning curves, the derived steps and the check, as in the report"
        yield Details(summary, *self._body(), report_body=True)

    def _body(self) -> Iterator[Block]:
        yield from self._contest()
        yield from self._theory()
        yield from self._simulation()
        if self.exponents:
            yield Heading("The points behind the measured exponents")
            yield _exponents.crossings_plot(self.exponents)
        yield Sources("semerjian2025", "mei2021", "barbier2025", "tabanelli2026")
        if self.hierarchical is not None:
            yield Heading(f"What depth buys: the hierarchical method beside kernels, at d = {self.hierarchical.d}")
            yield Text(
                "A deeper target, a quadratic form of a few quadratic features, is learnt layer by layer and by two "
                "kernels. The method paper is Algorithm 1 of Tabanelli et al., which needs more samples than this "
                "small run has; spectral repairs it, and refined then fits both layers together. The thresholds "
                "hold only as d grows, so this run takes no part in the verdict."
            )
            for block in self.hierarchical._blocks():
                if isinstance(block, Table):
                    continue  # Its details hold the same table, with more columns.
                if isinstance(block, Answer):
                    yield Text("{}" * len(block.parts), *block.parts)
                elif not (isinstance(block, Plot) and block.name == "spectrum"):
                    yield block

    def _verdict(self) -> Text:
        allowance = max(row.allowance for row in self.rows)
        reach = f"{_TOLERANCE} standard errors"
        reach += f" (plus an allowance of {allowance:.2g} for truncation where it applies)" * bool(allowance)
        if not self.agrees:
            missed = [f"order {row.order} at n = {row.n} (z = {row.z:.1f})" for row in self.rows if not row._agrees]
            text = f"Simulation disagrees with the prediction, by more than {reach}, for {', '.join(missed)}."
            text += f" {self.trials} teachers give rough standard errors: try more." * (self.trials < FEW_TRIALS)
            return Text(text, tone="bad")
        text = f"Simulation agrees with the theory: all {len(self.rows)} points lie within {reach} of their prediction."
        if self.separation > _TOLERANCE:
            return Text(f"{text} Order 2 beats order 1 by up to {self.separation:.1f} standard errors.", tone="good")
        return Text(f"{text} This run does not tell order 2 from order 1.", tone="good")

    def _opening(self) -> Iterator[Block]:
        """One sentence, one figure and one table: of the measured exponents, or else of the learning curves."""
        verdict = f"{'agrees' if self.agrees else 'disagrees'} with the theory"
        verdict = f"a check on {self.trials} teachers {verdict}" + f" within {_TOLERANCE} standard errors" * self.agrees
        if self.exponents:
            yield from _exponents.blocks(self.exponents, verdict, check_agrees=self.agrees)
            return
        d, points = self.learning_sizes["d"], medians(self.learning)
        yield headline(self._name, d, points, ending=f"; {verdict}.", tone="good" if self.agrees else "bad")
        yield self._contest_plot()
        yield table(points, MEDIANS, self._predictions)

    def _contest_plot(self) -> Plot:
        marks = "Dotted uprights mark where a curve is halfway down its step, with the derived power of d."
        figure = partial(draw_contest, points=medians(self.learning), curves=self._predictions, steps=self.thresholds)
        return Plot("learning", figure, f"{plot_caption(len({row.seed for row in self.learning}))} {marks}")

    def _contest(self) -> Iterator[Block]:
        d, points = self.learning_sizes["d"], medians(self.learning)
        yield Heading(f"Three ways to learn {self._name}, at d = m = {d}")
        if self.exponents:
            parts = headline(self._name, d, points).parts
            yield Text("{}" * len(parts), *parts)
            yield self._contest_plot()
            yield Details("the errors behind this figure", table(points, MEDIANS, self._predictions))
        yield Text(
            "A random two-layer network of m neurons with activation {} labels n points in d dimensions. The kernel is "
            "the best rule that is linear in the labels. The estimator of order P is the best polynomial whose terms "
            "each use at most P samples, and its error is the low-degree MMSE. A smaller exponent wins only once d is "
            "large enough, so at a small d the kernel can beat order 2. The third method searches for the neurons "
            "themselves. It is no polynomial of low degree, and nothing predicts its error.",
            self._name,
        )

    def _theory(self) -> Iterator[Block]:
        second = self.thresholds[1]
        yield Heading("The steps, derived")
        sizes = {"width m": GAMMA * D, "samples n": ALPHA * D ** sympy.Symbol("beta")}
        yield Facts(self._facts | sizes | {"variance": second.variance})
        yield Text(
            "As d grows, the error falls from the variance in steps, one Hermite mode at a time. At its exponent beta, "
            "a step lowers the error by its shape, which rises from 0 to its height. Its diagram is the term of the "
            "estimator that causes it."
        )
        for result in self.thresholds:
            if result.steps:
                steps = result._table_of(["mode", "beta", "height", "shape", "diagram", "method"])
                yield replace(steps, caption=f"Order {result.order}. {steps.caption}")
        if second.left_out is not None:
            yield Text(f"The list of steps ends at degree {second._truncation}.")
        if paired := [step for step in second.steps if step.diagram and step.diagram.order == 2]:
            yield Text(
                "A diagram alone gains the square of its correlation R with the label, over its mean square M. For the "
                "steps that need two samples, with the leading term in d at each power of n:"
            )
            yield Facts({f"{name}, mode {s.mode} at {s.beta}": getattr(s, name) for s in paired for name in "RM"})
        whose = "exact error" if second.left_out is None else "error, from a truncated expansion,"
        caption = f"The {whose} at m = d, which sharpens towards the staircase as d grows."
        yield Plot("staircase", self._draw_staircases, caption, panels=2)
        count = len(self._diagrams)
        shown = f"The {count} diagrams" if count <= _MOST_DRAWN else f"The first {_MOST_DRAWN} of the {count} diagrams"
        yield Gallery(self._diagrams[:_MOST_DRAWN], f"{shown} that the estimator of order 2 combines.")

    def _simulation(self) -> Iterator[Block]:
        yield Heading(f"The check of the theory, at d = m = {self.sizes['d']}")
        yield self._verdict()
        cut = "At order 1, the prediction is exact. At order 2, the" if self._simulations[0].left_out is None else "The"
        yield from self._simulations[1]._warnings(cut)
        yield Plot(
            "simulation",
            self._draw_simulation,
            "First: predicted curves, with nothing fitted, and simulated points with bars of one standard error. "
            "Second: the distance of each point from its curve. The shaded band counts as agreement.",
            panels=2,
        )
        yield table(
            self._points(),
            f"Means over {self.trials} teachers (seed {self.seed}) in the labels' units, and z = (mse - predicted) / "
            "stderr. All rows share their teachers, so their z tend to move together. The kernel inverts the Gram "
            "matrix, so it has terms of every order and can beat both estimators at a small d.",
        )
        yield from self._claim_blocks("These errors are")

    def _points(self) -> list[Point]:
        first, second = self._simulations
        return first._points() + second._points() + first._kernel_points()

    def _draw_staircases(self, *panels: Panel) -> None:
        end, unit = last_beta(self.thresholds), self._simulations[0]._unit
        for panel, result in zip(panels, self.thresholds, strict=True):
            traces = [trace for trace in self._sharpening if trace.order == result.order]
            for index, (trace, shade) in enumerate(zip(traces, shades(len(traces)), strict=True)):
                size = trace.d if trace.d <= 1000 or trace.d % 10**4 else f"10^{{{round(math.log10(trace.d))}}}"
                panel.line(index, trace.positions, np.divide(trace.errors, unit), color=shade, label=f"$d = {size}$")
            betas, errors = [0.0], [float(result.variance) / unit]
            for step in result.steps:
                betas.append(float(step.beta))
                errors.append(errors[-1] - float((step.height or sympy.S.Zero).subs(GAMMA, 1)) / unit)
            ax = panel.ax
            if panel.guides:
                ax.step([*betas, end], [*errors, errors[-1]], "--", color=GREY, where="post", label=r"$d \to \infty$")
            ax.set(title=f"Order {result.order}", xlabel=r"$\beta = \log_d n$", ylabel="test error / variance")
            ax.set(xlim=(0, end), ylim=(-0.03, 1.05))
        panels[0].ax.legend()

    def _draw_simulation(self, errors: Panel, scores: Panel) -> None:
        unit = self._simulations[0]._unit
        curves = [
            Prediction(
                f"order-{trace.order}", simulation.method, tuple(trace.positions), tuple(np.divide(trace.errors, unit))
            )
            for trace, simulation in zip(self._curves, self._simulations, strict=True)
        ]
        draw(errors, points=self._points(), curves=curves, unit=unit)
        ax = scores.ax
        for index, order in enumerate((1, 2)):
            rows = [row for row in self.rows if row.order == order]
            counts = [row.n for row in rows]
            scores.points(index, counts, [row.z for row in rows], label=f"order {order}")
            if any(row.allowance for row in rows):
                reach = np.array([_TOLERANCE + row.allowance / row.stderr for row in rows])
                name = scores.name(f"allowance, order {order}")
                ax.fill_between(counts, -reach, reach, label=name, color=scores.colour(index), alpha=0.1, linewidth=0)
        name = scores.name("agreement")
        ax.axhspan(-_TOLERANCE, _TOLERANCE, color=GREY, alpha=0.13, linewidth=0, label=name)
        ax.axhline(0, color=GREY, linewidth=0.8)
        extent = max(1.5 * _TOLERANCE, *(1.3 * abs(row.z) for row in self.rows))
        ax.set(xscale="log", xlabel="samples $n$", ylabel="$z$-score", ylim=(-extent, extent))
        ax.legend()


def last_beta(results: Sequence[Thresholds]) -> float:
    """Where the staircases' axis ends."""
    return max((float(step.beta) for result in results for step in result.steps), default=1) + 1
