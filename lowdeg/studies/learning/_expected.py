"""What the theory expects of a method at a level: its crossing at each d, and its exponent as d grows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import groupby
from typing import Any

from scipy.optimize import brentq

from lowdeg._errors import LowdegError
from lowdeg._numbers import rational
from lowdeg.models._adapter import Adapted
from lowdeg.models._sizes import GAMMA
from lowdeg.models.compositional._target import Compositional
from lowdeg.predictions.kernels._compositional import link_correlation, noise_floor
from lowdeg.studies.learning._task import Task
from lowdeg.studies.learning._threshold import Expectation, Exponent, Fit, teachers_family, threshold
from lowdeg.studies.learning.methods._hierarchy import HierarchicalMethod
from lowdeg.studies.learning.methods._method import Method
from lowdeg.studies.learning.methods._polynomial import PolynomialMethod
from lowdeg.studies.theory._thresholds import thresholds

Width = Mapping[str, Any] | None
"""The one option, `m`, `gamma` or `sizes`, that sets the width at every d. Empty by default, and None if it varies."""

_MOST_SAMPLES = 1e18


def exponent(name: str, methods: Sequence[Method], fits: Iterable[Fit], level: float, width: Width) -> Exponent:
    """The exponent that these fits show, beside all that is expected of it. The method is given at each d."""

    def theory(sizes: list[int]) -> Expectation:
        return expected([method for method in methods if method.task.d in sizes], level, width)

    found = threshold(teachers_family({"method": name}, fits), level, theory)
    return Exponent(**vars(found), method=name, kernel=_kernel_exponent(methods[-1].task, level, width))


def expected(methods: Sequence[Method], level: float, width: Width) -> Expectation:
    """The theory of one method, which is given at each of several d."""
    first = methods[0]
    limit = _limit(methods[-1], level, width)
    if first.predicted(1) is None:
        return Expectation({}, limit, f"Nothing predicts the error of {first.name} on this model.")
    log_n = {}
    for method in methods:
        if (n := predicted_crossing(method, level)) is None:
            cause = f"The predicted error of {method.name} never crosses {level:g} at d = {method.task.d}."
            return Expectation({}, None, cause)
        log_n[method.task.d] = math.log(n)
    return Expectation(log_n, limit, f"the curve of {first.name} ({first.prediction})")


def predicted_crossing(method: Method, level: float) -> float | None:
    """The n at which the predicted error falls to the level, if there is a prediction and it does."""

    def excess(log_n: float) -> float:
        return (method.predicted(round(math.exp(log_n))) or 0) - level

    top = math.log(_MOST_SAMPLES)
    return math.exp(brentq(excess, 0, top, xtol=1e-4)) if excess(0) > 0 > excess(top) else None


def _kernel_exponent(task: Task, level: float, width: Width) -> Fraction | None:
    """That of the best rule that is linear in the labels, as d grows."""
    if target := task.compositional:
        return target_kernel_exponent(target, level)
    return _polynomial_exponent(task, {"order": 1}, level, width)


def _polynomial_exponent(task: Task, space: Mapping[str, Any], level: float, width: Width) -> Fraction | None:
    """Off the sphere, a level is a share of a variance that includes that of the known mean E[y|x].

    The staircase leaves that part out, and it is measured only at this d. So the exponent is given where it is the
    same with none of it and with twice as much.
    """
    found = step_below(level, task.model, space, width, force=task.force)
    if found is None or task.model.inputs == "sphere":
        return found
    known = task.variance / task.space(task.lowest_order).variance - 1
    highest = level * (1 + 2 * known)
    if highest < 1 and step_below(highest, task.model, space, width, force=task.force) == found:
        return found
    return None


def step_below(
    level: float, model: Adapted, space: Mapping[str, Any], width: Width, *, force: bool, relative: bool = True
) -> Fraction | None:
    """The beta of the first step that takes the error below the level, or None where that cannot be derived.

    A level at the height of a plateau is crossed somewhere between two steps, and the staircase does not say where.
    """
    if width is None or "sizes" in width:
        return None
    scaling: dict[str, Any] = {}
    if "m" in width:
        scaling = {"gamma": width["m"], "width_exponent": 0}
    elif any(size.has(GAMMA) for size in model.scaling.values()):
        scaling = {"gamma": width.get("gamma", 1)}
    try:
        staircase = thresholds(model, **space, **scaling, force=force)
    except LowdegError:
        return None
    if "m" in width and rational(width["m"], "m") not in staircase.scaling.values():  # As for a width of gamma d / 2.
        return None
    error = staircase.variance
    for beta, steps in groupby(staircase.steps, lambda step: step.beta):
        error -= sum(step.height or 0 for step in steps)
        plateau = float(error / staircase.variance if relative else error)
        if math.isclose(plateau, level):
            return None
        if plateau < level:
            return rational(beta, "beta")
    return None


def _limit(method: Method, level: float, width: Width) -> Fraction | None:
    task = method.task
    if isinstance(method, HierarchicalMethod) and task.compositional:
        return None if width != {} else first_layer_exponent(task.compositional, method.name, level, auto=task.auto)
    if method.order is None:
        return None
    degrees = task.degrees if isinstance(method, PolynomialMethod) else None
    return _polynomial_exponent(task, {"order": method.order, "degrees": degrees}, level, width)


def first_layer_exponent(target: Compositional, method: str, level: float, *, auto: bool = False) -> Fraction | None:
    """Each direction of the first layer takes d^k samples, and a level takes a fixed share of the d^epsilon.

    With a steep spectrum a few directions would do. But Algorithm 1, given the true rank, takes in noise from each of
    the others, and needs as many samples. Nothing is derived there for other methods, nor for a link with
    E[z g(z)] = 0, which sends the first layer a weaker signal.
    """
    if abs(link_correlation(target)) < 1e-3 or not _stays_in_reach(target, level):
        return None
    if target._is_steep and (method != "paper" or auto):
        return None
    if method == "paper" and auto and target.spectrum == "goe":  # It seeks the rank at a gap, and there is none.
        return None
    return target.k + rational(target.epsilon, "epsilon")


def target_kernel_exponent(target: Compositional, level: float) -> Fraction | None:
    """With the identity link, all but a vanishing share of the target has degree 2k."""
    return Fraction(2 * target.k) if target.link == "identity" and _stays_in_reach(target, level) else None


def _stays_in_reach(target: Compositional, level: float) -> bool:
    """At a small d the signal can be stronger than in the limit, and cross a level that it will not cross later."""
    return not target._may_fade and noise_floor(target) < level - 1e-6
