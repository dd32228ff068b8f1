"""Hermite and Gegenbauer polynomials, on symbols, exact numbers and arrays."""

import math
import numbers
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from lowdeg._arrays import Floats
from lowdeg._errors import LowdegError
from lowdeg._numbers import Number, integer, rational


def hermite(degree: int, z: Number | sp.Expr | ArrayLike, *, normalized: bool = True) -> Any:
    """Evaluate H_k = He_k / sqrt(k!), of unit variance, or with `normalized=False` the probabilists' He_k.

    Args:
        degree: k.
        z: a symbol, a number or an array.
        normalized: whether to divide by sqrt(k!).

    Returns:
        SymPy for symbols and exact numbers. Floats and arrays give the same, by the recurrence
        He_(k+1) = z He_k - k He_(k-1).

    >>> hermite(3, sp.Symbol("z"), normalized=False)
    z**3 - 3*z
    >>> hermite(2, 3)
    4*sqrt(2)
    """
    degree = integer(degree, "degree", minimum=0)
    if _is_exact(z):
        point = _exact(z, "z")
        scale = 1 / sqrt_factorial(degree) if normalized else sp.S.One
        return sp.Add(*(scale * c * point**power for power, c in hermite_monomials(degree).items()))

    def step(k: int, product: Floats, previous: Floats) -> Floats:
        return (product - math.sqrt(k) * previous) / math.sqrt(k + 1) if normalized else product - k * previous

    return _recurrence(step, degree, _floats(z, "z"))


def gegenbauer(degree: int, d: Number | sp.Expr, t: Number | sp.Expr | ArrayLike) -> Any:
    """Evaluate the Gegenbauer polynomial P_l of the unit sphere in R^d, scaled so that P_l(1) = 1.

    Args:
        degree: l.
        d: the ambient dimension, at least 2, or a symbol.
        t: the inner product of two unit vectors, for which E[P_l(t)^2] = 1 / N_l.

    Returns:
        SymPy for symbols and exact numbers. Floats and arrays give the same, by the normalised recurrence, which holds
        from d = 2 to dimensions where the usual normalisation overflows.

    >>> gegenbauer(2, sp.Symbol("d"), sp.Symbol("t"))
    d*t**2/(d - 1) - 1/(d - 1)
    >>> gegenbauer(5, 2, "0.3")
    6243/6250
    """
    degree = integer(degree, "degree", minimum=0)
    dimension: sp.Expr = d if _is_symbolic(d) else integer(d, "d", minimum=2)
    if _is_exact(t) or (_is_symbolic(d) and isinstance(t, numbers.Real)):
        return _gegenbauer_formula(degree, dimension, _exact(t, "t"))
    if _is_symbolic(d):
        raise LowdegError(f"d={d} is a symbol, and t is an array. Give a whole number for d, or one value of t.")

    def step(k: int, product: Floats, previous: Floats) -> Floats:
        # Written as a correction to t P_k, which makes P(1) = 1 exact, with the ratio taken in Python integers.
        return np.asarray(product + k / max(k + dimension - 2, 1) * (product - previous))

    return _recurrence(step, degree, _floats(t, "t"))


def harmonic_dimension(degree: int, d: int | sp.Expr) -> sp.Expr:
    """Count the independent spherical harmonics of one degree in R^d.

    N_l = C(d + l - 1, l) - C(d + l - 3, l - 2): a Python integer, since it outgrows a float by degree 70 at
    d = 10^6, or a polynomial when `d` is a symbol.

    >>> harmonic_dimension(2, 3), harmonic_dimension(2, sp.Symbol("d"))
    (5, (d - 1)*(d + 2)/2)
    """
    degree = integer(degree, "degree", minimum=0)
    if not _is_symbolic(d):
        d = integer(d, "d", minimum=2)
        return math.comb(d + degree - 1, degree) - (math.comb(d + degree - 3, degree - 2) if degree > 1 else 0)
    if degree == 0:
        return sp.S.One
    return sp.Mul(d + 2 * degree - 2, *(d + j for j in range(-1, degree - 2))) / math.factorial(degree)


def hermite_monomials(degree: int) -> dict[int, int]:
    """Map each power of z in He_k to its coefficient."""
    coefficients = {degree: 1}
    for j, power in enumerate(range(degree, 1, -2), start=1):
        coefficients[power - 2] = -coefficients[power] * power * (power - 1) // (2 * j)
    return coefficients


@cache
def sqrt_factorial(k: int) -> sp.Expr:
    """Give sqrt(k!) exactly, as an integer times the root of a square-free integer."""
    outside = inside = 1
    for prime in sp.primerange(k + 1):
        exponent = sum(k // prime**j for j in range(1, k.bit_length() + 1))
        outside *= prime ** (exponent // 2)
        inside *= prime ** (exponent % 2)
    return outside * sp.sqrt(inside)


def _recurrence(step: Callable[[int, Floats, Floats], Floats], degree: int, points: Floats) -> Floats | float:
    """Run p_(k+1) = step(k, x p_k, p_(k-1)) from p_0 = 1. A value beyond a float is infinite, never NaN."""

    def run(x: Floats, *, rescaled: bool) -> Floats:
        previous, current, exponent = np.zeros_like(x), np.ones_like(x), np.zeros(x.shape, dtype=int)
        for k in range(degree):
            previous, current = current, step(k, x * current, previous)
            if rescaled:
                shift = np.frexp(np.maximum(np.abs(previous), np.abs(current)))[1] + 1
                previous, current, exponent = np.ldexp(previous, -shift), np.ldexp(current, -shift), exponent + shift
        return np.ldexp(current, exponent) if rescaled else current

    with np.errstate(over="ignore", invalid="ignore"):
        values = np.asarray(run(points, rescaled=False))
        if (lost := ~np.isfinite(values)).any():
            x = points[lost]
            values[lost] = np.where(np.isinf(x), x**degree, run(x, rescaled=True))
    return values if values.ndim else float(values)


def _gegenbauer_formula(degree: int, d: int | sp.Expr, t: sp.Expr) -> sp.Expr:
    """Weight each term c t^(l-2j) of He_l by d (d+2) .. (d+2l-2j-4) / ((d-1) d .. (d+l-3))."""
    if degree < 2:
        return t**degree
    below = sp.Mul(*(d + i for i in range(-1, degree - 2)))
    return sp.Add(
        *(
            sp.Mul(c, *(d + 2 * i for i in range((degree + power) // 2 - 1)), t**power, 1 / below)
            for power, c in hermite_monomials(degree).items()
        )
    )


def _is_symbolic(value: object) -> bool:
    return isinstance(value, sp.Expr) and not value.is_number


def _is_exact(value: object) -> bool:
    return isinstance(value, sp.Expr | numbers.Rational | str)


def _exact(value: object, name: str) -> sp.Expr:
    return value if isinstance(value, sp.Expr) else sp.Rational(*rational(value, name).as_integer_ratio())


def _floats(value: Any, name: str) -> Floats:
    try:
        if value is not None and not np.iscomplexobj(value):
            return np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        pass
    raise LowdegError(f"{name}={value!r:.40} is not real. Give a number, a SymPy expression or an array of numbers.")


def gegenbauer_share(k: int, degree: int, d: int | sp.Expr) -> sp.Expr:
    """The weight of P_l in t^k: N_l k! / (2^j j! d (d+2) .. (d + k + l - 2)), where k = l + 2j."""
    if k < degree or (k - degree) % 2:
        return sp.S.Zero
    j = (k - degree) // 2
    count = math.factorial(k) // (2**j * math.factorial(j))
    return sp.Mul(count, harmonic_dimension(degree, d), *(sp.S.One / (d + 2 * i) for i in range(degree + j)))
