"""The learning curves of the main report: the kernel, order 2 and the neurons on the same data, in one figure."""

import math
from collections.abc import Sequence

import numpy as np
import sympy

from lowdeg.display._panel import SCRIPT_FONT, Panel
from lowdeg.models._sizes import GAMMA
from lowdeg.studies.learning._figure import Prediction, by_method, draw
from lowdeg.studies.learning._rows import Point
from lowdeg.studies.theory._thresholds_result import Thresholds


def draw_contest(
    panel: Panel, points: Sequence[Point], curves: Sequence[Prediction], steps: Sequence[Thresholds]
) -> None:
    """The figure of `learn`, with the derived exponents. A kernel takes the steps of order 1."""
    draw(panel, points=points, curves=curves)
    ax, methods = panel.ax, list(by_method(points))
    exponents = {"kernel": steps[0], "order-2": steps[1]}
    marks = [
        (*mark, panel.colour(methods.index(curve.method)))
        for curve in curves
        if curve.method in exponents and (mark := _halfway(curve, exponents[curve.method]))
    ]
    for place, (n, beta, colour) in enumerate(sorted(marks, key=lambda mark: mark[0])):
        ax.axvline(n, color=colour, linestyle=":", linewidth=1.1)
        # Above the axes, where no curve runs.
        look = {"color": colour, "size": SCRIPT_FONT, "ha": "left" if place else "right", "va": "bottom"}
        ax.text(n, 1.01, rf"$n \propto d^{{{beta}}}$", look, transform=ax.get_xaxis_transform())


def _halfway(curve: Prediction, result: Thresholds) -> tuple[float, sympy.Expr] | None:
    """The n at which the curve is halfway down the last step that it reaches, and that step's beta."""
    left, found = 1.0, None
    for step in result.steps:
        height = float(((step.height or 0) / result.variance).subs(GAMMA, 1))
        level, left = left - height / 2, left - height
        if curve.errors[0] > level > curve.errors[-1]:
            found = math.exp(np.interp(-level, np.negative(curve.errors), np.log(curve.counts))), step.beta
    return found
