"""The eigenvectors of a moment matrix that lead by magnitude.

SciPy's iterative solvers do not serve: `eigsh` drops repeated eigenvalues, `lobpcg` takes "largest" algebraically,
and both spend many more products, each of which is a pass over the data.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from lowdeg._arrays import Array, Floats, like, namespace, to_device, to_host
from lowdeg.bases._features import feature_count
from lowdeg.display._progress import track
from lowdeg.estimators._stream import Chunks
from lowdeg.estimators.hierarchical._cost import FULL_SPECTRUM, MAX_PASSES, dense_is_cheaper
from lowdeg.estimators.hierarchical._moments import dense_moments, moment_product
from lowdeg.estimators.hierarchical._traces import trace_part

_SPARE = 2


@dataclass(frozen=True)
class Eigenpairs:
    """Eigenvalues by falling magnitude, and the eigenvector of each as a row."""

    values: Floats
    vectors: Floats


@dataclass(frozen=True)
class _Heavy:
    """The samples whose weight is beyond a threshold."""

    chunks: Chunks
    threshold: float

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        for X, w in self.chunks:
            chosen = abs(w) >= self.threshold
            yield X[chosen], w[chosen]


def leading_eigenpairs(
    chunks: Chunks,
    *,
    n: int,
    d: int,
    degree: int,
    count: int,
    rng: np.random.Generator,
    device: str | None = None,
    start: Floats | None = None,
    tolerance: float = 0.03,
    harmonic: bool = False,
) -> Eigenpairs:
    """Solve for the `count` leading pairs of the moment matrix of n samples, by the route estimated to be cheaper.

    A small matrix gives all its pairs. Otherwise `count` + 2 Ritz pairs come from each end of the spectrum.
    With `harmonic`, a matrix of degree 2 first loses its `trace_part`.
    """
    size = feature_count(d, degree)
    block = min(count + _SPARE, size)
    guess = rng.standard_normal((block, size))
    if start is not None:
        guess[: len(start)] = start[:block]
    traces = trace_part(chunks, d) if harmonic and degree == 2 else None
    if dense_is_cheaper(n, d, degree, block):
        matrix = dense_moments(chunks, d, degree, device)
        return dense_eigenpairs(matrix if traces is None else matrix - traces, guess, count, device, tolerance / 10)

    def solve(part: Chunks, guess: Floats, passes: int, tolerance: float) -> Eigenpairs:
        def multiply(rows: Array) -> Array:
            image = moment_product(part, rows, d, degree, device)
            return image if traces is None else image - like(to_host(rows) @ traces, image)

        return block_krylov(multiply, guess, count, device, passes=passes, tolerance=tolerance)

    if start is None:
        # The few samples of large weight hold most of the signal, so the early passes read only them.
        weights = np.abs(to_host(next(iter(chunks))[1]))
        heavy = _Heavy(chunks, float(np.quantile(weights, 0.85)))
        if np.sum(weights[weights > heavy.threshold] ** 2) > 0.6 * np.sum(weights**2):
            guess = solve(heavy, guess, MAX_PASSES, 2 * tolerance).vectors[:block]
    return solve(chunks, guess, MAX_PASSES, tolerance)


def dense_eigenpairs(matrix: Floats, guess: Floats, count: int, device: str | None, tolerance: float) -> Eigenpairs:
    """All the pairs of a small matrix, or the `count` leading ones of a large one, from the rows of `guess`."""
    placed = to_device(matrix, device, "float64")
    if len(matrix) <= max(FULL_SPECTRUM, 8 * len(guess)):
        values, vectors = namespace(placed).linalg.eigh(placed)
        return _by_magnitude(to_host(values), to_host(vectors).T)
    return block_krylov(lambda rows: rows @ placed, guess, count, device, passes=30, tolerance=tolerance)


def block_krylov(
    multiply: Callable[[Array], Array], guess: Floats, count: int, device: str | None, *, passes: int, tolerance: float
) -> Eigenpairs:
    """Rayleigh-Ritz on the span of V, V C, V C^2, ..., for the rows V of `guess`, fully reorthogonalised.

    It stops when the `count` leading pairs have a root mean square residual under `tolerance` times their eigenvalue,
    or after `passes` products: eigenvalues inside the bulk do not converge, and hold no signal.
    """
    block, size = guess.shape
    newest = to_device(np.linalg.qr(guess.T)[0].T, device, "float64")
    xp = namespace(newest)
    basis, images = newest[:0], newest[:0]
    for _ in track(range(passes), "Eigenvectors"):
        image = multiply(newest)
        basis, images = xp.concat([basis, newest]), xp.concat([images, image])
        values, rotation = xp.linalg.eigh(basis @ images.T)
        leading = xp.argsort(-abs(values))[:count]
        residuals = rotation.T[leading] @ images - values[leading, None] * (rotation.T[leading] @ basis)
        squares = to_host((residuals * residuals).sum(1)) / (to_host(values[leading]) ** 2 + 1e-300)
        if squares.mean() <= tolerance**2 or len(basis) == size:
            break
        newest = image[: size - len(basis)]
        # Twice, since the first QR fills a block of low rank with arbitrary directions.
        for _ in range(2):
            newest = xp.linalg.qr((newest - (newest @ basis.T) @ basis).T)[0].T
    ends = [i for i in range(len(basis)) if i < block or i >= len(basis) - block]
    pairs = _by_magnitude(to_host(values[ends]), to_host(rotation.T[ends] @ images))
    # The images of the Ritz vectors are one power step ahead of them, at no cost.
    return Eigenpairs(pairs.values, np.linalg.qr(pairs.vectors.T)[0].T)


def _by_magnitude(values: Floats, vectors: Floats) -> Eigenpairs:
    order = np.argsort(-np.abs(values), kind="stable")
    return Eigenpairs(values[order], vectors[order])
