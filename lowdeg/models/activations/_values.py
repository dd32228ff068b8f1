"""A formula's values on NumPy arrays: in floats, and in balls at the points where floats overflow or underflow."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from operator import add, mul

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike
from scipy import special

from lowdeg._arrays import Floats
from lowdeg._budget import passes, spend
from lowdeg.models.activations._balls import precise_values
from lowdeg.models.activations._functions import (
    DEFINITIONS,
    H,
    He,
    Z,
    gelu,
    ndtr,
    relu,
    rewritten,
    sigmoid,
    silu,
    softplus,
    where,
)
from lowdeg.models.activations._limits import degree_bound, operations

_CALL_POINTS = 500  # Calling NumPy costs as much as this many more points.

_SAME_NAME = ("exp", "log", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "asinh", "sign")
_RULES: Mapping[sp.FunctionClass, Callable[..., Floats]] = {
    **{getattr(sp, name): getattr(np, name) for name in _SAME_NAME},
    sp.Pow: np.pow,
    sp.cot: lambda u: 1 / np.tan(u),
    sp.Abs: np.abs,
    sp.erf: special.erf,
    sp.erfc: special.erfc,
    sp.Max: lambda *values: reduce(np.maximum, values),
    sp.Min: lambda *values: reduce(np.minimum, values),
    sp.Heaviside: np.heaviside,
    where: lambda gap, u, v: np.where(gap > 0, u, np.where(gap <= 0, v, np.nan)),
    relu: lambda u: np.maximum(u, 0),
    sigmoid: special.expit,
    ndtr: special.ndtr,
    softplus: lambda u: np.logaddexp(0, u),
    gelu: lambda u: u * special.ndtr(u),
    silu: lambda u: u * special.expit(u),
}
# Each function that levels off, written as one of its limits plus a tail that floats hold to full precision.
_TAIL_FORMS: Mapping[sp.FunctionClass, Callable[[sp.Expr], list[sp.Expr]]] = {
    sp.erf: lambda u: [2 * ndtr(sp.sqrt(2) * u) - 1, 1 - 2 * ndtr(-sp.sqrt(2) * u)],
    sp.erfc: lambda u: [2 - 2 * ndtr(sp.sqrt(2) * u)],
    sp.tanh: lambda u: [2 * sigmoid(2 * u) - 1, 1 - 2 * sigmoid(-2 * u)],
    sigmoid: lambda u: [1 - sigmoid(-u)],
}


@lru_cache(maxsize=256)
def on_arrays(expr: sp.Expr) -> Callable[[ArrayLike], Floats]:
    """Compile a formula in z alone to a function of arrays, which gives NaN where the formula is not real."""
    compiled, repairable = _compiled(expr), _may_leave_range(expr)
    seconds = passes(operations(expr)).seconds

    def evaluate(z: ArrayLike) -> Floats:
        points = np.asarray(z, dtype=float)
        spend((points.size + _CALL_POINTS) * seconds)
        with np.errstate(all="ignore"):
            values = real_values(compiled(points), points.shape)
        if repairable and (lost := ~np.isfinite(values) & np.isfinite(points)).any():
            repaired = precise_values(expr, points[lost])
            values[lost] = np.where(np.isnan(repaired), values[lost], repaired)
        return values

    return evaluate


def without_cancellation(expr: sp.Expr) -> sp.Expr:
    """Rewrite sums such as 1 + erf(u), which floats round to 0 long before they vanish.

    >>> without_cancellation(sp.log(1 - sp.tanh(Z)))
    log(2*sigmoid(-2*z))
    """
    return expr.replace(lambda node: node.is_Add and node.has(Z), _as_tail) if expr.has(*_TAIL_FORMS) else expr


def _as_tail(total: sp.Expr) -> sp.Expr:
    constant, varying = total.as_independent(Z, as_Add=True)
    weight, function = varying.as_independent(Z, as_Add=False)
    if constant == 0 or function.func not in _TAIL_FORMS:
        return total
    for form in _TAIL_FORMS[function.func](*function.args):
        limit, tail = form.as_independent(Z, as_Add=True)
        if constant + weight * limit == 0:
            return weight * tail
    return total


def real_values(values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """Give a function's output as floats of the input's shape, with NaN for what is not real."""
    found = np.asarray(values)
    if np.iscomplexobj(found):
        found = np.where(found.imag == 0, found.real, np.nan)
    return np.asarray(found, dtype=float) if found.shape == shape else np.full(shape, found.item(), dtype=float)


def hermite_sum(weights: list[float], z: Floats) -> Floats:
    """Sum weights[k] H_k(z) by Clenshaw's recurrence, since the monomials of a high degree cancel to noise."""
    later, current = np.zeros_like(z), np.full_like(z, weights[-1])
    for k in range(len(weights) - 2, -1, -1):
        later *= -math.sqrt((k + 1) / (k + 2))
        later += z * current * (k + 1) ** -0.5
        if weights[k]:
            later += weights[k]
        later, current = current, later
    return current


def _may_leave_range(expr: sp.Expr) -> bool:
    """Whether floats may round a part of a formula to infinity or to 0, though the whole has a modest value."""
    if expr.has(sp.exp, sp.cosh, sp.sinh, sp.tanh, sp.erf, sp.erfc, ndtr, sigmoid, softplus, silu, gelu):
        return True
    high_powers = (power.exp.has(Z) or (power.exp.is_Rational and abs(power.exp) > 20) for power in expr.atoms(sp.Pow))
    return any(high_powers) or degree_bound(expr) > 40


@lru_cache(maxsize=1024)
def _compiled(expr: sp.Expr) -> Callable[[Floats], Floats]:
    if expr == Z:
        return lambda z: z
    if not expr.has(Z):
        number = float(rewritten(expr, DEFINITIONS))
        return lambda z: np.full_like(z, number)
    if expr.is_Add or expr.is_Mul:
        constant, varying = expr.as_independent(Z, as_Add=expr.is_Add)
        start = np.array(float(rewritten(constant, DEFINITIONS)))
        combine = add if expr.is_Add else mul
        parts = [_compiled(part) for part in expr.func.make_args(varying)]
        return lambda z: reduce(combine, (part(z) for part in parts), start)
    if expr.is_Pow and expr.exp.is_Rational:
        base, exponent = _compiled(expr.base), float(expr.exp)
        return lambda z: base(z) ** exponent
    if expr.func in (H, He):
        degree, argument = int(expr.args[0]), _compiled(expr.args[1])
        weights = [0.0] * degree + [1.0 if expr.func == H else float(sp.sqrt(sp.factorial(degree)))]
        return lambda z: hermite_sum(weights, argument(z))
    if rule := _RULES.get(expr.func):
        arguments = [_compiled(argument) for argument in expr.args]
        return lambda z: rule(*(argument(z) for argument in arguments))
    # Any other function of SymPy's.
    other = sp.lambdify(Z, rewritten(expr, DEFINITIONS), modules=["scipy", "numpy"])
    return lambda z: real_values(other(z), z.shape)
