"""The weighted sum of every monomial of one degree over many points, by matrix products.

Sort the variables of a monomial, and cut them into a lower and an upper half. Its sum is then one entry of a product
of two matrices, which hold the upper and the lower halves at the points. Only the entries whose lower half ends no
later than the upper half starts are needed. They form a staircase, which is covered by blocks.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lowdeg._arrays import (
    Array,
    Floats,
    Scratch,
    add_to,
    device_of,
    in_threads,
    is_accelerator,
    like,
    namespace,
    precision,
    to_host,
)
from lowdeg.bases._monomials import Tables, count, ending_at, monomials
from lowdeg.bases._strassen import halvings, product

_MOST_SPREAD = 10  # Strassen's sums are used only if no coordinate is this many times another's root mean square.


class Grain(NamedTuple):
    """How finely it pays to cut the staircase on one kind of processor.

    Attributes:
        packing_rows: a product reads each matrix in the time of this many more rows on the other side.
        call_entries: a call takes the time of this many entries.
        rectangle: the shortest side of a block that is cut out whole.
        strassen: the size down to which Strassen's method pays.
    """

    packing_rows: int
    call_entries: int
    rectangle: int
    strassen: int


CPU_GRAIN = Grain(packing_rows=8, call_entries=600, rectangle=60, strassen=200)
# From a card's ratio of arithmetic to memory traffic. No card has timed it.
GPU_GRAIN = Grain(packing_rows=48, call_entries=60_000, rectangle=800, strassen=1400)


class Block(NamedTuple):
    """The upper halves that start at the `upper` variables, against the lower halves that end at the `lower` ones.

    `rows` and `columns` are their numbers.
    """

    upper: range
    lower: range
    rows: int
    columns: int


@lru_cache(maxsize=64)
def staircase(d: int, degree: int, grain: Grain = CPU_GRAIN) -> list[Block]:
    """Blocks that cover the monomials of a degree of at least 2, with little overlap.

    One large rectangle comes first. It leaves two smaller staircases, which are cut in turn.
    Once they are small, neighbouring steps share a block until its unused corner costs more than another product.
    """
    low, high = degree // 2, degree - degree // 2

    def block(upper: range, lower: range) -> Block:
        rows = count(d - upper.start, high) - count(d - upper.stop, high)
        return Block(upper, lower, rows, count(lower.stop, low) - count(lower.start, low))

    def steps(first: int, stop: int) -> list[Block]:
        blocks, waste = [], 0
        for j in range(stop - 2, first - 1, -1):
            waste += count(d - j, high - 1) * (count(stop, low) - count(j + 1, low))
            if waste > grain.packing_rows * (count(j + 1, low) - count(first, low)) + grain.call_entries:
                blocks.append(block(range(j + 1, stop), range(first, stop)))
                stop, waste = j + 1, 0
        return [*blocks, block(range(first, stop), range(first, stop))]

    def rectangle(first: int, stop: int) -> Block:
        """The one with the most entries for each row and column that it reads.

        It grows past the staircase while less than a fifth of each new row and column is unused.
        """
        inside = (block(range(middle, stop), range(first, middle)) for middle in range(first, stop))
        best = max(inside, key=lambda each: each.rows * each.columns / (each.rows + each.columns))
        start = end = best.upper.start
        while True:
            whole, corner = block(range(start, stop), range(first, end)), block(range(start, end), range(start, end))
            if 5 * corner.rows >= whole.rows or 5 * corner.columns >= whole.columns:
                return whole
            start, end = start - 1, end + 1

    def cover(first: int, stop: int) -> list[Block]:
        if first == stop:
            return []
        largest = rectangle(first, stop)
        if min(largest.rows, largest.columns) < grain.rectangle:
            return steps(first, stop)
        return [largest, *cover(first, largest.upper.start), *cover(largest.lower.stop, stop)]

    # At an odd degree the upper halves far outnumber the lower, and only steps make each of them just once.
    return cover(0, d) if low == high else steps(0, d)


def moments(tiles: Iterable[tuple[Array, Array]], degrees: Sequence[int], device: str | None = None) -> list[Floats]:
    """For each degree, the weighted sum of every monomial over tiles (points, weights), of which there is at least one.

    It takes about one multiply-add for each monomial and point, in the tiles' precision. Tiles are added in float64.

    >>> moments([(np.array([[1.0, 2.0], [3.0, 0.0]]), np.array([1.0, 10.0]))], [0, 2])
    [array([11.]), array([41.,  3.,  9.])]
    """
    sums = [MomentSum(degree) for degree in degrees]

    def add(shares: list[list[Array]]) -> None:
        for each, share in zip(sums, shares, strict=True):
            each.add(share)

    in_threads(lambda tile: [each.share(*tile) for each in sums], tiles, add, device)
    return [each.total() for each in sums]


class MomentSum:
    """The weighted sum of every monomial of one degree, as it grows. Threads may call `share` side by side."""

    def __init__(self, degree: int) -> None:
        self._degree, self._low, self._high = degree, degree // 2, degree - degree // 2
        self._d, self._grain = 0, CPU_GRAIN
        self._scratch = Scratch()
        self._totals: list[Array] = []

    def share(self, points: Array, weights: Array) -> list[Array]:
        """What one tile adds to each block."""
        if self._degree < 2:
            return [monomials(points, self._degree) @ weights]
        self._d = len(points)
        self._grain = GPU_GRAIN if is_accelerator(device_of(points)) else CPU_GRAIN
        blocks = staircase(self._d, self._degree, self._grain)
        cuts = self._cuts(points, blocks)
        shares = []
        with np.errstate():
            np.setbufsize(128)  # Until the block ends. NumPy copies rows shorter than its buffer before it adds them.
            for (upper, lower), times in zip(self._halves(points, weights, blocks), cuts, strict=True):
                if len(lower) > len(upper):  # BLAS is a little faster with the taller matrix first.
                    shares.append(product(lower, upper, times, self._scratch).T)
                else:
                    shares.append(product(upper, lower, times, self._scratch))
        return shares

    def add(self, share: list[Array]) -> None:
        add_to(self._totals, share)

    def total(self) -> Floats:
        """The sums, in the order of `monomials`."""
        if self._degree < 2:
            return to_host(self._totals[0]).copy()
        d, low, high, tables = self._d, self._low, self._high, Tables(self._d)
        # Where the multiples of each upper half begin. The halves are in the order of the reversed variables.
        variables = d - 1 - tables.variables(high)[:, ::-1]
        starts = np.sum([tables.starts(low + 1 + place)[variables[:, place]] for place in range(high)], axis=0)
        result = np.empty(count(d, self._degree))
        for block, total in zip(staircase(d, self._degree, self._grain), self._totals, strict=True):
            rows = to_host(total)[::-1] if self._degree == 2 else to_host(total)
            for j in reversed(block.upper):
                upper = starts[count(d - j - 1, high) : count(d - j, high)]
                lower = np.arange(count(block.lower.start, low), count(min(block.lower.stop, j + 1), low))
                result[upper[:, None] + lower] = rows[: len(upper), : len(lower)]
                rows = rows[len(upper) :]
        return result

    def _cuts(self, points: Array, blocks: Sequence[Block]) -> list[int]:
        """How often Strassen's method halves each block."""
        # At degree 2 the points are multiplied where they lie, and Strassen's sums would have to transpose them.
        if self._degree > 2:
            cuts = [halvings(block.rows, block.columns, points.shape[1], self._grain.strassen) for block in blocks]
            if any(cuts) and _of_one_scale(points):
                return cuts
        return [0] * len(blocks)

    def _halves(self, points: Array, weights: Array, blocks: Iterable[Block]) -> Iterator[tuple[Array, Array]]:
        """The upper and the lower matrix of each block, which the next may overwrite. The upper has the weights."""
        xp, (d, n), low, high = namespace(points), points.shape, self._low, self._high
        if self._degree == 2:
            scaled = points * weights
            for block in blocks:
                yield scaled[block.upper.start : block.upper.stop], points[block.lower.start : block.lower.stop]
            return

        def space(name: str, rows: int) -> Array:
            length = n + 16 if n % 32 == 0 else n  # Rows of such a length stay out of each other's cache sets.
            return self._scratch.array(name, (rows, length), points)[:, :n]

        points = like(points, points, precision(points))  # Monomials are built row by row.
        # In the reversed variables, an upper half ends where it started.
        backwards = xp.asarray(xp.flip(points, axis=0), copy=True)
        below_lower = monomials(points, low - 1)
        below_upper, scaled = monomials(backwards, high - 1), backwards * weights
        held = range(0)
        for block in blocks:
            # The blocks that follow a rectangle need only parts of its lower halves, and no later one needs any.
            if block.lower.stop > held.stop:
                held = block.lower
                lower = ending_at(held, low, below_lower, points, out=space("lower", block.columns))
            first = count(block.lower.start, low) - count(held.start, low)
            ends = range(d - block.upper.stop, d - block.upper.start)
            upper = ending_at(ends, high, below_upper, scaled, out=space("upper", block.rows))
            yield upper, lower[first : first + block.columns]


def _of_one_scale(points: Array) -> bool:
    """Whether the rounding of the largest monomials would leave the digits of all the others alone."""
    squares = points * points
    return bool(squares.max() <= _MOST_SPREAD**2 * squares.mean(1).min())
