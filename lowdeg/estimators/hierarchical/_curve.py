"""A whole learning curve of Algorithm 1, from one pass over a stream of standard inputs.

The moment matrix is a sum over the samples, so each n adds only its new ones. The second layer needs no pass of its
own: on the eigenvectors of that matrix, it is the diagonal matrix of their eigenvalues. The first rows of the stream
are kept, to fit the link and to test the fit as the regressor does.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lowdeg._arrays import Floats, to_host, using
from lowdeg._budget import Cost
from lowdeg.bases._features import feature_count
from lowdeg.bases._monomials import Tables
from lowdeg.estimators._stream import Chunks
from lowdeg.estimators.hierarchical._cost import dense_cost
from lowdeg.estimators.hierarchical._eigen import dense_eigenpairs
from lowdeg.estimators.hierarchical._fitted import FittedHierarchy
from lowdeg.estimators.hierarchical._hierarchy import Hierarchy
from lowdeg.estimators.hierarchical._link import polynomial_link
from lowdeg.estimators.hierarchical._moments import DistinctMoments, distinct_moments
from lowdeg.estimators.hierarchical._rows import SAMPLE_ROWS, Standardisation
from lowdeg.estimators.hierarchical._selection import judge
from lowdeg.estimators.hierarchical._spectral import Candidate

_MAX_HELD = 2000
_TOLERANCE = 0.005


def algorithm_one_curve(
    samples: Chunks, counts: Sequence[int], degree: int, rank: int, unit: float, device: str | None = None
) -> Iterator[FittedHierarchy]:
    """One fit to the first n samples, for each of the rising `counts`. The labels' spread is near `unit`."""
    inputs, labels = (np.concatenate(parts) for parts in zip(*_first(samples, SAMPLE_ROWS), strict=True))
    total: DistinctMoments | None = None
    start = 0

    # Only whole chunks enter the total, so that no fit depends on the other counts, even by rounding.
    for X, weights in _centred(samples, unit):
        end = start + len(weights)
        for n in (n for n in counts if start < n <= end):
            with using(device):
                so_far = _added(total, _moments_of(X[: n - start], weights[: n - start], degree, device))
                fitted = _fit(so_far, inputs[:n], labels[:n], rank, unit, device)
            yield fitted
        if end < counts[-1]:
            with using(device):
                total = _added(total, _moments_of(X, weights, degree, device))
        start = end


def one_pass_cost(n: int, d: int, degree: int) -> Cost:
    """Of a curve up to n, with a few points."""
    solving = dense_cost(_MAX_HELD, d, degree) * 10
    return (dense_cost(n, d, degree) + solving).holding(min(n, SAMPLE_ROWS) * d + 4 * feature_count(d, degree) ** 2)


def _fit(
    moments: DistinctMoments, inputs: Floats, labels: Floats, rank: int, unit: float, device: str | None
) -> FittedHierarchy:
    """`inputs` and `labels` are the first samples of the `moments`."""
    d, degree, n = inputs.shape[1], moments.degree, moments.n
    held = min(n // 4, max(n // 10, 200), _MAX_HELD)
    whole = moments.matrix()
    scaling = Standardisation(np.zeros(d), None, float(labels.mean()), np.zeros(d), unit)
    y = (labels - scaling.mean) / unit
    guess = np.random.default_rng(0).standard_normal((min(rank + 2, len(whole)), len(whole)))

    def solve(matrix: Floats, rows: slice) -> tuple[Hierarchy, Floats]:
        pairs = dense_eigenpairs(matrix, guess, rank, device, _TOLERANCE)
        network = Hierarchy(degree, pairs.vectors[:rank], pairs.values[:rank] / math.sqrt(2), np.zeros(d))
        index = network.index(network.features(inputs[rows]))
        return replace(network, link=polynomial_link(index, y[rows])), pairs.values

    network, spectrum = solve(whole, slice(None))
    attempt = replace(network, link=network.link.scaled(value=unit, offset=scaling.mean))
    # The same fit without the first rows is tested on them. If it fails, the mean is predicted.
    (first_rows,) = _centred([(inputs[:held], labels[:held])], unit)
    held_share = held * _moments_of(*first_rows, degree, device).matrix()
    trial, _ = solve((n * whole - held_share) / (n - held), slice(held, None))
    verdict = judge((inputs[:held], y[:held]), Candidate(trial, spectrum, lambda: (network, spectrum)), shrink=False)
    kept = network if verdict.found else replace(network.truncated(0), degree=0)
    return FittedHierarchy(scaling, kept, spectrum, attempt)


def _added(total: DistinctMoments | None, more: DistinctMoments) -> DistinctMoments:
    return more if total is None else total + more


def _moments_of(X: Floats, weights: Floats, degree: int, device: str | None) -> DistinctMoments:
    """Those of one chunk."""
    if degree > 1 or device is not None:
        return distinct_moments([(X, weights)], X.shape[1], degree, device)
    # NumPy halves the work of a matrix times its own transpose, so each sign of the weights gets one such product.
    (n, d), roots = X.shape, np.sqrt(np.abs(weights), dtype=X.dtype)[:, None]
    above, below = (X[rows] * roots[rows] for rows in (weights > 0, weights < 0))
    matrix = above.T @ above
    matrix -= below.T @ below
    return DistinctMoments(Tables(d), 1, {2: to_host(matrix[np.tri(d, dtype=bool)])}, float(weights.sum()), n)


def _first(samples: Chunks, n: int) -> Iterator[tuple[Floats, Floats]]:
    for X, y in samples:
        yield X[:n], y[:n]
        n -= len(y)
        if n <= 0:
            return


def _centred(samples: Chunks, unit: float) -> Iterator[tuple[Floats, Floats]]:
    """Centre each label by the mean of the labels up to it, so that later samples change no weight."""
    seen, total = 0, 0.0
    for X, y in samples:
        sums = total + np.cumsum(y)
        yield X, (y - sums / np.arange(seen + 1, seen + len(y) + 1)) / unit
        seen, total = seen + len(y), sums[-1]
