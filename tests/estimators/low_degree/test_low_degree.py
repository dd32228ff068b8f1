import itertools
import pickle
from dataclasses import replace

import numpy as np
import pytest
import sympy
from references import reference
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import lowdeg as ld
from lowdeg.estimators.low_degree._optimal import Optimal
from lowdeg.estimators.low_degree._sums._plan import candidates
from lowdeg.models._inputs import draw_inputs
from lowdeg.predictions.exact._problem import pose

DEEP = ld.Compositional(1, "1/2", inputs="sphere", first_layer="iid", noise="1/10")


def data(model, n, sizes, seed=0):
    rng = np.random.default_rng(seed)
    inputs = draw_inputs(model, n, sizes["d"], rng)
    return inputs, model.sampler(rng, **sizes)(inputs), draw_inputs(model, 3, sizes["d"], rng)


def nested_loops(model, diagram, sizes, inputs, labels, points):
    """The basis function as it is defined, one tuple of distinct samples at a time."""
    vertices = range(diagram.order + 1)
    ys = sympy.symbols(f"y1:{diagram.order + 1}")
    repeated = [y for y, power in zip(ys, diagram.powers, strict=True) for _ in range(power)]
    centred = ld.wick(repeated, lambda block: model.cumulant(tuple(ys.index(y) + 1 for y in block)))
    pairs = list(itertools.combinations_with_replacement(vertices, 2))
    summand = sympy.lambdify(
        [*ys, *(sympy.Symbol(f"q_{i}_{j}") for i, j in pairs)],
        (centred * ld.harmonic(diagram, homogeneous=True)).subs(sizes),
    )
    totals = np.zeros(len(points))
    for place, point in enumerate(points):
        for chosen in itertools.permutations(range(len(inputs)), diagram.order):
            vectors = [point, *inputs[list(chosen)]]
            totals[place] += summand(*labels[list(chosen)], *(vectors[i] @ vectors[j] / sizes["d"] for i, j in pairs))
    return totals


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (ld.TwoLayer("H4"), "0-1:4"),
        (ld.TwoLayer("H4"), "0-1:2 0-2:2 1-2:2"),
        (ld.TwoLayer("H4", noise="1/2"), "0-1 0-2 1-2:3"),
        (ld.TwoLayer("H1 + H2"), "0-1 0-2:2"),
        (ld.TwoLayer("H3"), "0-1 0-2 0-3 1-2 1-3 2-3"),
        (ld.TwoLayer("H2 + H3"), "0-1 1-2 2-3 0-3"),
        (ld.TwoLayer("H2"), "0-1 1-2 2-3 3-4 0-4"),
        (ld.TwoLayer("H2"), "0-1:2 2-3:2"),
        (ld.TwoLayer("H2"), "0 1"),
        (ld.TwoLayer("H2"), "0-1:2 2 y2^0"),
        (ld.TwoLayer("H2"), "0-1:2 1-2:2 y1^0"),
        (ld.TwoLayer("H2", noise="1/10"), "0-1:2 y1^3"),
        (ld.TwoLayer("H3", noise="1/10", second_layer="gaussian"), "0-1:2 0-2 1-2:2 y1^2"),
        (ld.TwoLayer("H4", inputs="gaussian"), "0-1:2 0-2:2 1-2:2"),
        (ld.TwoLayer("H1 + H2", inputs="gaussian", noise=1), "0-1 0-2 1-2 y2^2"),
        (DEEP, "0-1 1-2 2-3 0-3"),
        (DEEP, "0-1 0-2 1-2 y1^2 y2^2"),
    ],
    ids=str,
)
def test_basis_functions_match_nested_loops_by_every_plan(model, text):
    sizes, diagram = {"d": 3, "d1" if model is DEEP else "m": 2}, ld.Diagram(text)
    inputs, labels, points = data(model, 5, sizes)
    expected = nested_loops(model, diagram, sizes, inputs, labels, points)
    estimator = Optimal(pose(model, diagrams=[diagram]), sizes).estimator(5, {diagram: 1.0})
    assert np.abs(expected).max() > 1e-3
    for plan in candidates(estimator.terms, 3, 5):
        polynomial = replace(estimator, plan=plan).fit(inputs, labels).polynomial
        assert polynomial(points) == pytest.approx(expected, rel=1e-8, abs=1e-9)


@pytest.mark.parametrize("law", ["sphere", "gaussian"])
@pytest.mark.parametrize("n", [1, 6])
def test_a_prediction_is_the_known_mean_plus_the_optimal_sum(law, n):
    model, sizes = ld.TwoLayer("H1 + H2", inputs=law, noise="1/4"), {"d": 4, "m": 3}
    inputs, labels, points = data(model, n, sizes)
    fitted = ld.LowDegreeRegressor(model, m=3).fit(inputs, labels)
    mean = model.cumulant((0,)).subs(sizes)
    expected = np.array([float(mean.subs("q_0_0", point @ point / 4)) for point in points])
    for diagram, coefficient in fitted.coefficients_.items():
        expected += coefficient * nested_loops(model, diagram, sizes, inputs, labels, points)
    assert fitted.predict(points) == pytest.approx(expected)


def test_the_fitted_model_knows_its_exact_error():
    case = next(case for case in reference("mmse") if case["activation"] == "z^3")
    inputs, labels, _ = data(ld.TwoLayer("z^3"), case["n"], {"d": case["d"], "m": case["m"]})
    assert ld.LowDegreeRegressor("z^3", m=case["m"]).fit(inputs, labels).mmse_ == pytest.approx(case["mmse"])


def test_the_spectrum_gives_the_engines_coefficients_for_a_polynomial_in_disguise():
    inputs, labels, points = data(ld.TwoLayer("z^3 + z^4"), 40, {"d": 5, "m": 5})
    by_engine = ld.LowDegreeRegressor("z^3 + z^4", order=1).fit(inputs, labels)
    by_spectrum = ld.LowDegreeRegressor(lambda z: z**3 + z**4, order=1).fit(inputs, labels)
    assert by_spectrum.mmse_ == pytest.approx(by_engine.mmse_)
    assert by_spectrum.predict(points) == pytest.approx(by_engine.predict(points))


@pytest.fixture(scope="module")
def problem():
    return data(ld.TwoLayer("H2"), 300, {"d": 5, "m": 5})


def test_it_behaves_as_a_scikit_learn_regressor(problem):
    inputs, labels, points = problem
    estimator = ld.LowDegreeRegressor(ld.TwoLayer("H2"), m=5)
    with pytest.raises(NotFittedError):
        estimator.predict(points)
    held_out = clone(estimator).fit(inputs[100:], labels[100:]).score(inputs[:100], labels[:100])
    assert cross_val_score(estimator, inputs, labels, cv=3)[0] == pytest.approx(held_out)
    fitted = clone(estimator).fit(inputs, labels)
    assert (pickle.loads(pickle.dumps(fitted)).predict(points) == fitted.predict(points)).all()


def test_columns_of_labels_single_precision_and_many_test_points_change_nothing(problem):
    inputs, labels, points = problem
    expected = ld.LowDegreeRegressor("H2").fit(inputs, labels).predict(points)
    fitted = ld.LowDegreeRegressor("H2").fit(inputs.astype(np.float32), labels[:, None])
    assert fitted.predict(np.tile(points, (700, 1))) == pytest.approx(np.tile(expected, 700), abs=1e-5)


def test_inputs_off_the_sphere_are_refused_in_fit_and_in_predict(problem):
    inputs, labels, points = problem
    with pytest.raises(ld.LowdegError, match=r"length 1, .* sqrt\(d\) = 2.236"):
        ld.LowDegreeRegressor("H2").fit(inputs / np.sqrt(5), labels)
    with pytest.raises(ld.LowdegError, match="Row 2 of X"):
        ld.LowDegreeRegressor("H2").fit(inputs, labels).predict(points * [[1], [1], [1.1]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X, y[1:]), "inconsistent"),
        (lambda X, y: (X, np.c_[y, y]), "one finite number per row"),
        (lambda X, y: (X, y * np.nan), "NaN"),
        (lambda X, y: (X[:, :1], y), "d >= 2"),
    ],
)
def test_bad_data_is_explained(problem, change, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.LowDegreeRegressor("H2").fit(*change(*problem[:2]))


def test_symbols_are_refused(problem):
    with pytest.raises(ld.LowdegError, match="Put values for a"):
        ld.LowDegreeRegressor("a H2").fit(*problem[:2])


def test_a_fit_past_the_limit_is_refused_before_it_starts():
    inputs = np.broadcast_to(np.ones(256), (200_000, 256))
    with pytest.raises(ld.TooLargeError, match=r"on one core .*force=True"):
        ld.LowDegreeRegressor("H4").fit(inputs, inputs[:, 0])
