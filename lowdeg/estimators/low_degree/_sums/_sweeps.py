"""Sums in which one sample runs through the stream, for a degree at which its moment tensor would cost more.

Such a sum is over that sample alone, or over one more, which is summed first into its moment tensor T:

    sum_i w_i q_0i^a        or        sum_i w_i q_0i^a T(u_i^b, u_0^c).

They arise where two samples of a diagram are set equal, which adds up their degrees. The first kind grows with the
stream, as moment tensors do. The second needs T whole, and so a second pass.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lowdeg._arrays import Array, Floats, add_to, in_threads, is_accelerator, like, namespace, to_device, to_host, using
from lowdeg.bases._features import pieces, tile_width
from lowdeg.bases._monomials import count, monomials
from lowdeg.estimators.low_degree._sums._costs import BLOCK, ELEMENT, MULTIPLY_ADD, TABLE
from lowdeg.estimators.low_degree._sums._symmetric import chunks, features_cost, storable, tables, unfolded
from lowdeg.estimators.low_degree._sums._tensors import power
from lowdeg.estimators.low_degree._sums._terms import Graph, Tensor, Weight
from lowdeg.estimators.low_degree._sums._training_set import SampleTile, TrainingSet, as_points, tile_of

_SAMPLES_IN_CACHE, _TESTS_IN_CACHE = 528, 256  # The sides of a block of overlaps


class _Unfolding(NamedTuple):
    """A moment tensor as a matrix, with a row for each monomial of degree `rows`, and the rest of it in the columns."""

    tensor: Tensor
    rows: int

    @property
    def columns(self) -> int:
        return self.tensor[1] - self.rows

    def entries(self, d: int) -> int:
        return count(d, self.rows) * count(d, self.columns)


@dataclass(frozen=True)
class Sweep:
    """One such sum, by the `weight` w, the powers a and c, and the `unfolding` of T if it has one."""

    weight: Weight
    a: int
    c: int = 0
    unfolding: _Unfolding | None = None

    @property
    def tensors(self) -> set[Tensor]:
        return {self.unfolding.tensor} if self.unfolding else set()


def sweep_of(graph: Graph, d: int) -> Sweep | None:
    """The sweep over the graph's sample of highest degree, if it has one whose arrays fit in memory."""
    if len(graph.weights) > 2:
        return None
    powers = {(i, j): multiplicity for i, j, multiplicity in graph.edges}
    sample, *others = sorted(graph.samples, key=graph.degree, reverse=True)
    weight, a = graph.weight(sample), powers.get((0, sample), 0)
    if not others:
        return Sweep(weight, a)
    degree, c = graph.degree(others[0]), powers.get((0, others[0]), 0)
    # With no edge to the root, u_i meets the rows too, and even halves cost the least.
    unfolding = _Unfolding((graph.weight(others[0]), degree), c or degree // 2)
    sides = max(count(d, unfolding.rows), count(d, unfolding.columns))
    fits = storable(d, degree) and unfolding.entries(d) <= TABLE and sides <= BLOCK // 16
    return Sweep(weight, a, c, unfolding) if fits else None


def sweeps_cost(sweeps: Collection[Sweep], d: int, n: int, tests: int) -> float:
    """The price of one pass. Its sweeps share the overlaps with the test points, and the products with each matrix."""
    if not sweeps:
        return 0.0
    total = n * tests * (d * MULTIPLY_ADD + max(sweep.a for sweep in sweeps) * ELEMENT / 4)
    for unfolding in {sweep.unfolding for sweep in sweeps if sweep.unfolding}:
        total += n * unfolding.entries(d) * MULTIPLY_ADD + features_cost(d, unfolding.columns, n)
    return total + sum(n * tests * (count(d, sweep.c) * MULTIPLY_ADD + ELEMENT / 4) for sweep in sweeps)


class SweepSums:
    """The values of some sweeps at the rows of `tests`, as they grow. Threads may call `share` side by side."""

    def __init__(self, sweeps: Mapping[Graph, Sweep], tests: Floats, training: TrainingSet) -> None:
        self._sweeps, self._dtype, self._device, self._d = sweeps, training.dtype, training.device, training.d
        self._tests = to_device(as_points(tests), self._device, self._dtype)
        self._matrices: dict[_Unfolding, Array] = {}
        for unfolding in {sweep.unfolding for sweep in sweeps.values() if sweep.unfolding}:
            degrees = [unfolding.rows, unfolding.columns]
            whole = [slice(0, count(self._d, degree)) for degree in degrees]
            matrix = unfolded(training.moments[unfolding.tensor], self._d, degrees, whole)
            matrix = matrix * np.outer(*map(tables(self._d).multinomials, degrees))
            self._matrices[unfolding] = to_device(matrix, self._device, self._dtype)
        self._totals: list[Array] = []

    def share(self, tile: SampleTile) -> list[Array]:
        """What one tile adds to each sweep."""
        points = like(tile.points, tile.points, self._dtype)
        products = {each: matrix @ monomials(points, each.columns) for each, matrix in self._matrices.items()}
        # For each sweep and sample, w_i T(u_i^b, u_0^c) as a polynomial in u_0.
        factors = []
        for sweep in self._sweeps.values():
            factor = tile.weights(sweep.weight)[None]
            if sweep.unfolding and sweep.c:
                factor = factor * products[sweep.unfolding]
            elif sweep.unfolding:
                factor = factor * (products[sweep.unfolding] * monomials(points, sweep.unfolding.rows)).sum(0)
            factors.append(factor)

        tests = len(self._tests.T)
        runs = chunks(tests, tests if is_accelerator(self._device) else _TESTS_IN_CACHE)
        parts = [self._at(self._tests[:, run], points, factors) for run in runs]
        return [namespace(points).concat(values) for values in zip(*parts, strict=True)]

    def _at(self, tests: Array, points: Array, factors: list[Array]) -> list[Array]:
        sweeps, n = list(self._sweeps.values()), points.shape[1]
        totals: list[Array] = [0] * len(sweeps)
        for run in chunks(n, n if is_accelerator(self._device) else _SAMPLES_IN_CACHE):
            overlaps = points[:, run].T @ tests
            powers = {a: power(overlaps, a) for a in {sweep.a for sweep in sweeps} - {0}}
            for place, sweep in enumerate(sweeps):
                factor = factors[place][:, run]
                totals[place] += factor @ powers[sweep.a] if sweep.a else factor.sum(1)[:, None]
        return [(total * monomials(tests, sweep.c)).sum(0) for sweep, total in zip(sweeps, totals, strict=True)]

    def add(self, share: list[Array]) -> None:
        add_to(self._totals, share)

    def total(self) -> dict[Graph, Floats]:
        return {graph: to_host(total).copy() for graph, total in zip(self._sweeps, self._totals, strict=True)}


def swept(sweeps: Mapping[Graph, Sweep], tests: Floats, training: TrainingSet) -> dict[Graph, Floats]:
    """Each sweep's value at the rows of `tests`. Those that the first pass has not made take another."""
    known = training.swept if tests is training.tests else {}
    left = {graph: sweep for graph, sweep in sweeps.items() if graph not in known}
    if not left:
        return known
    with using(training.device):
        sums = SweepSums(left, tests, training)
        height = max(count(training.d, sweep.unfolding.columns if sweep.unfolding else 1) for sweep in left.values())
        width = min(tile_width(height, training.device), 4096 if training.device else 528)
        in_threads(
            lambda piece: sums.share(tile_of(piece[0], piece[1], training.dtype, training.device)),
            pieces(training.chunks, width),
            sums.add,
            training.device,
            bytes_each=16 * width * height,
        )
        return known | sums.total()
