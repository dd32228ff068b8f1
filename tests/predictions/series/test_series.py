"""The series engine against the full one, with which it shares neither cumulants, integrals nor its limit."""

import random
from dataclasses import replace

import numpy as np
import pytest
import sympy

import lowdeg as ld
from lowdeg.predictions.exact._problem import pose
from lowdeg.predictions.exact._staircase import Staircase
from lowdeg.predictions.series._limit import Series

alpha, gamma, d = sympy.symbols("alpha gamma d")
ONE_NEURON = {"width_exponent": 0, "gamma": 1}
WIDTHS = [gamma * d, 2 * d, 3 * sympy.sqrt(d), sympy.S.One, sympy.S(2), gamma, d**2, sympy.oo]


def table(steps):
    return [(step.mode, str(step.beta), step.height) for step in steps]


def assert_same_steps(steps, expected, names=("height", "shape", "R", "M"), tolerance=1e-25):
    assert [(s.mode, s.beta, s.diagram) for s in steps] == [(s.mode, s.beta, s.diagram) for s in expected]
    for step, other in zip(steps, expected, strict=True):
        for name in names:
            ours, theirs = getattr(step, name), getattr(other, name)
            point = {symbol: sympy.Rational(31 + len(symbol.name), 7) for symbol in (ours - theirs).free_symbols}
            assert ours == theirs or abs((ours / theirs - 1).subs(point).n(40)) < tolerance, name


def both_engines(model, width, cut=None, **space):
    problem = pose(model, **space)
    whole = Staircase(replace(problem, truncation=cut).polynomial, {"m": width})
    return Series.of(problem, {"m": width}).steps()[0], whole.steps(problem.diagrams(large_d=True), "exact")


@pytest.mark.parametrize(
    ("model", "width", "space"),
    [
        (ld.TwoLayer("a H3 + H4", noise="1/2"), gamma * d, {"degrees": [3, 4]}),
        (ld.TwoLayer("H4"), gamma, {}),
        (ld.TwoLayer("H3", estimand="H2"), gamma * d, {}),
        (ld.TwoLayer("H2"), gamma * d, {"order": 3}),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in (
                (ld.TwoLayer("H6"), gamma * d, {}),
                (ld.TwoLayer("H3"), gamma * d, {"order": 3}),
                (ld.TwoLayer("H5"), gamma * d, {"degrees": [4, 5], "label_powers": [1, 2]}),
                (ld.TwoLayer("H2 + H3"), gamma * sympy.sqrt(d), {"degrees": [2, 3], "label_powers": [0, 1]}),
            )
        ),
    ],
    ids=str,
)
def test_whole_spaces_match_the_full_engine(model, width, space):
    steps, expected = both_engines(model, width, **space)
    assert expected
    assert_same_steps(steps, expected)


def random_case(seed):
    draws = random.Random(seed)
    powers = draws.choice([[1], [0, 1], [1, 2], [0, 1, 2]])
    model = ld.TwoLayer(
        {mode: draws.choice([1, -2, "1/3"]) for mode in draws.sample([1, 2, 3], draws.choice([1, 2]))},
        noise=draws.choice([0, "1/2"]),
        second_layer=draws.choice(["ones", "ones", "gaussian", "rademacher"]),
    )
    root = draws.choice(model.activation.modes())
    pool = ld.diagrams(order=2 if 2 in powers else draws.choice([2, 3]), degrees=[1, 2, 3], label_powers=powers)
    pool = [diagram for diagram in pool if diagram.degrees[0] == root]
    return model, draws.choice(WIDTHS), [f"0-1:{root}", *draws.sample(pool, min(5, len(pool)))]


@pytest.mark.parametrize("seeds", [range(10), pytest.param(range(10, 60), marks=pytest.mark.slow)], ids=str)
def test_random_spaces_match_the_full_engine(seeds):
    for model, width, diagrams in map(random_case, seeds):
        steps, expected = both_engines(model, width, diagrams=diagrams)
        assert expected
        assert_same_steps(steps, expected, ("height", "shape"))


@pytest.mark.parametrize(
    ("activation", "width", "space"),
    [
        ("relu", gamma * d, {}),
        ("relu", gamma * d, {"diagrams": ["0-1 y1^2", "0-1:2 y1^2"]}),
        ("z^2 exp(-z^2)", sympy.S.One, {"diagrams": ["0-1:4", "0-1:4 y1^2", "0-1:2 0-2:2"]}),
    ],
    ids=str,
)
def test_any_activation_matches_the_full_engine_on_its_powers_cut_at_a_degree(activation, width, space):
    steps, expected = both_engines(activation, width, cut=4, **space)
    assert expected
    assert_same_steps(steps, expected, ("height", "shape"))


def test_a_polynomial_given_as_a_function_has_the_polynomial_s_steps():
    space = {"degrees": [1, 2, 3], "label_powers": [1, 2], **ONE_NEURON}
    opaque = ld.thresholds(lambda z: z**3 - 3 * z, **space)
    assert_same_steps(opaque.steps, ld.thresholds("He3", **space).steps, tolerance=1e-9)
    assert "within rounding of 0" in " ".join(opaque.notes)


@pytest.mark.parametrize(
    ("activation", "degrees", "expected"),
    [
        ("sign", [1, 2, 3], [(1, "1", 2 / sympy.pi), (3, "3", 1 / (3 * sympy.pi))]),
        ("z^2 exp(-z^2)", [2, 4], [(4, "3", sympy.Rational(2, 729))]),
    ],
)
def test_squared_labels_invent_no_step(activation, degrees, expected):
    """sign^2 is constant, and no power of z^2 exp(-z^2) has the mode 2. The powers of their truncations differ."""
    result = ld.thresholds(activation, degrees=degrees, label_powers=[1, 2], **ONE_NEURON)
    assert (result.method, table(result.steps)) == ("exact", expected)
    assert not any("rounding" in note for note in result.notes)


@pytest.mark.parametrize("activation", ["sign", pytest.param("step(z - 2)", marks=pytest.mark.slow)])
def test_diagrams_that_are_equal_to_all_orders_are_found(activation):
    """With two values, W(y1^3, y2) and W(y1, y2^3) differ by lower powers alone."""
    diagrams = [f"0-1:2 0-2 1-2 y1^{a} y2^{b}" for a in (1, 2, 3) for b in (1, 2, 3)]
    result = ld.thresholds(activation, diagrams=["0-1:3", *diagrams], **ONE_NEURON)
    assert (result.method, result.steps[-1].mode) == ("exact", 3)
    assert (
        sympy.simplify(sum(step.height for step in result.steps) - ld.hermite_coefficients(activation, 3)[3] ** 2) == 0
    )


@pytest.mark.parametrize("activation", ["1e100 tanh", "tanh + 1e12", "sinh"])
def test_neither_scale_nor_heavy_tails_move_a_step(activation):
    assert [step.beta for step in ld.thresholds(activation, order=3).steps] == [1, sympy.Rational(8, 3)]


@pytest.mark.parametrize("activation", ["exp(z^2/5)", "exp(z^2/5) tanh(z)"])
def test_labels_whose_products_have_no_variance_are_refused(activation):
    """E phi^4 is infinite, and so is E[y_1^2 y_2^2] at every d."""
    assert ld.thresholds(activation, order=1).method == "exact"
    space = {"diagrams": "0-1:2 0-2 1-2" if "tanh" in activation else "0-1 0-2 1-2"}
    for study, options in (
        (ld.thresholds, space),
        (ld.mmse, space),
        (ld.phases, space),
        (ld.thresholds, {"method": "counting"}),
        (ld.bound, {"label_degree": 2}),
    ):
        with pytest.raises(ld.LowdegError, match="grows too fast"):
            study(activation, **options)


def test_a_square_that_holds_a_lower_mode_does_help():
    result = ld.thresholds(np.tanh, degrees=[1, 2, 3], label_powers=[1, 2], **ONE_NEURON)
    assert [(step.mode, step.beta) for step in result.steps] == [(1, 1), (3, 2)]


@pytest.mark.parametrize(
    ("activation", "order"),
    [
        ("H3 + H4", 3),
        ("relu", 3),
        pytest.param("H5", 3, marks=pytest.mark.slow),
        pytest.param("H4", 4, marks=pytest.mark.slow),
        pytest.param("H3", 5, marks=pytest.mark.slow),
    ],
)
def test_high_orders_agree_with_power_counting(activation, order):
    exact, counted = (ld.thresholds(activation, order=order, method=way) for way in ("exact", "counting"))
    assert exact.method == "exact"
    assert [(step.mode, step.beta) for step in exact.steps] == [(step.mode, step.beta) for step in counted.steps]
    assert exact.variance - sum(step.height for step in exact.steps) == (exact.left_out or 0)


@pytest.mark.slow
def test_a_space_that_never_learns_its_mode_says_how_far_it_was_followed():
    result = ld.thresholds("sign", diagrams="0-1:3 y1^2", width_exponent=0, gamma=2)
    assert (result.method, result.steps) == ("exact", ())
    assert "sought only below beta" in " ".join(result.notes)


def test_where_the_series_do_not_end_a_polynomial_goes_to_the_full_engine(monkeypatch):
    expected = ld.thresholds("H4").steps
    monkeypatch.setattr("lowdeg.predictions.series._basis._SPARE_DEPTH", -99)
    assert ld.thresholds("H4").steps == expected


def test_two_squared_labels_learn_h12_before_two_plain_ones():
    (plain,) = ld.thresholds("H12", order=2).steps
    (squared,) = ld.thresholds("H12", diagrams="0-1:6 0-2:6 1-2:2 y1^2 y2^2").steps
    assert [(str(step.beta), step.height) for step in (plain, squared)] == [("19/2", 1), ("17/2", 1)]


def test_three_squared_labels_pass_the_talk_s_bound():
    """The constant is from an independent program, which prunes the cumulants by Hoelder's inequality."""
    (step,) = ld.thresholds("H12", diagrams="0-1:4 0-2:4 0-3:4 1-2 1-3 2-3 y1^2 y2^2 y3^2").steps
    constant = 244391199407308800000000000000
    assert (step.beta, step.height) == (sympy.Rational(20, 3), 1)
    assert sympy.cancel(step.shape - constant * alpha**3 / (constant * alpha**3 + gamma**5)) == 0


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        ("z^2 exp(-z^2)", {}, [(4, "3", sympy.Rational(2, 729))]),
        pytest.param(
            ld.TwoLayer("z^2 exp(-z^2)", noise="s"),
            {"gamma": 1},
            [(4, "3", sympy.Rational(2, 729))],
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "exp(-z^2)",
            {"degrees": [2, 4]},
            [
                (2, "3/2", sympy.Rational(2, 27)),
                (4, "2", 2 / (27 * (gamma + 2))),
                (4, "3", 2 * (gamma - 1) / (81 * (gamma + 2))),
            ],
            marks=pytest.mark.slow,
        ),
    ],
    ids=str,
)
def test_symbols_beside_many_square_roots_are_rounded_before_they_fill_the_memory(model, options, expected):
    steps = ld.thresholds(model, width_exponent=0, label_powers=[1, 2], **options).steps
    assert [(step.mode, str(step.beta)) for step in steps] == [row[:2] for row in expected]
    assert all(sympy.cancel(step.height - row[2]) == 0 for step, row in zip(steps, expected, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("activation", "method"),
    [
        ("sign", "exact"),
        ("sign(z) + 1e-13 tanh(z)", "numerical"),
        ("H3 + 1e-14 tanh(z)", "numerical"),
        (np.sign, "numerical"),
    ],
    ids=str,
)
def test_a_step_that_rests_on_rounding_is_not_exact(activation, method):
    steps = ld.thresholds(activation, diagrams=["0-1:3", "0-1:2 0-2 1-2 y1^2"], **ONE_NEURON).steps
    assert {step.method for step in steps} == {method}
