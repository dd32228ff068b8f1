"""One unrestricted sum of a connected graph, as a contraction of tensors.

Each vertex is treated in one of two ways.

- It is listed: it has an axis that runs over its points. Those are the samples, or for the root the test points.
- It is not. A sample is then summed first, into its moment tensor. The root leaves its edges open, so that the result
  is a polynomial in the test point.

An edge q_ij^c between two listed vertices is a power of a Gram matrix. Any other edge is an axis that runs over the
monomials u^a of degree c, since (u_i . u_j)^c = sum_a multinomial(a) u_i^a u_j^a.

A listed vertex v has the axis named v, and the edges have the axes named -1, -2, ...
"""

import itertools
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from lowdeg._arrays import Floats, in_threads
from lowdeg.bases._graphs import Edges
from lowdeg.bases._monomials import Indices, count, monomials
from lowdeg.estimators.low_degree._sums._costs import CALL, ELEMENT, LARGE_BLOCK, LOOKUP, MULTIPLY_ADD
from lowdeg.estimators.low_degree._sums._symmetric import block_for, chunks, features_cost, storable, tables, unfolded
from lowdeg.estimators.low_degree._sums._tensors import (
    Axes,
    ContractionStep,
    cheapest_steps,
    multiplied,
    power,
    scaled,
    summed_to,
)
from lowdeg.estimators.low_degree._sums._terms import Weight, degree_of
from lowdeg.estimators.low_degree._sums._training_set import TrainingSet

_ROOT = 0
_CALLS_PER_OPERAND = 12
_BYTES_PER_ENTRY = 40  # Of a piece's largest array, with its indices, its copies and the other arrays

_Piece: TypeAlias = dict[int, slice]
"""A range of each axis."""


class _Gram(NamedTuple):
    """q_ij^multiplicity. Its axes are the two vertices."""

    axes: Axes
    multiplicity: int


class _Features(NamedTuple):
    """Every monomial of one degree at every point of a listed vertex. Its axes are the edge, and then the vertex."""

    axes: Axes
    degree: int


class _Moments(NamedTuple):
    """The moment tensor of a sample that is not listed, unfolded to one axis for each of its edges."""

    axes: Axes
    sample: int


_Operand: TypeAlias = _Gram | _Features | _Moments


@dataclass(frozen=True)
class Contraction:
    """One way to compute the sum of a graph with given edges, whatever its weights.

    Attributes:
        d: the dimension of the inputs.
        listed: the vertices that have an axis.
        operands, steps: the tensors, and the order in which they are multiplied.
        output: the axes of the result: the root's own if it is listed, and else those of its edges.
        multiplicities: that of the edge, for each axis that is one.
        sizes: the length of each axis.
        piece_sizes: the length to which each axis is cut, to bound the memory. The pieces' results add up.
    """

    d: int
    listed: frozenset[int]
    operands: tuple[_Operand, ...]
    steps: tuple[ContractionStep, ...]
    output: Axes
    multiplicities: dict[int, int]
    sizes: dict[int, int]
    piece_sizes: dict[int, int]

    @property
    def lazy(self) -> bool:
        """Whether the work waits for the test points."""
        return _ROOT in self.listed

    @property
    def streams(self) -> bool:
        """Whether it lists no sample, and so needs only moment tensors."""
        return self.listed <= {_ROOT}

    @property
    def block(self) -> int:
        """The most entries in an array of one piece."""
        return block_for(self.d, max(self.moment_degrees.values(), default=0))

    @cached_property
    def moment_degrees(self) -> dict[int, int]:
        """The degree of the moment tensor of each sample that is not listed."""
        return {tensor.sample: sum(self._degrees(tensor.axes)) for tensor in self._moment_tensors()}

    def run(self, training: TrainingSet, weights: Sequence[Weight], tests: Floats | None = None) -> Floats:
        """The sum's value at each of the `tests` if it is lazy, and else its coefficients as a polynomial in u_0."""
        sizes = self.sizes if tests is None else self.sizes | {_ROOT: tests.shape[1]}
        degrees = self._degrees(self.output)
        total = np.zeros(sizes[_ROOT] if self.lazy else count(self.d, sum(degrees)))

        def share(ranges: tuple[slice, ...]) -> tuple[tuple[slice, ...] | Indices, Floats]:
            """Where one piece adds to the total, and what."""
            piece = dict(zip(sizes, ranges, strict=True))
            value = self._contracted(piece, training, weights, tests)
            parts = tuple(piece[axis] for axis in self.output)
            if len(parts) <= 1:
                return parts, value
            # Each open edge carries a monomial in u_0, and an entry belongs to the product of those.
            return tables(self.d).products(degrees, parts).ravel(), value.astype(float, order="C").ravel()

        def add(found: tuple[tuple[slice, ...] | Indices, Floats]) -> None:
            places, values = found
            if isinstance(places, tuple):
                total[places] += values
            else:
                np.add.at(total, places, values)

        if not self.streams:
            training.hold()
        pieces = itertools.product(*(chunks(sizes[axis], self.piece_sizes[axis]) for axis in sizes))
        in_threads(share, pieces, add, bytes_each=_BYTES_PER_ENTRY * self._largest_array()[0])
        return total

    def _contracted(
        self, piece: _Piece, training: TrainingSet, weights: Sequence[Weight], tests: Floats | None
    ) -> Floats:
        """One piece's share of the sum, with the axes of `output`."""
        # Arrays are named by how they were made. Equal samples of a symmetric graph then share their work.
        arrays: dict[Hashable, Floats] = {}
        names: list[Hashable] = []
        for operand in self.operands:
            name = self._name(operand, piece, weights)
            if name not in arrays:
                arrays[name] = self._array(operand, piece, training, weights, tests)
            names.append(name)

        for sample in sorted(self.listed - {_ROOT}):
            holders = [place for place, operand in enumerate(self.operands) if sample in operand.axes]
            place = min(holders, key=lambda holder: arrays[names[holder]].size)
            factor = training.weights(weights[sample - 1], piece[sample])
            arrays[names[place], sample] = scaled(arrays[names[place]], self.operands[place].axes, sample, factor)
            names[place] = names[place], sample

        for step in self.steps:
            right, left = names.pop(step.places[1]), names.pop(step.places[0])
            name = left, right, step.pattern
            if name not in arrays:
                arrays[name] = self._product(arrays[left], arrays[right], step, piece)
            names.append(name)
            arrays = {name: arrays[name] for name in names}
        last_axes = self.steps[-1].result if self.steps else self.operands[0].axes
        result = summed_to(arrays[names[0]], last_axes, self.output)
        return self._with_multinomials(result, self.output, self.output, piece)

    def _name(self, operand: _Operand, piece: _Piece, weights: Sequence[Weight]) -> Hashable:
        """Two operands of one name have equal arrays. An edge counts by its multiplicity, whichever edge it is."""
        kinds = tuple(("edge", self.multiplicities[axis]) if axis < _ROOT else axis for axis in operand.axes)
        ranges = tuple((piece[axis].start, piece[axis].stop) for axis in operand.axes)
        if isinstance(operand, _Moments):
            return kinds, ranges, weights[operand.sample - 1]
        return kinds, ranges  # Two listed vertices have only one edge between them.

    def _array(
        self, operand: _Operand, piece: _Piece, training: TrainingSet, weights: Sequence[Weight], tests: Floats | None
    ) -> Floats:
        def points(vertex: int) -> Floats:
            everything = tests if tests is not None and vertex == _ROOT else training.points
            return everything[:, piece[vertex]]

        if isinstance(operand, _Gram):
            i, j = operand.axes
            return power(points(i).T @ points(j), operand.multiplicity)
        if isinstance(operand, _Features):
            edge, vertex = operand.axes
            return np.asarray(monomials(points(vertex), operand.degree)[piece[edge]])
        tensor = training.moments[weights[operand.sample - 1], self.moment_degrees[operand.sample]]
        return unfolded(tensor, self.d, self._degrees(operand.axes), [piece[axis] for axis in operand.axes])

    def _product(self, left: Floats, right: Floats, step: ContractionStep, piece: _Piece) -> Floats:
        """One step. The edges whose two ends meet in it bring their multinomials, to the smaller array."""
        meeting = tuple(axis for axis in step.left if axis in step.right)
        if left.size < right.size:
            return multiplied(self._with_multinomials(left, step.left, meeting, piece), right, step)
        return multiplied(left, self._with_multinomials(right, step.right, meeting, piece), step)

    def _with_multinomials(self, array: Floats, axes: Axes, chosen: Axes, piece: _Piece) -> Floats:
        for axis in chosen:
            if self.multiplicities.get(axis, 1) > 1:
                array = scaled(array, axes, axis, tables(self.d).multinomials(self.multiplicities[axis])[piece[axis]])
        return array

    @cached_property
    def seconds(self) -> float:
        """The price of one run, given the moment tensors."""
        each = 0.0 if self.lazy else self._entries(self.output) * 2 * LOOKUP
        for operand in self.operands:
            entries = self._entries(operand.axes)
            if isinstance(operand, _Gram):
                each += entries * (self.d * MULTIPLY_ADD + operand.multiplicity * ELEMENT)
            elif isinstance(operand, _Features):
                points = self.piece_sizes[operand.axes[1]]
                each += features_cost(self.d, operand.degree, points) + entries * ELEMENT
            else:
                each += entries * LOOKUP
        for _, left, right, result in self.steps:
            moved = self._entries(left) + self._entries(right) + self._entries(result)
            each += self._entries({*left, *right}) * MULTIPLY_ADD + moved * ELEMENT
        pieces = math.prod(-(-size // self.piece_sizes[axis]) for axis, size in self.sizes.items())
        return pieces * (each + _CALLS_PER_OPERAND * CALL * len(self.operands))

    @property
    def lookups(self) -> int:
        """The number of entries in the index tables of all the pieces."""
        indexed = [self.output, *(tensor.axes for tensor in self._moment_tensors())]
        return sum(math.prod(self.sizes[axis] for axis in axes) for axes in indexed)

    def cut_to_fit(self) -> "Contraction | None":
        """The same contraction in pieces whose arrays each fit in a block, or None if no cut is enough.

        One of moment tensors alone is cut finer where that repeats little work, so that threads share its pieces.
        """
        contraction, small = self, self.block if self.listed else self.block // 5
        while True:
            entries, axes = contraction._largest_array()
            if entries <= small:
                return contraction
            fits = entries <= self.block
            cuts = [contraction._halved(axis) for axis in axes if contraction.piece_sizes[axis] > 1]
            cheapest = min(cuts, key=lambda cut: cut.seconds, default=None)
            if cheapest is None or (fits and cheapest.seconds > 1.03 * contraction.seconds):
                return contraction if fits else None
            contraction = cheapest

    def _halved(self, axis: int) -> "Contraction":
        return replace(self, piece_sizes=self.piece_sizes | {axis: (self.piece_sizes[axis] + 1) // 2})

    def _largest_array(self) -> tuple[int, Axes]:
        """The number of entries of a piece's largest array, and the axes that shrink it when they are cut."""
        arrays = [(self._entries(step.result), step.result) for step in self.steps]
        for operand in self.operands:
            if isinstance(operand, _Features):  # All the monomials are built, even where a piece needs only some.
                edge, vertex = operand.axes
                arrays.append((self.sizes[edge] * self.piece_sizes[vertex], (vertex,)))
            else:
                arrays.append((self._entries(operand.axes), operand.axes))
        return max(arrays)

    def _moment_tensors(self) -> list[_Moments]:
        return [operand for operand in self.operands if isinstance(operand, _Moments)]

    def _degrees(self, axes: Axes) -> list[int]:
        """The degree of the monomials along each of these axes that is an edge."""
        return [self.multiplicities[axis] for axis in axes if axis in self.multiplicities]

    def _entries(self, axes: Iterable[int]) -> int:
        """The size of one piece of an array."""
        return math.prod(self.piece_sizes[axis] for axis in axes)


@lru_cache(maxsize=1 << 13)
def contractions(edges: Edges, order: int, d: int, n: int, tests: int) -> list[Contraction]:
    """The ways to sum a connected graph on `order` samples: one for each set of listed vertices that fits in memory."""
    may_be_listed = []
    for vertex in range(order + 1):
        degree = degree_of(vertex, edges)
        if degree == 0:
            may_be_listed.append([False])
        elif storable(d, degree):
            may_be_listed.append([False, True])
        else:
            may_be_listed.append([True])

    found = []
    for choice in itertools.product(*may_be_listed):
        listed = {vertex: tests if vertex == _ROOT else n for vertex, is_listed in enumerate(choice) if is_listed}
        whole = _whole(edges, order, listed, d)
        if not _has_outsized_result(whole) and (contraction := whole.cut_to_fit()):
            found.append(contraction)
    return found


def _has_outsized_result(contraction: Contraction) -> bool:
    """Whether its polynomial is large, and larger than the moment tensors that must be stored in any case."""
    degree = sum(contraction._degrees(contraction.output))
    return count(contraction.d, degree) > LARGE_BLOCK and degree > max(contraction.moment_degrees.values(), default=0)


def _whole(edges: Edges, order: int, listed: Mapping[int, int], d: int) -> Contraction:
    """The contraction in one piece. `listed` gives the number of points of each listed vertex."""
    sizes, multiplicities = dict(listed), {}
    edges_at: dict[int, list[int]] = {vertex: [] for vertex in range(order + 1) if vertex not in listed}
    operands: list[_Operand] = []
    for number, (i, j, multiplicity) in enumerate(edges, start=1):
        if i in listed and j in listed:
            operands.append(_Gram((i, j), multiplicity))
            continue
        axis = -number
        sizes[axis], multiplicities[axis] = count(d, multiplicity), multiplicity
        for vertex in (i, j):
            if vertex in listed:
                operands.append(_Features((axis, vertex), multiplicity))
            else:
                edges_at[vertex].append(axis)
    operands += [_Moments(tuple(axes), vertex) for vertex, axes in edges_at.items() if vertex != _ROOT]

    output = (_ROOT,) if _ROOT in listed else tuple(edges_at[_ROOT])
    # Of two orders of equal cost, take the one that starts from all the root's edges: equal samples share that work.
    to_root = {-number for number, (i, _, _) in enumerate(edges, start=1) if i == _ROOT}
    favoured = {axis: size + (axis in to_root) for axis, size in sizes.items()}
    steps = cheapest_steps([operand.axes for operand in operands], output, favoured)
    return Contraction(d, frozenset(listed), tuple(operands), steps, output, multiplicities, sizes, piece_sizes=sizes)
