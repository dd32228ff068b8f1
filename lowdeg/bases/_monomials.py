"""Monomials: their values, and the positions of their products.

The monomials of a degree are ordered by their last variable, then recursively. So those in the first j variables come
first, and each degree is built from the one below by multiplying prefixes. Points are the columns of a (d, n) array.
"""

import math
import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lowdeg._arrays import Array, Floats, empty, namespace

Indices: TypeAlias = NDArray[Any]


@lru_cache(maxsize=1 << 12)
def count(d: int, degree: int) -> int:
    """The number of monomials of one degree in d variables, C(d + degree - 1, degree).

    >>> count(40, 2)
    820
    """
    return math.comb(d + degree - 1, degree) if degree else 1


def monomials(points: Array, degree: int) -> Array:
    """Every monomial of one degree at every point, as a (monomials, points) array."""
    d, n = points.shape
    level = points if degree else namespace(points).ones_like(points[:1])
    for k in range(2, degree + 1):
        level = ending_at(range(d), k, level, points, out=empty((count(d, k), n), points))
    return level


def ending_at(variables: range, degree: int, below: Array, points: Array, out: Array) -> Array:
    """Fill `out` with the monomials whose last variable is in a range, from all those `below` by one degree."""
    xp, row = namespace(points), 0
    for j in variables:
        size = count(j + 1, degree - 1)
        xp.multiply(below[:size], points[j], out=out[row : row + size])
        row += size
    return out


class Tables:
    """The index tables of one dimension. Up to `room` bytes of them are kept, since every fit needs the same ones."""

    def __init__(self, d: int, room: int = 0) -> None:
        self.d = d
        self._kept: dict[Hashable, Indices] = {}
        self._room = room
        self._lock = threading.RLock()

    def multinomials(self, degree: int) -> Floats:
        """How often each monomial occurs in the full tensor: (x.x')^k is the sum of these times x^a x'^a."""

        def build() -> Floats:
            result, last_power = np.ones(1), np.zeros(1)
            for k in range(1, degree + 1):
                # Those that end in x_j are x_j times the first few of one degree less, of which the last hold x_j.
                powers = [np.ones(count(j + 1, k - 1)) for j in range(self.d)]
                for j, power in enumerate(powers):
                    power[count(j, k - 1) :] += last_power[count(j, k - 1) : len(power)]
                result = np.concatenate([k * result[: len(power)] / power for power in powers])
                last_power = np.concatenate(powers)
            return result

        return self._keep(("multinomials", degree), build, essential=True)

    def products(self, degrees: Sequence[int], parts: Sequence[slice]) -> Indices:
        """The position of the product of monomials, with one axis for a range of the monomials of each degree."""

        def build() -> Indices:
            # Starting from the highest degree leaves the fewest variables to multiply in. Each axis goes before the
            # last in memory, so those of one degree are taken from the right, and then reshape without a copy.
            order = sorted(range(len(degrees)), key=lambda axis: (degrees[axis], axis), reverse=True)
            ranges = [np.arange(parts[axis].start, parts[axis].stop, dtype=np.int32) for axis in order]
            positions, reached = ranges[0], degrees[order[0]]
            for axis, rows in zip(order[1:], ranges[1:], strict=True):
                positions = self.multiply(rows, degrees[axis], positions, reached)
                reached += degrees[axis]
            return positions.transpose(np.argsort(order[::-1]))

        return self._keep(("products", *degrees, *((part.start, part.stop) for part in parts)), build)

    def multiply(self, rows: Indices, degree: int, positions: Indices, reached: int) -> Indices:
        """The position of each monomial in `rows`, of one `degree`, times each in `positions`, of degree `reached`."""
        if degree == 0 or reached == 0:
            first, rest = rows.reshape(-1, *[1] * positions.ndim), positions[None]
            return np.asarray(first + rest)
        last, parent = self._split(degree, rows)
        parents, which = np.unique(parent, return_inverse=True)
        below = self.multiply(parents, degree - 1, positions, reached)
        table = self._times_variable(reached + degree - 1)
        result = np.empty((len(rows), *positions.shape), dtype=np.int32)
        for j in np.unique(last):
            result[last == j] = table[j].take(below[which[last == j]])
        return result

    def starts(self, degree: int) -> Indices:
        """The position of the first monomial that ends in each variable."""
        return np.array([count(j, degree) for j in range(self.d)])

    def _split(self, degree: int, rows: Indices) -> tuple[Indices, Indices]:
        """Each monomial as its last variable and the monomial that remains."""
        starts = self.starts(degree)
        last = np.searchsorted(starts, rows, side="right") - 1
        return last, rows - starts[last]

    def variables(self, degree: int) -> Indices:
        """The sorted variables of each monomial, one row each."""
        rows = np.arange(count(self.d, degree))
        variables = np.empty((len(rows), degree), dtype=np.int32)
        for k in range(degree, 0, -1):
            variables[:, k - 1], rows = self._split(k, rows)
        return variables

    def _times_variable(self, degree: int) -> Indices:
        """Entry (j, a) is the position of x_j times monomial a."""

        def build() -> Indices:
            if degree == 0:
                return np.arange(self.d, dtype=np.int32)[:, None]
            below = self._times_variable(degree - 1)
            table = np.empty((self.d, count(self.d, degree)), dtype=np.int32)
            starts = self.starts(degree + 1).astype(np.int32)
            for last in range(self.d):
                start, stop = count(last, degree), count(last + 1, degree)
                table[last:, start:stop] = starts[last:, None] + np.arange(start, stop, dtype=np.int32)
                table[:last, start:stop] = starts[last] + below[:last, : stop - start]
            return table

        return self._keep(("times", degree), build, essential=True)

    def _keep(self, key: Hashable, build: Callable[[], Indices], *, essential: bool = False) -> Indices:
        """An `essential` table is kept even without room, and other threads wait for it instead of building it too."""
        with self._lock if essential else nullcontext():
            if key in self._kept:
                return self._kept[key]
            table = build()
            if essential or table.nbytes <= self._room:
                self._kept[key] = table
                self._room -= table.nbytes
            return table
