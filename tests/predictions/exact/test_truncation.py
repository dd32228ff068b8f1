"""An activation that is not a polynomial, at finite size."""

import itertools
import math

import numpy as np
import pytest
import sympy

import lowdeg as ld
from lowdeg.models.activations._activation import Activation
from lowdeg.predictions.exact._problem import pose
from lowdeg.predictions.exact._truncation import SettledCurve
from lowdeg.studies._revision import limit_revision, truncation_revision

SQUARED = ["0-1", "0-1:3", "0-1:2 0-2 y1^2"]
slow = pytest.mark.slow


def as_function(formula):
    phi = Activation(formula)
    return lambda z: phi(z)


def assert_agree(found, exact, slack=0.0):
    """The uncertainty covers the difference, and is too small to do so by accident."""
    for row, true in zip(found.rows, exact.rows, strict=True):
        assert abs(row.mmse - true.mmse) <= row.uncertainty + slack < 1e-5 * float(exact.variance)


@pytest.mark.parametrize(
    "activation", ["H4 + 1e-6 cos(z)", "H4 + 1e-7 abs(z)", as_function("H4")], ids=["cos", "abs", "f"]
)
def test_a_function_near_a_polynomial_has_its_error(activation):
    row = ld.mmse(activation, d=16, n=1024).rows[0]
    assert row.mmse == pytest.approx(0.621181, abs=1e-6)
    assert row.uncertainty < 1e-8


@pytest.mark.parametrize(
    ("order", "inputs"),
    [
        pytest.param(order, inputs, marks=[slow] * (order == 3))
        for order, inputs in itertools.product((1, 2, 3), ("sphere", "gaussian"))
    ],
)
def test_a_random_polynomial_agrees_with_itself_as_a_function_or_with_a_tiny_term(order, inputs):
    rng = np.random.default_rng([order, inputs == "sphere"])
    degrees = list(range(1, 6 - order))
    formula = " + ".join(f"({rng.integers(1, 9) * rng.choice([-1, 1])}/4) H{k}" for k in degrees)
    options = {"inputs": inputs, "noise": int(rng.integers(2)), "second_layer": str(rng.choice(["ones", "gaussian"]))}
    request = {"order": order, "degrees": degrees, "d": int(rng.integers(4, 12)), "m": int(rng.integers(1, 9))}
    exact, function, nearby = (
        ld.mmse(ld.TwoLayer(activation, **options), **request, n=[5, 300, 10**5])
        for activation in (formula, as_function(formula), f"{formula} + 1e-14 cos(z)")
    )
    assert_agree(function, exact)
    assert_agree(nearby, exact)


@pytest.mark.parametrize(
    ("formula", "options", "request_"),
    [
        ("H1 + H2", {}, {"label_powers": [0, 1, 2], "degrees": [0, 1, 2], "order": 1, "d": 2, "m": 3}),
        ("H1 + H3", {"inputs": "gaussian"}, {"diagrams": SQUARED, "d": 5, "m": 2}),
        ("H3", {"estimand": "H2", "inputs": "gaussian", "noise": 1}, {"degrees": [1, 2, 3], "d": 6}),
        ("H2", {"inputs": lambda k: sympy.Rational(2**k, k + 1)}, {"degrees": [0, 2], "d": 6}),
        ("H2", {"inputs": lambda k: sympy.Rational(1 + 3**k, 2 ** (k + 1))}, {"degrees": [2], "d": 6}),
        ("H4", {}, {"degrees": [2, 4], "d": 10**4}),
        ("1e-40 H2", {}, {"degrees": [2], "d": 7}),
    ],
    ids=["label powers", "squared", "estimand", "uniform law", "two lengths", "large d", "tiny"],
)
def test_a_function_agrees_with_its_polynomial_under_every_option(formula, options, request_):
    exact, found = (
        ld.mmse(ld.TwoLayer(activation, **options), **request_, n=[40, 10**14])
        for activation in (formula, as_function(formula))
    )
    assert_agree(found, exact)


@pytest.mark.parametrize("formula", ["H2 + H7", pytest.param("H2 + H10/3", marks=slow)])
def test_a_mode_far_beyond_the_space_is_not_missed(formula):
    request = {"degrees": [2], "d": 5, "m": 2, "n": [10, 1000]}
    found, exact = ld.mmse(as_function(formula), **request), ld.mmse(formula, **request)
    for row, true in zip(found.rows, exact.rows, strict=True):
        assert abs(row.mmse - true.mmse) <= row.uncertainty < 1e-3


@pytest.mark.parametrize(
    ("activation", "d", "variance"),
    [
        ("cos(2z)", 10, (1 + 2.6**-5) / 2 - 1.8**-5),
        ("sin(z)", 4, (1 - 2.0**-2) / 2),
        ("relu", 3, 1 / 2 - 1 / (2 * math.pi)),
    ],
)
def test_the_variance_with_gaussian_inputs_is_that_of_the_closed_form(activation, d, variance):
    """With E exp(-t q) = (1 + 2t/d)^(-d/2). That of relu is proportional to q."""
    result = ld.mmse(ld.TwoLayer(activation, inputs="gaussian"), order=1, d=d, n=0)
    assert abs(float(result.variance) - variance) <= result.rows[0].uncertainty < 1e-6


def test_infinite_moments_off_the_sphere_are_refused():
    with pytest.raises(ld.LowdegError, match="do not settle"):
        ld.mmse(ld.TwoLayer("exp(z^2/10)", inputs="gaussian"), order=1, d=4, n=10)


def test_a_square_that_is_constant_gains_nothing():
    """With one neuron y^2 = 1. The square of the truncated sign has the mode 2, and would seem to learn."""
    assert float(ld.mmse("sign", diagrams="0-1:2 y1^2", d=6, m=1, n=10**4)) == 1


@pytest.mark.parametrize(
    ("activation", "estimand", "degrees"), [("sign", "H2", [1, 2, 3]), ("2 sign(z)", "H4", [4]), ("sign", "abs", [2])]
)
def test_no_cut_invents_a_step_off_the_sphere(activation, estimand, degrees):
    """The label is odd, and its square is constant. So neither tells of an even estimand."""
    model = ld.TwoLayer(activation, inputs="gaussian", estimand=estimand)
    assert not ld.thresholds(model, order=1, label_powers=[1, 2], degrees=degrees, width_exponent=0, gamma=1).steps


def test_a_cube_that_equals_the_label_adds_no_step():
    model, request = ld.TwoLayer("sign", inputs="gaussian"), {"order": 1, "width_exponent": 0, "gamma": 1}
    plain, cubed = (ld.thresholds(model, label_powers=powers, degrees=[1, 3], **request) for powers in ([1], [1, 3]))
    assert [(step.beta, step.height) for step in cubed.steps] == [(step.beta, step.height) for step in plain.steps]


@pytest.mark.parametrize("activation", ["sign", "relu", pytest.param("z > 1", marks=slow)])
def test_one_sample_agrees_with_the_spectrum_of_the_kernel(activation):
    """The diagram without a label gains nothing, but it keeps the kernel's spectrum from solving the space."""
    plain = ["0-1", "0-1:2", "0-1:3"]
    cut, whole = (ld.mmse(activation, diagrams=space, d=5, n=60) for space in ([*plain, "0-1 y1^0"], plain))
    assert (cut.standing, whole.standing) == ("truncated", "numerical")
    doubt = cut.rows[0].uncertainty
    assert doubt < (1e-3 if ">" in activation else 1e-11)
    assert (float(cut), float(cut.floor)) == pytest.approx((float(whole), float(whole.floor)), abs=doubt)
    for diagram, weight in whole.coefficients.items():
        assert float(cut.coefficients[diagram]) == pytest.approx(float(weight), abs=10 * doubt)


@pytest.mark.parametrize(
    ("model", "space", "sizes"),
    [
        (ld.TwoLayer("abs"), {"degrees": [2]}, {"d": 3, "m": 1}),
        (ld.TwoLayer("sign", estimand="H2"), {"diagrams": ["0-1 0-2", "0-1 0-2 1-2:2"]}, {"d": 4, "m": 3}),
        pytest.param(ld.TwoLayer("sign"), {"diagrams": SQUARED}, {"d": 4, "m": 2}, marks=slow),
    ],
    ids=str,
)
def test_the_uncertainty_covers_what_a_higher_cut_changes(model, space, sizes):
    problem = pose(model, **space)
    sized, diagrams = problem.sized_layer(sizes), problem.diagrams()
    low, high = (SettledCurve(sized, diagrams, cut, force=False) for cut in (sized.cuts[0], sized.cuts[-1]))
    ratios = [abs(float(low.error(n) - high.error(n))) / low.uncertainty(n) for n in (10, 100, 1000)]
    assert 1e-3 < max(ratios) < 1


@slow
@pytest.mark.parametrize(
    ("activation", "inputs"), list(itertools.product(["relu", "tanh", "sign"], ["sphere", "gaussian"]))
)
def test_the_error_matches_its_simulation(activation, inputs):
    model, request = ld.TwoLayer(activation, inputs=inputs), {"degrees": [1, 2, 3], "d": 6, "m": 3, "n": 60}
    (row,), (run,) = ld.mmse(model, **request).rows, ld.simulate(model, **request, trials=150, kernel_limit=0).rows
    assert run.predicted == pytest.approx(row.mmse)
    assert run.stderr < 0.05 * row.mmse
    assert abs(run.mse - row.mmse) < 4 * run.stderr + row.uncertainty


@slow
def test_the_estimator_knows_the_mean_of_an_oscillating_activation():
    model = ld.TwoLayer("cos(2z)", inputs="gaussian")
    (run,) = ld.simulate(model, order=1, d=10, n=200, trials=200, kernel_limit=0).rows
    assert run.predicted == pytest.approx(0.37362, abs=1e-5)
    assert abs(run.mse - run.predicted) < 4 * run.stderr < 0.02


@slow
@pytest.mark.parametrize(("activation", "m"), [("sign", 1), ("sign", 3), ("tanh", 1)])
def test_squared_labels_match_their_simulation(activation, m):
    request = {"diagrams": [*SQUARED, "0-1:2 0-2 1-2 y2^2"], "d": 7, "m": m, "n": [40, 300]}
    predicted, simulated = ld.mmse(activation, **request), ld.simulate(activation, **request, trials=200, seed=0)
    for row, run in zip(predicted.rows, simulated.rows, strict=True):
        assert run.predicted == pytest.approx(row.mmse)
        assert run.stderr < 0.02
        assert abs(run.mse - row.mmse) < 4 * run.stderr + row.uncertainty


def assert_never_rises(model, orders, **sizes):
    results = [ld.mmse(model, order=order, **sizes) for order in orders]
    for lower, higher in itertools.pairwise(results):
        for before, after in zip(lower.rows, higher.rows, strict=True):
            assert after.mmse <= before.mmse + before.uncertainty + after.uncertainty + 1e-15
    return results


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["sin(3z)", "sin(3z) + cos(2z)", "cos(3z)"])
def test_order_two_holds_every_degree_of_order_one(activation):
    first, second = assert_never_rises(activation, (1, 2), d=6, n=[3000])
    assert set(first.diagrams) <= set(second.diagrams)
    assert float(second.floor) <= float(first.floor) + 1e-12
    assert second.M.shape == (second.space_size, second.space_size)
    gain = sum(signal * weight for signal, weight in zip(second.R, second.coefficients.values(), strict=True))
    assert float(second.variance - gain) == pytest.approx(float(second))


@slow
@pytest.mark.parametrize("seed", range(4))
def test_by_default_the_error_never_rises_with_the_order(seed):
    rng = np.random.default_rng(seed)
    shape, orders = [("sin({}z)", 3), ("abs(z - 1/{})", 2), ("H1 + H2/{}", 3), ("erf({}z)", 2)][seed]
    model = ld.TwoLayer(shape.format(rng.integers(1, 4)), inputs=("sphere", "gaussian")[seed // 2], noise=seed % 2)
    sizes = {"d": int(rng.integers(4, 12)), "m": int(rng.integers(1, 12)), "n": [2, 50, 5000]}
    assert_never_rises(model, range(1, orders + 1), **sizes)


def test_only_cells_whose_numbers_changed_have_a_new_revision():
    cells = [
        {"activation": "H4"},
        {"activation": "relu", "order": 1},
        {"activation": "relu", "order": 2},
        {"activation": "relu", "order": 1, "inputs": "gaussian"},
        {"layer": ["relu", "relu"]},
        {"activation": "("},
        {},
    ]
    assert list(map(truncation_revision, cells)) == [1, 2, 3, 3, 4, 1, 1]
    assert list(map(limit_revision, cells)) == [1, 1, 1, 2, 2, 1, 1]


@pytest.mark.parametrize("activation", ["relu", "sign", "tanh"])
def test_coefficients_written_in_few_constants_give_the_same_cumulant(activation, monkeypatch):
    layer = pose(ld.TwoLayer(activation, inputs="gaussian")).model.hidden_layer.cut_at(2)
    assert not any(name.startswith("a") for name in layer.cumulants().covering([(3, 1)]).values)
    written = layer.cumulants().expression((0, 0, 0, 1))
    monkeypatch.setattr("lowdeg.models.networks._two_layer_cumulants._in_few_constants", lambda values: ({}, values))
    assert (written - layer.cumulants().expression((0, 0, 0, 1))).expand() == 0


def test_rounding_leaves_no_negative_floor():
    assert 0 <= ld.mmse("tanh", d=30, n=100).floor < 1e-12
