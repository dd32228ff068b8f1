"""Orthonormal Hermite features of any degree, and products with them.

The feature of the indices i_1 <= ... <= i_k is the product of He_a(x_i) / sqrt(a!) over the distinct indices i, with
a the multiplicity of i. Features are in the lexicographic order of their indices. They flatten the Hermite tensor
H_k(x) and keep its inner products (Tabanelli et al., section 3).

Inside, samples are columns: each feature is then a contiguous row, made by one vectorised product.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement, pairwise

import numpy as np
from numpy.typing import NDArray

from lowdeg._arrays import (
    Array,
    Floats,
    add_to,
    device_of,
    empty,
    in_threads,
    is_accelerator,
    like,
    namespace,
    precision,
    to_device,
)
from lowdeg.bases._monomials import count

_TILE_ENTRIES = 2**21
_GPU_TILE_ENTRIES = 2**28

feature_count = count  # D, since each feature has its own leading monomial


def feature_indices(d: int, degree: int) -> NDArray[np.intp]:
    """The sorted indices of each feature, one row each."""
    indices = np.array(list(combinations_with_replacement(range(d), degree)), dtype=np.intp)
    return indices.reshape(feature_count(d, degree), degree)


def hermite_features(inputs: Array, degree: int) -> Array:
    """The (n, D) features of (n, d) inputs, in their precision. For small n: `project` needs no such array.

    >>> hermite_features(np.array([[1.0, 2.0]]), 2).round(4).tolist()
    [[0.0, 2.0, 2.1213]]
    """
    return feature_columns(like(inputs.T, inputs, precision(inputs)), degree).T


def feature_columns(columns: Array, degree: int) -> Array:
    """The (D, n) features of (d, n) inputs."""
    xp = namespace(columns)
    if degree < 2:
        return columns if degree else xp.ones_like(columns[:1])
    d, n = columns.shape
    single: list[Array] = [None, columns, (columns * columns - 1) * math.sqrt(0.5)]
    for a in range(2, degree):
        single.append((columns * single[a] - math.sqrt(a) * single[a - 1]) / math.sqrt(a + 1))
    levels: list[Array] = [None, columns]
    for k in range(2, degree + 1):
        level = empty((feature_count(d, k), n), columns)
        row = 0
        for i in range(d):
            level[row] = single[k][i]
            row += 1
            for a in range(k - 1, 0, -1):
                # The features of a lower degree that use only indices above i are the tail of their level.
                if size := feature_count(d - i - 1, k - a):
                    xp.multiply(levels[k - a][-size:], single[a][i], out=level[row : row + size])
                    row += size
        levels.append(level)
    return levels[degree]


def quadratic_form(coefficients: Floats, d: int) -> Floats:
    """The symmetric A with (x' A x - tr A) / sqrt 2 equal to `coefficients` times the degree-2 features of x."""
    i, j = feature_indices(d, 2).T
    form = np.zeros((d, d))
    form[i, j] = form[j, i] = coefficients * np.where(i == j, 1, math.sqrt(0.5))
    return form


def tile_width(height: int, device: str | None) -> int:
    """How many samples to take at once: their features should stay in cache, yet outweigh the cost of the calls."""
    if is_accelerator(device):
        return max(16, min(_GPU_TILE_ENTRIES // height, 2**18))
    in_cache = min(_TILE_ENTRIES // height, 8192)
    worth_the_calls = min(16 * _TILE_ENTRIES // height, 256)
    return _odd_multiple_of_16(max(in_cache, worth_the_calls) // 16)


def _odd_multiple_of_16(factor: int) -> int:
    """16 times the factor, or the next if that is even. Rows of such a length stay out of each other's cache sets."""
    return 16 * (factor if factor % 2 else factor + 1)


def pieces(chunks: Iterable[tuple[Array, ...]], width: int) -> Iterator[tuple[Array, ...]]:
    """Cut chunks of arrays with equally many rows into even pieces of at most `width` rows."""
    for chunk in chunks:
        if n := len(chunk[0]):
            even_share = n / math.ceil(n / width)
            step = min(width, _odd_multiple_of_16(math.ceil(even_share / 16)))
            yield from (tuple(array[start : start + step] for array in chunk) for start in range(0, n, step))


@dataclass(frozen=True)
class Tile:
    """Some samples as columns, with their features of degrees k - 1 and k - 2."""

    columns: Array
    lower: Array
    lowest: Array


@dataclass(frozen=True)
class _Plan:
    """Where a layer's weights go. Row i of a table lists features that start at index i, after a padding of D's.

    `tables` holds them all, for each group of first indices. `repeats` holds those that have index i again.
    """

    groups: list[slice]
    tables: list[Array]
    repeats: Array
    scales: Array
    corrections: Array


@lru_cache(maxsize=4)
def _plan(d: int, degree: int, device: str | None) -> _Plan:
    indices = feature_indices(d, degree)
    a = np.append(np.sum(indices[:, 1:] == indices[:, :1], axis=1), 0)
    starts = np.searchsorted(indices[:, 0], np.arange(d))

    def table(group: slice, rest: int) -> Array:
        sizes = np.array([feature_count(d - i, rest) for i in range(d)[group]])
        places = np.arange(-sizes[0], 0) + sizes[:, None]
        return to_device(np.where(places >= 0, starts[group, None] + places, len(indices)), device, "int64")

    # The first indices of a group share one product, padded with zeros: wider groups run faster and waste more.
    edges = np.linspace(0, d, math.ceil(d / (16 if degree == 2 else 4)) + 1).round().astype(int).tolist()
    groups = [slice(*pair) for pair in pairwise(edges)]
    return _Plan(
        groups,
        [table(group, degree - 1) for group in groups],
        table(slice(d), degree - 2),
        to_device((a + 1) ** -0.5, device),
        to_device(np.sqrt(a / (a + 1)), device),
    )


class FeatureProducts:
    """Applies float32 `weights` of shape (r, D) to the features of tiles of samples, without forming those features.

    Split off the first index i of a feature, and let a be its multiplicity in the rest b. Then

        f_(i, b) = (x_i f_b - sqrt(a) f_(b without i)) / sqrt(a + 1).

    So r projections are one matrix product with the far fewer features of degree k - 1, and a sum over i. Its flops are
    those of the plain route, but the product is wide enough for BLAS, and no D numbers are written for each sample.
    Only `add` changes the object, so threads can share the rest.
    """

    def __init__(self, weights: Array, d: int, degree: int, device: str | None) -> None:
        self._degree, self._device, self._rank = degree, device, len(weights)
        self._xp = xp = namespace(weights)
        self._blocks: list[Array] = []
        self._sums: list[Array] = []
        if degree == 1:
            self._direct, height = weights, d
        else:
            self._plan = plan = _plan(d, degree, device)
            padded = xp.concat([weights, xp.zeros_like(weights[:, :1])], axis=1)
            scaled = padded * plan.scales
            self._blocks = [scaled[:, table].reshape(-1, table.shape[1]) for table in plan.tables]
            self._direct = -(padded * plan.corrections)[:, plan.repeats].sum(1)
            height = max(24 * len(self._blocks[0]), self._blocks[0].shape[1])
        self.width = tile_width(height, device)

    def tile(self, X: Array) -> Tile:
        """Prepare at most `width` rows."""
        columns = to_device(X.T, self._device)
        if self._degree == 1:
            return Tile(columns, None, columns)
        return Tile(columns, *(feature_columns(columns, self._degree - less) for less in (1, 2)))

    def apply(self, tile: Tile) -> Array:
        """The (r, width) projections of the tile's features."""
        hidden = self._direct @ tile.lowest
        for block, columns, lower in self._parts(tile):
            terms = (block @ lower).reshape(self._rank, *columns.shape)
            if self._device is None:
                hidden += np.einsum("rin,in->rn", terms, columns)
            else:  # PyTorch's einsum would make one small matrix product for each sample.
                hidden += terms.mul_(columns).sum(1)
        return hidden

    def products(self, tile: Tile, coefficients: Array) -> list[Array]:
        """The (r, width) `coefficients` times the transposed features, in the form that `add` takes."""
        parts = self._parts(tile)
        blocks = [
            (coefficients[:, None] * columns).reshape(len(block), -1) @ lower.T for block, columns, lower in parts
        ]
        return [*blocks, coefficients @ tile.lowest.T]

    def add(self, products: list[Array]) -> None:
        add_to(self._sums, products)

    def total(self) -> Array:
        """The (r, D) float64 sum of everything added."""
        *sums, direct = self._sums
        if self._degree == 1:
            return direct
        plan = self._plan
        scaled, corrected = self._xp.zeros((2, self._rank, len(plan.scales)), dtype=direct.dtype, device=direct.device)
        for table, block in zip(plan.tables, sums, strict=True):
            scaled[:, table] = block.reshape(self._rank, *table.shape)
        corrected[:, plan.repeats] = direct[:, None]
        return (scaled * plan.scales - corrected * plan.corrections)[:, :-1]

    def _parts(self, tile: Tile) -> Iterator[tuple[Array, Array, Array]]:
        for number, block in enumerate(self._blocks):
            yield block, tile.columns[self._plan.groups[number]], tile.lower[-block.shape[1] :]


def project(inputs: Array, directions: Array, degree: int, device: str | None = None) -> Array:
    """The (n, r) coordinates of the inputs' features along the r rows of `directions`, from float32 products.

    They come back where the inputs lie. For inputs on the host, `device` says where to compute.
    """
    if not len(directions) or not len(inputs):
        return like(np.zeros((len(inputs), len(directions))), inputs)
    device = device_of(inputs) or device
    layer, parts = FeatureProducts(to_device(directions, device), inputs.shape[1], degree, device), list[Array]()
    in_threads(lambda piece: layer.apply(layer.tile(*piece)).T, pieces([(inputs,)], layer.width), parts.append, device)
    return like(namespace(parts[0]).concat(parts), inputs)
