"""The route through moment tensors on a stream: its sums, its memory, and the error of its plain basis functions."""

import itertools
import math
import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import sympy
from threadpoolctl import threadpool_limits

import lowdeg as ld
from lowdeg.estimators.low_degree import _optimal
from lowdeg.estimators.low_degree._basis import Basis
from lowdeg.estimators.low_degree._optimal import Estimator, Optimal, predictors
from lowdeg.estimators.low_degree._sums import _contraction, _plan, _sweeps
from lowdeg.estimators.low_degree._sums._plan import candidates
from lowdeg.estimators.low_degree._sums._training_set import TrainingSet
from lowdeg.models._inputs import draw_inputs
from lowdeg.predictions.exact._plain import plain_curve
from lowdeg.predictions.exact._problem import pose

K4 = "0-1 0-2 0-3 1-2 1-3 2-3"


def direct_sum(diagram, inputs, labels, points):
    """The plain basis function as it is defined, one tuple of distinct samples at a time."""
    d, pairs = inputs.shape[1], list(itertools.combinations(range(diagram.order + 1), 2))
    harmonic = sympy.lambdify([sympy.Symbol(f"q_{i}_{j}") for i, j in pairs], ld.harmonic(diagram).subs("d", d))
    total = np.zeros(len(points))
    for chosen in map(list, itertools.permutations(range(len(inputs)), diagram.order)):
        vectors = [points, *inputs[chosen]]
        total += labels[chosen].prod() * harmonic(*(vectors[i] @ vectors[j] / d for i, j in pairs))
    return total


def check_streaming_plans(text, dtype, device):
    model, diagram, rng = ld.TwoLayer("H3 + H4"), ld.Diagram(text), np.random.default_rng(0)
    inputs, points, labels = draw_inputs(model, 7, 4, rng), draw_inputs(model, 5, 4, rng), rng.normal(size=7)
    basis = Basis(pose(model).model, {"d": 4, "m": 2})
    terms, counts = basis.terms(diagram, corrected=False), (4, 6, 7)
    expected = [direct_sum(diagram, inputs[:n], labels[:n], points) for n in counts]
    plans = [plan for plan in candidates(terms, 4, 7) if plan.streams]
    assert any(plan.sweeps for plan in plans)
    for plan in plans:
        estimators = [Estimator(replace(plan, n=n, dtype=dtype), terms, basis.mean) for n in counts]
        chunks = [(inputs[:5], labels[:5]), (inputs[5:], labels[5:])]
        for predictor, values in zip(predictors(estimators, chunks, points, device), expected, strict=True):
            close = pytest.approx(values, abs=np.abs(values).max() * (1e-4 if dtype == "float32" else 1e-11))
            assert predictor(points) == close
            assert predictor(points.copy()) == close  # Points that the first pass did not know.


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("text", ["0-1:4", "0-1 0-2 1-2", "0-1:2 0-2:2 1-2:2", K4, "0-1:2 0-2 1-3 2-3:2"])
def test_one_pass_gives_the_direct_sum_over_distinct_samples_at_each_n(text, dtype):
    check_streaming_plans(text, dtype, None)


@pytest.mark.parametrize("text", ["0-1:2 0-2:2 1-2:2", K4])
def test_a_device_gives_the_direct_sum(text, device):
    check_streaming_plans(text, "float32", device)


@pytest.mark.parametrize("text", ["0-1:2 0-2:2 1-2:2", K4])
def test_small_pieces_on_two_threads_give_the_direct_sum(monkeypatch, text):
    monkeypatch.setattr(_contraction, "block_for", lambda *_: 60)
    monkeypatch.setattr(_plan, "contractions", _contraction.contractions.__wrapped__)
    monkeypatch.setattr(_sweeps, "_SAMPLES_IN_CACHE", 2)
    monkeypatch.setattr(_sweeps, "_TESTS_IN_CACHE", 3)
    with threadpool_limits(2):
        check_streaming_plans(text, "float64", None)


def test_threads_that_share_a_contraction_leave_the_stream_to_their_caller():
    readers, inputs = [], np.random.default_rng(0).normal(size=(8, 3))

    class Source:
        def __iter__(self):
            readers.append(threading.get_ident())
            yield inputs, np.ones(8)

    (whole,) = (each for each in _contraction.contractions(((0, 1, 1),), 1, 3, 8, 2) if each.listed == {0, 1})
    cut = replace(whole, piece_sizes=whole.piece_sizes | {1: 1})
    with threadpool_limits(2):
        found = cut.run(TrainingSet(Source(), 3, 8), [(1, 0)], np.eye(3)[:, :2])
    assert found == pytest.approx(inputs.sum(0)[:2] / 3**0.5)
    assert readers == [threading.get_ident()]


@pytest.mark.slow
def test_learn_on_a_device_gives_the_rows_of_numpy(device):
    options = {"d": 16, "n": [2000, 9000], "method": "order-2", "seeds": 1}
    there, here = ld.learn("H4", device=device, **options).rows, ld.learn("H4", **options).rows
    assert [row.mse for row in there] == pytest.approx([row.mse for row in here], rel=1e-4)


@pytest.mark.parametrize(
    ("activation", "order", "d", "m", "n"),
    [("H2", 2, 4096, 4, 275_214), ("H4", 1, 64, 64, 702_046), ("H4", 2, 128, 128, 911_128)],
)
def test_large_requests_stream_within_the_limits(activation, order, d, m, n):
    plan = Optimal(pose(activation, order), {"d": d, "m": m}).plan(n)
    assert (plan.streams, plan.dtype) == (True, "float32")
    assert plan.seconds() < 600
    assert plan.bytes < 3e9


@pytest.mark.parametrize(("order", "d", "n"), [(2, 256, 9_666_268), (3, 512, 2_862_750)])
def test_requests_for_a_gpu_stream_though_their_tensors_are_large(order, d, n):
    problem = pose("H4", 2) if order == 2 else pose("H3", 3, degrees=[3])
    plan = Optimal(problem, {"d": d, "m": d}).plan(n)
    assert (plan.streams, plan.dtype) == (True, "float32")


def test_a_plan_within_the_limits_is_preferred_to_a_faster_one_past_them(monkeypatch):
    terms = Optimal(pose("H4", 2), {"d": 128, "m": 128}).estimator(911_128).terms
    fastest = _plan.plan(terms, 128, 100_000, single=True)
    monkeypatch.setattr(_plan, "MAX_BYTES", fastest.bytes)
    monkeypatch.setattr(_plan, "MAX_SECONDS", 10**9)
    lean = _plan.plan(terms, 128, 100_000, single=True)
    assert lean.bytes < fastest.bytes / 2
    assert lean.seconds() > fastest.seconds()


def test_ten_times_the_samples_take_no_more_memory():
    space, rng = Optimal(pose("H2", 2), {"d": 48, "m": 4}), np.random.default_rng(0)
    chunk = draw_inputs(space.model, 5000, 48, rng), rng.normal(size=5000)

    def peak(chunks):
        estimator = space.estimator(5000 * chunks)
        tracemalloc.start()
        next(predictors([estimator], [chunk] * chunks))(chunk[0][:100])
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    with threadpool_limits(1):
        assert peak(4) * 1.1 > peak(40)


def test_the_correction_is_left_out_only_where_it_is_costly_and_matters_little(monkeypatch):
    def space(activation, d):
        return Optimal(pose(activation, 2), {"d": d, "m": 4})

    assert space("H2", 512).is_plain(10_000)
    assert not space("H2", 512).is_plain(1000)
    assert not space("H2", 16).is_plain(10_000)
    least = float(ld.mmse("H2", d=512, m=4, n=10_000).rows[0].mmse)
    assert least < space("H2", 512).error(10_000) < 1.02 * least
    monkeypatch.setattr(_optimal, "_MOST_EXCESS", 1e-5)
    assert space("H2", 512).error(10_000) == least
    with pytest.raises(ld.TooLargeError, match="needs Wick's correction"):
        space("H2", 512).estimator(10**6)


def test_plain_r_and_m_are_those_of_an_exact_quadrature():
    """One neuron in the plane. It lies along the angle 0, and its length and the inputs' angles run over grids."""
    model, n = ld.TwoLayer("H1 + H2"), 7
    diagrams = [ld.Diagram(text) for text in ("0-1:2", "0-1 0-2", "0-1 0-2 y1^2", "0-1 1-2 2-3 0-3")]
    half_squares, weights = np.polynomial.laguerre.laggauss(8)
    angles = np.arange(13) * 2 * np.pi / 13
    length, *at = np.meshgrid(np.sqrt(2 * half_squares), *[angles] * 4, indexing="ij", sparse=True)
    fields = [length * np.cos(angle) for angle in at]
    labels = [z + (z**2 - 1) / np.sqrt(2) for z in fields]

    def summand(diagram):
        """Averaged over the orders of its samples. Its axes are the neuron's length, the root and three samples."""
        pairs = list(itertools.combinations(range(diagram.order + 1), 2))
        harmonic = sympy.lambdify([sympy.Symbol(f"q_{i}_{j}") for i, j in pairs], ld.harmonic(diagram).subs("d", 2))
        values = []
        for order in itertools.permutations(range(1, diagram.order + 1)):
            vertex = (0, *order)
            wicks = [labels[v] if r == 1 else labels[v] ** 2 - 2 for v, r in zip(order, diagram.powers, strict=True)]
            values.append(math.prod(wicks) * harmonic(*(np.cos(at[vertex[i]] - at[vertex[j]]) for i, j in pairs)))
        return np.mean(values, axis=0)

    def mean(values):
        return weights @ values.mean(axis=(1, 2, 3, 4))

    def overlap(left, right):
        total, p, q = 0, left.order, right.order
        for shared in range(min(p, q) + 1):
            own = tuple(range(2 + shared, 5))
            one, other = (summands[each].mean(axis=own, keepdims=True) for each in (left, right))
            total += math.comb(p, shared) * math.perm(q, shared) * math.perm(n, p + q - shared) * mean(one * other)
        return total

    summands = {diagram: summand(diagram) for diagram in diagrams}
    vector, matrix = plain_curve(pose(model).model, diagrams, {"d": 2, "m": 1}).matrices(n)
    signals = [math.perm(n, diagram.order) * mean(labels[0] * summands[diagram]) for diagram in diagrams]
    overlaps = [[overlap(left, right) for right in diagrams] for left in diagrams]
    assert np.array(vector, float).ravel() == pytest.approx(signals, rel=1e-9)
    assert np.array(matrix, float) == pytest.approx(np.array(overlaps), rel=1e-9)


@pytest.mark.slow
def test_simulated_plain_estimators_have_their_predicted_error():
    result = ld.simulate("H4", d=16, n=[2000, 4000], trials=100, kernel_limit=0)
    space = Optimal(pose("H4"), {"d": 16, "m": 16})
    for row in result.rows:
        assert space.is_plain(row.n)
        assert row.predicted == space.error(row.n)
        assert abs(row.z) < 4
        assert row.stderr < 0.02
