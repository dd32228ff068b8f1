"""Symmetric tensors, stored with one entry per monomial of `bases._monomials`, and what it costs to use them."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lowdeg._arrays import Floats
from lowdeg.bases._monomials import Tables, count, monomials
from lowdeg.estimators.low_degree._sums._costs import BLOCK, CALL, ELEMENT, LARGE_BLOCK, LOOKUP, MULTIPLY_ADD, TABLE

CACHE_BYTES = 1 << 29


def storable(d: int, degree: int) -> bool:
    """Whether a symmetric tensor of this degree, with its tables of indices, stays within the memory bound."""
    return degree <= 1 or (d * count(d, degree - 1) <= TABLE and count(d, (degree + 1) // 2) <= BLOCK // 16)


def evaluate(coefficients: Floats, points: Floats, degree: int) -> Floats:
    """The value at each point of a homogeneous polynomial, in about one multiply-add for each coefficient and point.

    The monomials that end in the variables k <= j are u_k u_j times the first few of two degrees less. For one k,
    their coefficients are the rows j of a matrix, so the work is done in matrix products.
    """
    d, n = points.shape
    if degree <= 1:
        return np.asarray(coefficients @ monomials(points, degree))
    if degree == 2:
        triangle = np.zeros((d, d), points.dtype)
        triangle[np.tri(d, dtype=bool)] = coefficients
        return np.asarray(np.einsum("jn,jn->n", triangle @ points, points))
    values, starts = np.zeros(n), tables(d).starts(degree)
    for part in chunks(n, block_for(d, degree) // count(d, degree - 2)):
        lower = monomials(points[:, part], degree - 2)
        for k in range(d):
            width = count(k + 1, degree - 2)
            rows = sliding_window_view(coefficients, width)[starts[k:] + count(k, degree - 1)]
            values[part] += points[k, part] * np.einsum("jn,jn->n", rows @ lower[:width], points[k:, part])
    return values


def evaluating_cost(d: int, degree: int, n: int) -> float:
    """The price of `evaluate` at n points."""
    building = features_cost(d, degree - 2, n) + d * d * n * ELEMENT / 4 + 10 * d * CALL if degree > 2 else CALL
    return building + count(d, degree) * (2 * n * MULTIPLY_ADD + 4 * ELEMENT)


def unfolded(tensor: Floats, d: int, degrees: Sequence[int], parts: Sequence[slice]) -> Floats:
    """A piece of a moment tensor, with an axis for each degree: entry (a, b, ...) is the moment of u^a u^b ..."""
    if len(degrees) <= 1:
        return tensor[parts[0]] if degrees else tensor.reshape(())
    positions = tables(d).products(degrees, parts)
    # Looked up in memory order, which is several times faster than across strides.
    memory_order = np.argsort(positions.strides, kind="stable")[::-1]
    return tensor.take(positions.transpose(memory_order)).transpose(np.argsort(memory_order))


def features_cost(d: int, degree: int, n: int) -> float:
    """The price of every monomial of one degree at n points. They are built from all those of lower degree."""
    if degree <= 1:
        return CALL
    return CALL + count(d + 1, degree) * n * ELEMENT + (degree - 1) * d * CALL


def moments_cost(d: int, degree: int, n: int) -> float:
    """The price of one moment tensor of n samples. Past degree 2 it multiplies the monomials of half the degree."""
    if degree <= 2:
        return 4 * CALL + n * (count(d, degree) * MULTIPLY_ADD + (2 * d if degree else 1) * ELEMENT)
    entries = count(d, degree)
    halves = count(d, degree // 2) + count(d, degree - degree // 2)
    per_sample = entries * MULTIPLY_ADD + 2 * halves * ELEMENT
    per_chunk = entries * ELEMENT + degree * d * CALL
    return n * per_sample + math.ceil(n / moment_chunk(d, degree)) * per_chunk + entries * LOOKUP


def chunks(size: int, step: int) -> list[slice]:
    """range(size), cut into runs of at most `step`."""
    step = max(step, 1)
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def moment_chunk(d: int, degree: int) -> int:
    """How many samples to add to a moment tensor at once: enough to outweigh the pass over its total."""
    lower = count(d, degree // 2)
    return min(2064 if lower < 4000 else 8208, 4 * LARGE_BLOCK // lower)


def block_for(d: int, degree: int) -> int:
    """The most entries in a temporary array beside a moment tensor. Cutting that too finely would repeat work."""
    return max(BLOCK, min(LARGE_BLOCK, 6 * count(d, degree)))


@lru_cache(maxsize=1)
def tables(d: int) -> Tables:
    """The index tables of the monomials in d variables, which all fits in that dimension share."""
    return Tables(d, CACHE_BYTES)
