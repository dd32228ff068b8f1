import numpy as np
import pytest

from lowdeg import Compositional, LowdegError
from lowdeg.bases._features import hermite_features
from lowdeg.estimators.hierarchical import _eigen
from lowdeg.estimators.hierarchical._cost import dense_is_cheaper, fit_cost
from lowdeg.estimators.hierarchical._eigen import block_krylov, leading_eigenpairs
from lowdeg.estimators.hierarchical._moment_matrix import moment_matrix
from lowdeg.estimators.hierarchical._moments import dense_moments, distinct_moments, moment_product


def plain(X, w, degree):
    features = hermite_features(X.astype(float), degree)
    return (features.T * w) @ features / len(w) - w.mean() * np.eye(features.shape[1])


@pytest.mark.parametrize(("d", "degree"), [(1, 1), (7, 1), (1, 2), (30, 2), (2, 3), (11, 3), (6, 4), (3, 5), (2, 6)])
def test_both_routes_equal_the_plain_dense_moments(d, degree):
    rng = np.random.default_rng(0)
    X, w = rng.standard_normal((9000, d)), rng.standard_normal(9000) + 1
    chunks = [(X[:5], w[:5]), (X[5:5], w[5:5]), (X[5:], w[5:])]
    expected = plain(X, w, degree)
    vectors = rng.standard_normal((3, len(expected)))
    np.testing.assert_allclose(dense_moments(chunks, d, degree), expected, atol=2e-4 * 4 ** max(degree - 4, 0))
    np.testing.assert_allclose(moment_product(chunks, vectors, d, degree), vectors @ expected, atol=2e-4)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_the_distinct_moments_of_two_sets_of_samples_add_up(degree):
    rng = np.random.default_rng(0)
    X, w = rng.standard_normal((300, 4)), rng.standard_normal(300) + 1
    first, rest = (distinct_moments([(X[rows], w[rows])], 4, degree, dtype="float64") for rows in np.s_[:70, 70:])
    np.testing.assert_allclose((first + rest).matrix(), plain(X, w, degree), atol=1e-11)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-4), (int, 1e-11)])
@pytest.mark.parametrize("scale", [1, 1e200])
def test_the_public_matrix_has_the_precision_of_its_inputs(dtype, tolerance, scale):
    rng = np.random.default_rng(0)
    X, w = (1.5 * rng.standard_normal((300, 5))).astype(dtype), rng.standard_normal(300)
    np.testing.assert_allclose(moment_matrix(X, scale * w, 3) / scale, plain(X, w, 3), atol=tolerance)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((4, 2)), np.ones(3)), "inconsistent"),
        ((np.ones((0, 2)), np.ones(0)), "0 sample"),
        ((np.ones((4, 2)), [1, 2, np.nan, 4]), "NaN"),
        ((np.ones((2, 2)), ["a", "b"]), "real number"),
        ((np.ones((4, 2)), np.ones(4), 0), "degree=0"),
        ((np.ones((4, 2)), np.ones(4), 10**9), "at most 12"),
        ((np.ones((4, 300)), np.ones(4)), "GB.*force"),
        ((np.ones((4, 10**5)), np.ones(4), 12), "GB.*force"),
        ((np.full((4, 2), 1e100), np.ones(4)), "overflow"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_public_matrix_names_bad_input(arguments, message):
    with pytest.raises(LowdegError, match=message):
        moment_matrix(*arguments)


def test_tiles_are_summed_in_float64():
    # In float32, each 1 would vanish beside the first term.
    chunks = [(np.full((1, 1), 2.0), np.array([w])) for w in [2.0**26] + [1.0] * 99]
    expected = 3 * (2**26 + 99) / 100
    assert dense_moments(chunks, 1, 1)[0, 0] == pytest.approx(expected, rel=1e-12)
    assert moment_product(chunks, np.ones((1, 1)), 1, 1)[0, 0] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("diagonal", "expected"),
    [
        ([10] * 5 + list(np.linspace(-9, 9, 195)), [10] * 5),
        ([-10, 5, 3], [-10, 5]),
        ([1] * 26 + [0], [1, 1]),
        ([3, -2] + [0] * 50, [3, -2, 0]),
        ([0] * 20, [0, 0]),
    ],
)
def test_the_solver_keeps_ties_and_orders_by_magnitude(diagonal, expected):
    rng, size, count = np.random.default_rng(0), len(diagonal), len(expected)
    rotation = np.linalg.qr(rng.standard_normal((size, size)))[0]
    matrix = rotation * diagonal @ rotation.T
    guess = rng.standard_normal((min(count + 2, size), size))
    pairs = block_krylov(lambda rows: rows @ matrix, guess, count, None, passes=40, tolerance=1e-7)
    vectors = pairs.vectors[:count]
    np.testing.assert_allclose(pairs.values[:count], expected, atol=1e-6)
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(count), atol=1e-9)
    np.testing.assert_allclose(vectors @ matrix, np.array(expected)[:, None] * vectors, atol=1e-5)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("link", ["identity", "tanh"])
def test_iterative_routes_find_the_subspace_of_a_full_eigendecomposition(monkeypatch, dense, link):
    monkeypatch.setattr(_eigen, "dense_is_cheaper", lambda *_: dense)
    monkeypatch.setattr(_eigen, "FULL_SPECTRUM", 0)
    X, y = Compositional(spectrum="flat", link=link).teacher(20).samples(40000).arrays()
    y -= y.mean()
    values, vectors = np.linalg.eigh(plain(X, y, 2))
    leading = np.argsort(-np.abs(values))[:4]
    pairs = leading_eigenpairs([(X, y)], n=len(y), d=20, degree=2, count=4, rng=np.random.default_rng(0))
    np.testing.assert_allclose(np.sort(pairs.values[:4]), np.sort(values[leading]), rtol=0.01)
    assert np.sum((pairs.vectors[:4] @ vectors[:, leading]) ** 2) / 4 > 0.99


def test_the_estimate_picks_dense_for_small_matrices_and_bounds_memory():
    assert dense_is_cheaper(10**6, 30, 2, 8)
    assert not dense_is_cheaper(10**6, 100, 2, 12)
    for method in ("paper", "refined"):
        small, large = (fit_cost(n, 100, 2, 10, method) for n in (10**7, 10**9))
        assert small.bytes == large.bytes < 2e9
        assert small.seconds < large.seconds
