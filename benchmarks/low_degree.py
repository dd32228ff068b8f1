"""The low-degree estimator for H4 at order 2: a fit, then predictions at 1000 points."""

from dataclasses import replace

import numpy as np
from scipy.linalg.blas import ssyrk

from benchmarks._harness import compare, measure
from lowdeg.bases._moment_sums import moments
from lowdeg.bases._monomials import count, monomials
from lowdeg.estimators.low_degree._sums._pairs import is_pair
from lowdeg.estimators.low_degree._sums._plan import candidates
from lowdeg.estimators.low_degree._sums._symmetric import chunks, tables
from lowdeg.estimators.low_degree._sums._training_set import TrainingSet, tile_of
from lowdeg.models._adapter import adapt
from lowdeg.studies.learning._draws import plain_draw
from lowdeg.studies.learning._task import Task
from lowdeg.studies.learning.methods._polynomial import PolynomialMethod


def bench_against_pairs():
    """The baseline is the best route that visits every pair: cached Gram tiles, with like terms added up first."""
    d, n = 16, 16_384
    method, drawn = _teacher(d, n)
    estimator, draw = method.space.estimator(n), drawn()
    pairs = set(filter(is_pair, estimator.terms))
    by_gram = next(plan for plan in candidates(estimator.terms, d, n) if set(plan.pairs) == pairs)

    def run(plan):
        tables.cache_clear()  # Each run pays for its index tables, as a first fit does.
        return replace(estimator, plan=plan).fit(*draw.arrays(n))(draw.points)

    compare(
        f"Low-degree estimator, H4 at order 2, d = {d}, n = {n}, against the sum over pairs by Gram matrices",
        product=lambda: run(estimator.plan),
        baseline=lambda: run(by_gram),
        equal=lambda ours, theirs: np.allclose(ours, theirs, rtol=0, atol=1e-4),
        target=3,
    )


def _teacher(d, n):
    """The method, ready for n samples, and a function that draws a teacher with its test points."""
    task = Task(adapt("H4"), {"d": d, "m": d}, tests=1000)
    method = PolynomialMethod(task, "order-2")
    method.prepare(n)
    return method, lambda: plain_draw(task, 0)


def _error(draw, predict):
    return np.mean((predict(draw.points) - draw.targets) ** 2) / draw.variance


def _streamed(method, drawn, n):
    tables.cache_clear()
    draw = drawn()
    return _error(draw, method.fit(draw, n).predict)


def _fourth_moments_by_syrk(points, labels):
    """Explicit features of degree 2, and one symmetric product in single precision for each sign of the labels."""
    d = len(points)
    matrix = np.zeros((count(d, 2),) * 2, np.float32, order="F")
    for sign in (1, -1):
        chosen = sign * labels > 0
        scaled = points[:, chosen] * np.abs(labels[chosen]) ** 0.25
        for part in chunks(scaled.shape[1], 2064):
            features = monomials(np.ascontiguousarray(scaled[:, part]), 2)
            matrix = ssyrk(sign, features.T, beta=1, c=matrix, trans=1, overwrite_c=True)
    upper = np.triu_indices(len(matrix))
    tensor = np.empty(count(d, 4), np.float32)
    tensor[tables(d).products((2, 2), [slice(0, len(matrix))] * 2)[upper]] = matrix[upper]
    return tensor


def bench_against_syrk():
    """One teacher, from the draw to the score. The baseline holds the samples, and differs in how it makes T(4, 1)."""
    d, n = 64, 95_463
    method, drawn = _teacher(d, n)
    estimator = method.space.estimator(n)

    def by_syrk():
        tables.cache_clear()
        draw = drawn()
        inputs, labels = draw.arrays(n)
        tile, tensors = tile_of(inputs, labels, "float32", None), {}
        for weight, degree in estimator.plan.tensors:
            if degree == 4:
                tensors[weight, degree] = _fourth_moments_by_syrk(tile.points, tile.weights(weight))
            else:
                tensors[weight, degree] = moments([(tile.points, tile.weights(weight))], [degree])[0].astype("float32")
        training = TrainingSet([(inputs, labels)], d, n, tensors, dtype="float32")
        return _error(draw, estimator.plan.fit(estimator.terms, training))

    compare(
        f"One teacher of H4 at order 2, d = {d}, n = {n:,}, against explicit features with SYRK",
        product=lambda: _streamed(method, drawn, n),
        baseline=by_syrk,
        equal=lambda ours, theirs: abs(ours - theirs) < 1e-4,
        target=2,
        repeats=4,
    )


def _report(d, n):
    method, drawn = _teacher(d, n)
    run = measure(lambda: _streamed(method, drawn, n))
    print(f"  d = {d}, n = {n:>7,} {run}  error {run.value:.3f}, predicted {method.predicted(n):.3f}", flush=True)
    return run


def bench_growth_in_n():
    """Ten times the samples should take no more memory."""
    for n in (50_000, 500_000):
        _report(40, n)


def bench_large():
    """The yardstick is one multiply-add for each distinct moment and sample, at the speed of a large product."""
    d, n, side = 128, 911_128, 4000
    square = np.ones((side, side), np.float32)
    rate = side**3 / measure(lambda: square @ square, repeats=5).seconds
    run, plain = _report(d, n), n * count(d, 4) / rate
    print(f"    {run.seconds / plain:.2f} times the yardstick of {plain:.0f} s, at {2 * rate / 1e9:.0f} GFLOP/s")
    print(f"    target 300 s and 3 GB {'met' if run.seconds < 300 and run.peak_bytes < 3e9 else 'MISSED'}")
