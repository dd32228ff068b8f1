import math

import numpy as np
import pytest
from scipy.special import eval_hermitenorm

from lowdeg import Compositional, LowdegError, TooLargeError
from lowdeg.bases._features import feature_count, feature_indices, hermite_features, project
from lowdeg.models._protocol import Model

EXACT = {"inputs": "sphere", "first_layer": "iid"}


@pytest.mark.parametrize("degree", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("d", [1, 2, 4])
def test_features_are_products_of_normalised_hermite_polynomials(d, degree):
    X = np.random.default_rng(0).standard_normal((7, d))
    powers = [np.bincount(indices, minlength=d) for indices in feature_indices(d, degree)]
    plain = [eval_hermitenorm(a, X).prod(axis=1) / math.sqrt(math.prod(map(math.factorial, a))) for a in powers]
    np.testing.assert_allclose(hermite_features(X, degree), np.transpose(plain), atol=1e-12)


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_features_are_orthonormal_under_exact_quadrature(degree):
    nodes, weights = np.polynomial.hermite_e.hermegauss(degree + 1)
    grid = np.indices([degree + 1] * 3).reshape(3, -1).T
    features, mass = hermite_features(nodes[grid], degree), (weights / weights.sum())[grid].prod(axis=1)
    np.testing.assert_allclose((features.T * mass) @ features, np.eye(feature_count(3, degree)), atol=1e-12)


def test_tiled_projection_equals_the_plain_product():
    rng = np.random.default_rng(0)
    X, directions = rng.standard_normal((17000, 5)), rng.standard_normal((3, 35))
    np.testing.assert_allclose(project(X, directions, 3), hermite_features(X, 3) @ directions.T, atol=1e-3)


@pytest.mark.parametrize("spectrum", ["goe", "flat", "power"])
def test_layers_are_normalised(spectrum):
    teacher = Compositional(spectrum=spectrum, power=1).teacher(16, seed=3)
    np.testing.assert_allclose(teacher.A1 @ teacher.A1.T, np.eye(4), atol=1e-12)
    np.testing.assert_array_equal(teacher.A2, teacher.A2.T)
    assert np.linalg.norm(teacher.A2) == pytest.approx(1)
    expected = {"flat": [1, -1, 1, -1], "power": [1, -1 / 2, 1 / 3, -1 / 4]}
    if spectrum in expected:
        np.testing.assert_allclose(np.diag(teacher.A2) / teacher.A2[0, 0], expected[spectrum])


def test_the_authors_scale_shrinks_the_links_argument():
    # Their index is h' B h - tr B with |B|_F^2 = 1 / d1, and d1 = 9 here.
    ours, theirs = Compositional(link="tanh(sqrt(2) z / 3)"), Compositional(link="tanh", scale="authors")
    X, y = theirs.teacher(81).samples(50).arrays()
    assert np.linalg.norm(theirs.teacher(81).A2 / math.sqrt(2)) ** 2 == pytest.approx(1 / 9)
    np.testing.assert_allclose(y, ours.teacher(81)(X), atol=1e-6)


@pytest.mark.parametrize(
    ("link", "function"),
    [("tanh", np.tanh), ("ReLU", lambda s: np.maximum(s, 0) - 0.398942280401433), ("z^2 + 1", lambda s: s * s + 1)],
)
def test_the_link_acts_on_the_quadratic_form(link, function):
    teacher = Compositional(k=3, link=link).teacher(5, seed=1)
    X, y = teacher.samples(50).arrays()
    hidden = hermite_features(X.astype(float), 3) @ teacher.A1.T
    index = (np.einsum("ni,ij,nj->n", hidden, teacher.A2, hidden) - np.trace(teacher.A2)) / math.sqrt(2)
    np.testing.assert_allclose(y, function(index), rtol=1e-4, atol=1e-5)


def test_chunks_repeat_nest_and_differ_between_seeds():
    model = Compositional(noise="1/4")
    teacher = model.teacher(4, seed=2)
    source = teacher.samples(20000)
    X, y = source.arrays()
    assert len(list(source)) > 1
    np.testing.assert_array_equal(np.concatenate([labels for _, labels in source]), y)
    fewer = model.teacher(4, seed=2).samples(9000).arrays()
    np.testing.assert_array_equal(fewer[0], X[:9000])
    np.testing.assert_allclose(fewer[1], y[:9000], atol=1e-4)
    assert len(np.unique(X, axis=0)) == len(X)
    assert not np.isin(teacher.samples(5, seed=1).arrays()[1], y).any()
    assert abs(np.var(y - teacher(X)) - 0.25) < 4 * 0.25 * math.sqrt(2 / len(y))


@pytest.mark.slow
def test_the_exact_variant_has_the_covariance_of_its_definition():
    # For Gaussian h with variance v and covariance c, average ((h.h')^2 - |h|^2 - |h'|^2 + d1) / (d1 (d1 + 1)).
    d, d1, q = 4, 2, 0.8
    X = math.sqrt(d) * np.array([[1, 0, 0, 0], [q, math.sqrt(1 - q * q), 0, 0]])
    v, c = (d - 1) / (d + 1), (d * q * q - 1) / (d + 1)
    expected = c * c + (v - 1) ** 2 / (d1 + 1)
    model, rng = Compositional(**EXACT), np.random.default_rng(0)
    products = np.array([model.sampler(rng, d=d, d1=d1)(X).prod() for _ in range(10000)])
    stderr = products.std() / math.sqrt(len(products))
    assert stderr < expected / 8
    assert abs(products.mean() - expected) < 4 * stderr
    assert np.linalg.norm(model.teacher(4).A2) != pytest.approx(1)


def test_it_is_a_model():
    model = Compositional(k=3, **EXACT)
    assert isinstance(model, Model)
    assert (model.degrees, str(model.scaling["d1"])) == ((6, 4, 2), "sqrt(d)")
    np.testing.assert_allclose(np.linalg.norm(model.teacher(9).samples(5).arrays()[0], axis=1), 3, rtol=1e-6)
    with pytest.raises(LowdegError, match="inputs='sphere', first_layer='iid'"):
        Compositional().cumulant((0, 1))


@pytest.mark.parametrize(
    "options",
    [{"k": 0}, {"k": 1.5}, {"epsilon": -1}, {"epsilon": 3}, {"spectrum": "wide"}, {"noise": -1}, {"link": "a H2"}],
)
def test_bad_options_are_named(options):
    with pytest.raises(LowdegError, match=next(iter(options))):
        Compositional(**options)


def test_impossible_sizes_are_refused():
    with pytest.raises(LowdegError, match="orthonormal rows"):
        Compositional(epsilon=2).teacher(10)
    with pytest.raises(TooLargeError):
        Compositional(k=4).teacher(1000)
    with pytest.raises(LowdegError, match="d=5"):
        Compositional().teacher(5)(np.zeros((3, 4)))
