"""A result is short by default, and the compact shapes that it shows are the shapes of its steps."""

import json
import re
from functools import cache

import pytest
import sympy
from sympy import Rational

import lowdeg as ld
from lowdeg.cli._app import main

ALPHA, GAMMA = sympy.symbols("alpha gamma")


@cache
def relu(order):
    return ld.thresholds("relu", order=order)


def shown_and_true(result):
    """Read the shapes and their constants from the table that is shown."""
    table = result._table_of(["shape"])
    values = {sympy.sympify(value.name): value.value for value in table.where}
    return [(shown.subs(values), step.shape) for (shown,), step in zip(table.rows, result.steps, strict=True)]


@pytest.mark.parametrize(
    "make",
    [
        lambda: relu(2),
        pytest.param(lambda: relu(3), marks=pytest.mark.slow),
        lambda: ld.thresholds("relu", label_degree=2),
        lambda: ld.thresholds("H1 + H2 + H3"),
        lambda: ld.thresholds("a H3 + b H4"),
        lambda: ld.thresholds("c_1 H1 + c_2 H2"),
        lambda: ld.thresholds(ld.TwoLayer("sqrt(2) H1 + H2", noise="s", estimand="H2")),
    ],
)
def test_a_compact_shape_is_exactly_the_shape(make):
    for shown, shape in shown_and_true(make()):
        for alpha, gamma in ((Rational(3, 11), 5), (17, Rational(2, 7))):
            point = {ALPHA: alpha, GAMMA: gamma}
            assert sympy.cancel(shown.subs(point) / shape.subs(point)) == 1


@pytest.mark.parametrize(
    ("model", "order", "rounding"),
    [
        ("tanh", 2, 1e-11),
        ("softplus", 2, 1e-11),
        pytest.param(ld.Network([ld.Dense("relu", bias=1)]), 2, 1e-11, marks=pytest.mark.slow),
        pytest.param(ld.Network(["relu", "relu"]), 1, 1e-5, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_a_rounded_shape_is_the_shape_to_its_last_digits(model, order, rounding):
    for shown, shape in shown_and_true(ld.thresholds(model, order=order)):
        for alpha in (Rational(1, 100), 3, 5000):
            point = {ALPHA: alpha, GAMMA: Rational(2, 7)}
            assert float(shown.subs(point)) == pytest.approx(float(shape.subs(point)), rel=rounding)


def test_activations_with_the_same_modes_share_their_formulas():
    formulas = relu(2)._shapes.formulas
    assert formulas == ld.thresholds("softplus")._shapes.formulas
    assert str(formulas[0]) == "alpha*phi_1**2/(alpha + c_1)"
    assert "phi_1^2 = 1/4, c_1 = 2*(-1 + pi)/pi" in relu(2).text(details=True)


@pytest.mark.slow
def test_relu_fits_on_one_screen():
    lines = str(relu(3)).splitlines()
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 100
    assert max(len(str(formula)) for formula in relu(3)._shapes.formulas) < 300


def test_details_come_on_request_in_every_form(capsys):
    result, detail = ld.thresholds("H4"), "R, mode 4 at 7/2"
    assert detail not in str(result) + result.latex() + result.latex(prose=True)
    assert all(detail in text for text in (result.text(details=True), result.latex(details=True)))
    assert detail in result._repr_html_().partition("<details>")[2]
    assert json.loads(result._json_text())["steps"][0]["R"] == str(result.steps[0].R)
    assert not main(["thresholds", "H4", "--details"])
    assert capsys.readouterr().out == result.text(details=True) + "\n"


@pytest.mark.parametrize(
    "make",
    [
        lambda: ld.thresholds("H4", order=3),
        lambda: ld.thresholds(ld.TwoLayer("H2", second_layer="j^(-0.7)")),
        lambda: ld.mmse("H2"),
        pytest.param(lambda: ld.thresholds("relu^2", label_degree=3, modes=[5]), marks=pytest.mark.slow),
        pytest.param(lambda: ld.thresholds(ld.Network([ld.Dense("relu", bias=1)])), marks=pytest.mark.slow),
    ],
)
def test_long_formulas_fit_on_one_screen_too(make):
    lines = str(make()).splitlines()
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 100


def test_a_formula_over_several_lines_can_be_copied():
    result = ld.mmse("H2")
    shown = str(result).partition("\nMMSE")[2].partition("\n\n")[0].strip()
    assert "\n" in shown
    assert sympy.cancel(sympy.parse_expr(shown) - result.expr) == 0


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (ld.Network(["H2", "He2"]), "the network [H2, He2]"),
        (ld.Network([ld.Chaos(1), ld.Residual("H2")]), "the network [chaos(1), residual(H2)]"),
        (ld.Network([ld.Dense("H2", bias=1)], estimand="H1"), "the network [H2 with bias 1] (estimand H1)"),
    ],
    ids=str,
)
def test_a_network_has_a_short_name_and_json_keeps_the_long_one(model, name, tmp_path):
    result = ld.mmse(model, order=1, d=4, n=8)
    assert name in str(result)
    assert "Network(" not in str(result) + result._repr_html_()
    (tmp_path / "results.json").write_text(result._json_text())
    assert ld.load(tmp_path).model.startswith("Network([")
    assert str(ld.load(tmp_path)) == str(result)


def test_python_is_told_of_keywords_and_the_command_line_of_flags():
    for text in (str(relu(2)), relu(2)._repr_html_(), relu(2).latex(prose=True)):
        assert ("modes=6" in text, bool(re.search("--[a-z]", text))) == (True, False)
    assert "--modes 6" in relu(2)._command_line_text(details=False)


def test_jupyter_shows_what_a_result_rests_on():
    page = relu(2)._repr_html_().partition("<details>")[0]
    assert all(words in page for words in ("is exact", "This assumes", "It is proved"))


def test_an_option_of_the_model_is_sent_to_the_model():
    with pytest.raises(ld.LowdegError, match=r"noise=0\.1 is an option of the model"):
        ld.thresholds("tanh", noise=0.1)


def test_latex_takes_the_columns_wanted():
    latex = relu(2).latex(columns=["beta", "mode"])
    assert r"$\beta$ & mode \\" in latex
    assert r"$\frac{7}{2}$ & $4$ \\" in latex
    assert "This assumes" in latex


def test_a_column_from_the_details_comes_with_its_constants():
    latex = relu(2).latex(columns=["mode", "shape"])
    assert latex.count(r"\begin{tabular}") == 1
    assert r"$\phi^{2}_{1} = \frac{1}{4}$" in latex


@pytest.mark.parametrize("columns", [["mode", "exponent"], [], "exponent"])
def test_an_unknown_column_is_refused_with_the_choice(columns):
    with pytest.raises(ld.LowdegError, match="Choose from mode, beta, lower, tight, height, diagram; or from"):
        relu(2).latex(columns=columns)


def test_a_bound_at_given_sizes_leads_with_the_last_row_that_says_something():
    result = ld.bound(ld.TwoLayer("H2", noise=1), label_degree=2, d=8, m=4, n=[2, 5, 10**15])
    assert "At n = 5, it is proved" in str(result)
    assert "1e+15" in str(result)
    assert "says nothing" in str(ld.bound(ld.TwoLayer("H2", noise=1), label_degree=2, d=8, m=4, n=10**15))
