"""Orthonormal Hermite features of any degree.

The feature of the indices i_1 <= ... <= i_k is the product of He_a(x_i) / sqrt(a!) over the distinct indices i, with
a the multiplicity of i. Features are in the lexicographic order of their indices. They flatten the Hermite tensor
H_k(x) and keep its inner products (Tabanelli et al., section 3).

Inside, samples are columns: each feature is then a contiguous row, made by one vectorised product.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from lowdeg.models._arrays import Array, Floats, empty, namespace, to_device, to_host

_TILE_ENTRIES = 2**21
_GPU_TILE_ENTRIES = 2**28


def feature_count(d: int, degree: int) -> int:
    """D = C(d + k - 1, k).

    >>> feature_count(40, 2)
    820
    """
    return math.comb(d + degree - 1, degree) if degree else 1


def feature_indices(d: int, degree: int) -> NDArray[np.intp]:
    """The sorted indices of each feature, one row each."""
    indices = np.array(list(combinations_with_replacement(range(d), degree)), dtype=np.intp)
    return indices.reshape(feature_count(d, degree), degree)


def hermite_features(inputs: Floats, degree: int) -> Floats:
    """The (n, D) features of (n, d) inputs, in their precision. For small n: `project` needs no such array.

    >>> hermite_features(np.array([[1.0, 2.0]]), 2).round(4).tolist()
    [[0.0, 2.0, 2.1213]]
    """
    columns = np.ascontiguousarray(inputs.T, dtype=np.result_type(inputs.dtype, np.float32))
    features: Floats = feature_columns(columns, degree).T
    return features


def feature_columns(columns: Array, degree: int, out: Array = None) -> Array:
    """The (D, n) features of (d, n) inputs, written to `out` if that is given."""
    if degree == 1:
        return columns
    xp = namespace(columns)
    d, n = columns.shape
    single: list[Array] = [None, columns, (columns * columns - 1) * math.sqrt(0.5)]
    for a in range(2, degree):
        single.append((columns * single[a] - math.sqrt(a) * single[a - 1]) / math.sqrt(a + 1))
    levels: list[Array] = [None, columns]
    for k in range(2, degree + 1):
        level = out if k == degree and out is not None else empty((feature_count(d, k), n), columns)
        row = 0
        for i in range(d):
            level[row] = single[k][i]
            row += 1
            for a in range(k - 1, 0, -1):
                # The features of a lower degree that use only indices above i are the tail of their level.
                count = feature_count(d - i - 1, k - a)
                if count:
                    xp.multiply(levels[k - a][-count:], single[a][i], out=level[row : row + count])
                    row += count
        levels.append(level)
    return levels[degree]


def tile_width(count: int, device: str | None) -> int:
    """How many samples to take at once: their features should stay in cache, yet outweigh the cost of the calls."""
    if device is not None and str(device) != "cpu":
        return max(16, min(_GPU_TILE_ENTRIES // count, 65536))
    # An odd multiple of 16 keeps successive rows out of one cache set.
    return 16 * (max(min(_TILE_ENTRIES // count, 8192), min(16 * _TILE_ENTRIES // count, 256)) // 16 | 1)


def feature_tiles(inputs: Floats, degree: int, device: str | None) -> Iterator[tuple[slice, Array]]:
    """Yield slices of the rows with their float32 (D, width) features. Each tile overwrites the one before."""
    count = feature_count(inputs.shape[1], degree)
    width, tile = tile_width(count, device), None
    for start in range(0, len(inputs), width):
        rows = slice(start, start + width)
        columns = to_device(inputs[rows].T, device)
        tile = feature_columns(columns, degree, tile if columns.shape[1] == width else None)
        yield rows, tile


def project(inputs: Floats, directions: Floats, degree: int, device: str | None = None) -> Floats:
    """The (n, r) coordinates of the inputs' features along the r rows of `directions`, from float32 products."""
    placed = to_device(directions, device)
    hidden = np.empty((len(inputs), len(directions)))
    if len(directions):
        for rows, tile in feature_tiles(inputs, degree, device):
            hidden[rows] = to_host(placed @ tile).T
    return hidden
