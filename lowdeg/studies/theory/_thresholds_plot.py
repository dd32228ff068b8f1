"""The figure of `thresholds`: the staircase, and the shape of each step."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from lowdeg.display._blocks import Plot
from lowdeg.display._panel import GREY, Panel
from lowdeg.display._plots import literal
from lowdeg.predictions.exact._staircase import ALPHA, Step
from lowdeg.studies._claim import Standing
from lowdeg.studies._outline import BETA_LABEL, Outline, scale_to_steps
from lowdeg.studies.theory._label_degree import LabelDegree

_Numbers = Mapping[sympy.Symbol, sympy.Expr]
_ROUNDING = 1e-12


@dataclass(frozen=True)
class StaircaseFigure:
    """What is drawn of a `Thresholds`. `weights` has the variance of each mode whose steps have no known height."""

    steps: Sequence[Step]
    variance: sympy.Expr
    noise: sympy.Expr
    weights: Mapping[int, sympy.Expr]
    unexamined: int | None
    label_degree: LabelDegree | None

    def plots(self) -> Iterator[Plot]:
        numbers = self._numbers()
        if numbers is None:
            return

        def draw(stairs: Panel, shapes: Panel | None = None) -> None:
            self._draw_stairs(stairs, numbers)
            if shapes is not None:
                self._draw_shapes(shapes, numbers)

        caption = "The error as d grows."
        if self.unexamined is not None:
            caption += " The curve ends with the modes examined."
        if note := _note(numbers, list(numbers)):
            caption += f" {note}."
        panels = 2 if all(step.shape is not None for step in self.steps) else 1
        yield Plot("staircase", draw, caption, panels=panels)

    def outline(self, standing: Standing, assumptions: Sequence[str]) -> Outline:
        """The staircase as a sweep keeps it, to draw beside others."""
        steps = [(step.mode, str(step.beta)) for step in self.steps]
        numbers = self._numbers()
        if numbers is None or not steps:
            return Outline(steps, standing, assumptions, betas=[], errors=[], note="")
        betas, errors = self._corners(numbers)
        shares = [error / errors[0] for error in errors]
        return Outline(steps, standing, assumptions, betas, shares, _note(numbers, self._levels()))

    def _levels(self) -> list[sympy.Expr]:
        """The formulas on which the staircase depends."""
        return [
            self.variance,
            *(self.weights[step.mode] if step.height is None else step.height for step in self.steps),
        ]

    def _numbers(self) -> _Numbers | None:
        """Simple values for the symbols, at which no formula has a pole and no step vanishes."""
        parts = [*self._levels(), *(step.shape for step in self.steps if step.shape is not None)]
        symbols = sorted({symbol for part in parts for symbol in part.free_symbols} - {ALPHA}, key=str)
        for first, gap in ((1, 0), (2, 0), (1, 1), (3, 2), (sympy.S.Half, 0), (11, 7)):
            numbers = {symbol: sympy.S(first + gap * position) for position, symbol in enumerate(symbols)}
            if all(part.xreplace(numbers | {ALPHA: sympy.S.One}).evalf().is_positive for part in parts):
                return numbers
        return None

    def _falls(self, numbers: _Numbers) -> list[tuple[Step, float]]:
        """The steps with their heights. Where those are unknown, the whole mode falls at its last step."""
        last = {step.mode: step for step in self.steps}
        falls = []
        for step in self.steps:
            if step.height is not None:
                falls.append((step, float(step.height.xreplace(numbers))))
            elif step is last[step.mode]:
                falls.append((step, float(self.weights[step.mode].xreplace(numbers))))
        return falls

    def _corners(self, numbers: _Numbers) -> tuple[list[float], list[float]]:
        """The exponents and the errors from there on: at 0, at each fall, and where the curve ends."""
        falls = self._falls(numbers)
        betas = [float(step.beta) for step, _ in falls]
        end = betas[-1] if self.unexamined is not None else math.floor(betas[-1]) + 1.5
        variance = float(self.variance.xreplace(numbers))
        errors = variance - np.cumsum([0, *(height for _, height in falls), 0])
        errors[np.abs(errors) < _ROUNDING * variance] = 0
        return [0, *betas, end], errors.tolist()

    def _draw_stairs(self, panel: Panel, numbers: _Numbers) -> None:
        ax, falls = panel.ax, self._falls(numbers)
        is_first = not ax.has_data()
        betas, errors = self._corners(numbers)
        panel.line(0, betas, errors, drawstyle="steps-post")
        for step in self.steps:
            if step not in dict(falls):
                name = panel.name(f"mode {step.mode} in part")
                ax.axvline(float(step.beta), color=panel.colour(0), linestyle=":", label=name)
        noise = self.noise.xreplace(numbers)
        floor = float(noise) if noise.is_number else 0
        if panel.guides:
            self._shade_impossible(panel, falls, floor, end=betas[-1])
            _name_steps(panel, [step for step, _ in falls], errors)
            ax.set_xlim(0, max(betas[-1], 1.25 * betas[-2]))
        span = errors[0] - floor
        ax.set(xlabel=BETA_LABEL, ylabel="MMSE", ylim=(floor - 0.03 * span, errors[0] + 0.15 * span))
        if is_first:  # Otherwise the scale is the user's choice, or that of an earlier result.
            scale_to_steps(ax, [errors])
        panel.note(literal(_note(numbers, self._levels())))
        if ax.get_legend_handles_labels()[0]:
            ax.legend()

    def _shade_impossible(self, panel: Panel, falls: Sequence[tuple[Step, float]], floor: float, end: float) -> None:
        """Below its bound a mode stays whole in the error, and it holds at least what its steps gain."""
        kept = [(float(step.lower), height) for step, height in falls if step.lower is not None]
        if not kept:
            return
        edges = sorted({0, *(min(lower, end) for lower, _ in kept), end})
        least = [floor + sum(height for lower, height in kept if lower > edge) for edge in edges]
        degree = f" at label degree {self.label_degree}" if self.label_degree else ""
        label = f"impossible{degree}" + ("" if self.noise else ", given noise")
        panel.ax.fill_between(edges, least, step="post", color=GREY, alpha=0.2, linewidth=0, label=label)

    def _draw_shapes(self, panel: Panel, numbers: _Numbers) -> None:
        alphas = np.logspace(-12, 6, 721)
        visible = np.zeros(len(alphas), dtype=bool)
        for index, step in enumerate(self.steps):
            formula = sympy.Mul(step.shape, sympy.Pow(step.height, -1)).xreplace(numbers).evalf()
            share = sympy.lambdify(ALPHA, formula)(alphas) * np.ones(len(alphas))
            visible |= (share > 0.005) & (share < 0.995)
            label = rf"mode {step.mode}, $\beta = {step.beta}$"
            panel.line(index, alphas, share, label=label)
        panel.ax.set(xscale="log", xlabel=r"$\alpha$", ylabel="share of the step's height", ylim=(-0.03, 1.03))
        if visible.sum() > 1:
            panel.ax.set_xlim(alphas[visible][0], alphas[visible][-1])
        panel.note(literal(_note(numbers, list(numbers))))
        panel.ax.legend()


def _note(numbers: _Numbers, formulas: Sequence[sympy.Expr]) -> str:
    """The values of the symbols in these formulas."""
    values = [f"{symbol} = {value}" for symbol, value in numbers.items() if sympy.Tuple(*formulas).has(symbol)]
    return f"Drawn at {', '.join(values)}" if values else ""


def _name_steps(panel: Panel, steps: Sequence[Step], errors: Sequence[float]) -> None:
    """Write the modes at the top of each fall, so that even the smallest is found."""
    for beta in dict.fromkeys(step.beta for step in steps):
        places = [place for place, step in enumerate(steps) if step.beta == beta]
        modes = ", ".join(str(steps[place].mode) for place in places)
        text = f"modes {modes}" if len(places) > 1 else f"mode {modes}"
        corner = float(beta), errors[places[0]]
        panel.ax.annotate(text, corner, xytext=(2, 1), textcoords="offset points", va="bottom", fontsize="small")
