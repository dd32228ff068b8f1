"""The moment matrix C = (1/n) sum_mu w_mu (f_mu f_mu' - I) of the Hermite features f, without an n x D array.

This is equation 3.1 of Tabanelli et al. times sqrt 2. Samples arrive as chunks (X, w). Products are taken in float32,
a tile of samples at a time, and summed in float64.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations_with_replacement, product

import numpy as np
from scipy import sparse

from lowdeg._arrays import Array, Floats, cast, in_threads, to_device
from lowdeg._errors import LowdegError
from lowdeg._numbers import integer
from lowdeg.bases._features import FeatureProducts, pieces, tile_width
from lowdeg.bases._moment_sums import moments, staircase
from lowdeg.bases._monomials import Tables, count
from lowdeg.estimators._stream import Chunks

MAX_DEGREE = 12
_BLOCK_ROWS = 128


def read_degree(value: object) -> int:
    degree = integer(value, "degree", minimum=1)
    if degree > MAX_DEGREE:
        raise LowdegError(f"degree={degree} overflows float32. Give a degree of at most {MAX_DEGREE}.")
    return degree


def moment_product(chunks: Chunks, vectors: Array, d: int, degree: int, device: str | None = None) -> Array:
    """The float64 rows `vectors` times C, in one pass and 4 D flops per sample and row."""
    layer, counted = FeatureProducts(cast(vectors, "float32"), d, degree, device), _Counted(chunks, device)

    def products(piece: tuple[Array, ...]) -> list[Array]:
        tile = layer.tile(piece[0])
        return layer.products(tile, layer.apply(tile) * piece[1])

    in_threads(products, pieces(counted, layer.width), layer.add, device)
    return (layer.total() - counted.weight * vectors) / counted.n


def dense_moments(chunks: Chunks, d: int, degree: int, device: str | None = None, dtype: str = "float32") -> Floats:
    """C as a dense float64 matrix."""
    return distinct_moments(chunks, d, degree, device, dtype).matrix()


@dataclass(frozen=True)
class DistinctMoments:
    """All that C needs of n samples. Those of two sets of samples add up.

    Attributes:
        sums: the weighted sum of each of the C(d + 2k - 1, 2k) monomials of order 2k, and of the few of lower order.
        weight: the sum of the weights.
    """

    tables: Tables
    degree: int
    sums: dict[int, Floats]
    weight: float
    n: int

    def __add__(self, other: "DistinctMoments") -> "DistinctMoments":
        sums = {order: each + other.sums[order] for order, each in self.sums.items()}
        return replace(self, sums=sums, weight=self.weight + other.weight, n=self.n + other.n)

    def matrix(self) -> Floats:
        """C. A Hermite feature is its monomial plus terms of degrees k - 2, k - 4, ..., hence the lower orders."""
        tables, d, degree = self.tables, self.tables.d, self.degree
        means = {order: each / self.n for order, each in self.sums.items()}
        parts = _hermite_in_monomials(d, degree)
        # Each feature has one leading monomial.
        places, scales = parts[degree].indices, parts[degree].data
        matrix = np.empty((len(places),) * 2)
        for start in range(0, len(places), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = means[2 * degree].take(tables.multiply(places[rows], degree, places[start:], degree))
            block *= scales[rows, None] * scales[start:]
            matrix[rows, start:], matrix[start:, rows] = block, block.T
        for left in range(degree - 2, -1, -2):
            mixed = np.zeros((len(places), count(d, left)))
            for right, part in parts.items():
                positions = tables.products((right, left), [slice(0, count(d, right)), slice(0, count(d, left))])
                # The cross terms are added with their transpose, which counts two lower degrees twice.
                mixed += part @ means[left + right].take(positions) / (1 if right == degree else 2)
            touched = np.flatnonzero(np.diff(parts[left].indptr))
            cross = parts[left][touched] @ mixed.T
            matrix[touched] += cross
            matrix[:, touched] += cross.T
        matrix[np.diag_indices_from(matrix)] -= self.weight / self.n
        return matrix


def distinct_moments(
    chunks: Chunks, d: int, degree: int, device: str | None = None, dtype: str = "float32"
) -> DistinctMoments:
    counted, orders = _Counted(chunks, device, dtype), _orders(degree)
    tiles = ((to_device(X.T, device, dtype), w) for X, w in pieces(counted, tile_width(count(d, degree), device)))
    sums = dict(zip(orders, moments(tiles, orders, device), strict=True))
    return DistinctMoments(Tables(d), degree, sums, float(counted.weight), counted.n)


def dense_flops(d: int, degree: int) -> int:
    """The flops per sample of the matrix products in `distinct_moments`."""
    blocks = [block for order in _orders(degree) if order for block in staircase(d, order)]
    return 2 * sum(block.rows * block.columns for block in blocks)


def _orders(degree: int) -> range:
    return range(2 * degree, 2 * (degree % 2) - 1, -2)


class _Counted:
    """One pass over chunks, with their weights on the device. It counts the samples and adds up the weights."""

    def __init__(self, chunks: Chunks, device: str | None, dtype: str = "float32") -> None:
        self._chunks, self._device, self._dtype = chunks, device, dtype
        self.n, self.weight = 0, 0.0

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        for X, w in self._chunks:
            placed = to_device(w, self._device, "float64")
            self.n, self.weight = self.n + len(w), self.weight + placed.sum()
            yield X, cast(placed, self._dtype)


@lru_cache(maxsize=4)
def _hermite_in_monomials(d: int, degree: int) -> dict[int, sparse.csr_array]:
    """For each of the degrees k, k - 2, ..., the coefficients of its monomials in the features."""
    entries: dict[int, list[tuple[float, int, int]]] = {k: [] for k in range(degree, -1, -2)}
    for row, key in enumerate(combinations_with_replacement(range(d), degree)):
        powers = {i: key.count(i) for i in key}
        scale = math.prod(map(math.factorial, powers.values())) ** -0.5
        for pairs in product(*(range(a // 2 + 1) for a in powers.values())):
            terms = list(zip(powers.items(), pairs, strict=True))
            rest = [i for (i, a), m in terms for _ in range(a - 2 * m)]
            matchings = math.prod(math.perm(a, 2 * m) / (math.factorial(m) * (-2) ** m) for (_, a), m in terms)
            position = sum(count(i, place + 1) for place, i in enumerate(rest))
            entries[len(rest)].append((scale * matchings, row, position))
    columns = {k: list(zip(*found, strict=True)) for k, found in entries.items()}
    return {k: sparse.csr_array((v, (i, j)), (count(d, degree), count(d, k))) for k, (v, i, j) in columns.items()}
