"""E[readout | x] at given sizes, which a network's sampler subtracts before its link. It depends on |x| alone."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import sympy

from lowdeg._arrays import Floats
from lowdeg._errors import LowdegError
from lowdeg.algebra._overlaps import D, overlap_name
from lowdeg.models.networks._labels import IDENTITY, Design, LabelLaw
from lowdeg.models.networks._laws import Algebra
from lowdeg.models.networks._layers import Layer, at_one_point, neuron_of
from lowdeg.models.networks._teacher import Map

_MAX_EXACT_DEGREE = 128
_SQUARE = sympy.Symbol(overlap_name(0, 0))
_DRAWS = 2**13
_ENTRIES_AT_ONCE = 2**20
_STEP = 0.25


def readout_mean(layers: Sequence[Layer], sizes: Sequence[int], *, sphere: bool) -> Map:
    """The function from q_00 to the mean of a readout of ones. `sizes` lists d and the widths."""
    design = Design(tuple(map(neuron_of, layers)), "ones", IDENTITY, sphere)
    if design.obstacle or max(design.top_degrees) > _MAX_EXACT_DEGREE:
        return _simulated(layers, sizes, sphere)
    labels = LabelLaw(design, list(map(sympy.Integer, sizes)), Algebra())
    mean = labels.algebra.expression(labels.readout((1,)), [0]).xreplace({D: sympy.Integer(sizes[0])})
    if symbols := sorted(symbol.name for symbol in mean.free_symbols - {_SQUARE}):
        raise LowdegError(f"The network has symbols, so it cannot be simulated. Put numbers for {', '.join(symbols)}.")
    return np.polynomial.Polynomial([float(part) for part in reversed(sympy.Poly(mean, _SQUARE).all_coeffs())])


def _simulated(layers: Sequence[Layer], sizes: Sequence[int], sphere: bool) -> Map:
    """Average over networks at one point, with a seed of its own. Off the sphere, interpolate in log q_00."""

    @cache
    @np.errstate(over="ignore", invalid="ignore")  # The teacher names an overflow.
    def at(node: int) -> float:
        rng, rows, total = np.random.default_rng(0), max(1, _ENTRIES_AT_ONCE // max(sizes[1:])), 0.0
        for start in range(0, _DRAWS, rows):
            squares = np.full((min(rows, _DRAWS - start), 1), math.exp(node * _STEP))
            for layer, fan_in, width in zip(layers, sizes, sizes[1:], strict=False):
                outputs = at_one_point(layer, rng, squares, fan_in, width)
                squares = np.mean(outputs**2, axis=1, keepdims=True)
            total += float(outputs.sum())
        return total / (_DRAWS * math.sqrt(sizes[-1]))

    def interpolated(squares: Floats) -> Floats:
        below, part = np.divmod(np.log(np.maximum(squares, 1e-12)) / _STEP, 1)
        nodes, place = np.unique(below.astype(int), return_inverse=True)
        near = range(-1, 3)
        terms = (
            np.array([at(node + j) for node in nodes.tolist()])[place]
            * math.prod((part - k) / (j - k) for k in near if k != j)
            for j in near
        )
        return sum(terms, np.zeros(len(squares)))

    return (lambda squares: np.full(len(squares), at(0))) if sphere else interpolated
