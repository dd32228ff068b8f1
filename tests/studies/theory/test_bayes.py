import json
import math

import numpy as np
import pytest
import sympy as sp
from references import reference

import lowdeg as ld
from lowdeg.cli._app import main
from lowdeg.predictions.bayes._curves import quadratic_error
from lowdeg.predictions.bayes._denoising import _both_errors, denoised, denoising_error

CURVES = reference("curves")


def errors(model, **options):
    return [row.mmse for row in ld.bayes(model, order=1, **options).rows]


def within_four_errors(samples, expected):
    return abs(np.mean(samples) - expected) < 4 * np.std(samples, ddof=1) / math.sqrt(len(samples))


@pytest.mark.parametrize("gamma", ["1/2", "1"])
def test_noiseless_h2_matches_the_reference(gamma):
    case = CURVES["bayes_H2"]
    assert errors("H2", gamma=gamma, alpha=case["alpha"]) == pytest.approx(case[f"gamma={gamma}"], abs=5e-7)


def test_the_universal_branch_of_relu_matches_the_reference():
    case = CURVES["universal_branch_relu"]
    result = ld.bayes(ld.TwoLayer("relu", noise=0.1), beta=2, gamma=0.5, alpha=case["alpha"])
    for row, expected in zip(result.rows, case["mmse_less_noise"], strict=True):
        assert round(row.mmse - 0.1, len(str(expected)) - 2) == expected
    assert result.method == "universal"
    assert [(row.branch, row.universal) for row in result.rows] == [("universal", row.mmse) for row in result.rows]
    assert ld.bayes("z^2 + z", alpha=0.1).method == "quadratic"


@pytest.mark.parametrize("case", reference("beyond")["specialisation"], ids=lambda case: case["activation"])
def test_above_the_switch_the_error_is_that_of_specialisation(case):
    network, expected = ld.TwoLayer(case["activation"], noise=case["noise"]), case["mmse_by_alpha"]
    result = ld.bayes(network, gamma=case["gamma"], alpha=[case["switch"] - 0.01, *expected], order=1)
    below, *above = result.rows
    assert result.switch == pytest.approx(case["switch"], abs=1e-3)
    assert (below.branch, {row.branch for row in above}) == ("universal", {"specialisation"})
    assert [row.mmse for row in above] == pytest.approx(list(expected.values()), abs=1e-7)
    for alpha, error in case.get("universal_by_alpha", {}).items():
        assert {row.alpha: row.universal for row in above}[float(alpha)] == pytest.approx(error, abs=1e-7)


def test_no_switch_is_claimed_where_none_is_known():
    signs = ld.bayes(ld.TwoLayer("H3", first_layer="rademacher"), alpha=3)
    assert "Gaussian first layer only" in " ".join(str(signs).split())
    assert signs.standing == "approximate"
    assert "if its first layer were Gaussian" in " ".join(str(signs).split())
    for result in (signs, ld.bayes("H3", alpha=3, beta=1), ld.bayes("H3", alpha=3, gamma="inf")):
        assert (result.switch, result.rows[0].mmse, result.rows[0].branch) == (None, 1, "universal")


def test_the_default_figure_reaches_the_jump():
    alphas, drawn = ld.bayes("H4", gamma=2).plot().lines[0].get_data()
    assert (alphas[drawn == 1].max(), alphas[drawn == 0].min()) == pytest.approx((2, 2))


@pytest.mark.parametrize("gamma", [0.5, 1, 3, 1000])
def test_small_alpha_follows_the_series(gamma):
    series = sp.sympify(CURVES["bayes_H2"]["series"], locals={"gamma": sp.Symbol("gamma")})
    for alpha in (0, 1e-12, 1e-6, 2e-3):
        expected = float(series.subs({"alpha": alpha, "gamma": gamma}))
        assert quadratic_error(alpha, 1, 0, gamma) == pytest.approx(expected, abs=5000 * alpha**5 + 1e-13)


@pytest.mark.parametrize(("gamma", "critical"), [(0.01, 0.00995), (0.5, 0.375), (1, 0.5), (4, 0.5)])
def test_the_error_reaches_zero_where_the_parameters_are_counted(gamma, critical):
    near, nearer = (quadratic_error((1 - gap) * critical, 1, 0, gamma) for gap in (1e-3, 1e-4))
    assert 0 < nearer < near / 9
    # A little noise takes the solver past the shortcut for perfect recovery.
    assert quadratic_error(1.02 * critical, 1, 1e-10, gamma) < 1e-7


@pytest.mark.parametrize("gamma", [1e-3, 0.5, 0.999, 1, 1.001, 5, 1e6])
def test_two_formulas_for_the_denoising_error_agree(gamma):
    for t in (1e-9, 1e-4, 0.1, 1, 10, 1e3):
        by_density, by_estimate = _both_errors(t, gamma)
        assert by_density == pytest.approx(by_estimate, abs=1e-10)


@pytest.mark.parametrize(("gamma", "t"), [(0.5, 0.05), (2, 0.5)])
def test_denoising_a_random_matrix_gives_that_error(gamma, t):
    rng, d, found = np.random.default_rng(0), 400, []
    for _ in range(8):
        weights, noise = rng.standard_normal((d, int(gamma * d))), rng.standard_normal((d, d))
        signal = (weights @ weights.T / d - gamma * np.eye(d)) / math.sqrt(gamma)
        values, vectors = np.linalg.eigh(signal + math.sqrt(t / (2 * d)) * (noise + noise.T))
        found.append(np.sum(((vectors * denoised(values, t, gamma)) @ vectors.T - signal) ** 2) / d)
    assert within_four_errors(found, denoising_error(t, gamma))


def test_the_linear_curve_is_that_of_bayesian_regression():
    rng, d, noise, found = np.random.default_rng(0), 300, 0.25, []
    for _ in range(10):
        X = rng.standard_normal((450, d))
        found.append(noise + np.trace(np.linalg.inv(d / 4 * np.eye(d) + X.T @ X / noise)))
    # The posterior variance averages so well that the 1/d correction is what limits the agreement.
    assert errors("2 H1 + H3/2", beta=1, alpha=1.5) == pytest.approx([np.mean(found)], rel=2 / d)
    assert errors("H1", beta=1, alpha=[0.25, 2]) == [0.75, 0]
    assert errors(ld.TwoLayer("H2", noise=1), beta=1, alpha=5) == [2]


def test_at_infinite_width_the_quadratic_curve_is_linear_regression_on_d_squared_over_two_features():
    linear = errors(ld.TwoLayer("H1", noise=0.1), beta=1, alpha=[0.4, 3])
    for gamma, tolerance in (("inf", 1e-12), (1e7, 1e-6)):
        assert errors(ld.TwoLayer("H2", noise=0.1), gamma=gamma, alpha=[0.2, 1.5]) == pytest.approx(
            linear, abs=tolerance
        )


@pytest.mark.slow
@pytest.mark.parametrize(("activation", "beta"), [("H2", 2), ("gelu", 2), ("tanh", 1), ("tanh", 2), ("H4", 2)])
def test_each_order_lies_between_the_last_and_the_curve(activation, beta):
    result = ld.bayes(ld.TwoLayer(activation, noise="1/20"), beta=beta, gamma=2, alpha=[0.1, 1, 5])
    for row in result.rows:
        assert np.diff([row.mmse, *reversed(row.low_degree), result.variance]).min() > -1e-12


def test_the_orders_are_the_engines_steps():
    (row,) = ld.bayes("H2", alpha=0.5).rows
    assert row.low_degree == pytest.approx((1 / 2, 4 / 9))


@pytest.mark.parametrize(
    ("network", "gamma", "alpha", "d"),
    [
        (ld.TwoLayer("H2", noise=0.25), 1, 0.6, 40),
        pytest.param(ld.TwoLayer("H2"), 0.5, 0.25, 120, marks=pytest.mark.slow),
        pytest.param(ld.TwoLayer("H2", noise=0.25), 0.5, 0.3, 100, marks=pytest.mark.slow),
        pytest.param(ld.TwoLayer("relu", noise=0.1), 0.5, 1, 80, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_gamp_rie_lands_on_its_curve(network, gamma, alpha, d):
    (row,) = ld.bayes(network, gamma=gamma, alpha=alpha, d=d, trials=8, seed=0).rows
    assert row.n == round(alpha * d * d)
    assert abs(row.mse - row.mmse) < 4 * row.stderr
    assert row.mse + 4 * row.stderr < row.low_degree[-1]


def test_gamp_rie_recovers_the_network_past_the_threshold_and_is_seeded():
    first, second = (ld.bayes("z - 3 H2", alpha=alphas, d=16, trials=2).rows[-1] for alphas in ([1.5], [0.1, 1.5]))
    assert first.mse < 1e-3
    assert first == second


def test_a_network_of_one_layer_is_the_two_layer_network():
    rows = [ld.bayes(model, alpha=0.5, order=1, d=4, trials=2).rows for model in (ld.Network(["H2"]), "H2")]
    assert rows[0] == rows[1]


@pytest.mark.parametrize(
    ("width", "gamma", "ratio"), [("d/4", None, "1/4"), ("2*d + 5", None, 2), ("gamma*d/2", "1/2", "1/4")]
)
def test_a_network_s_own_width_sets_the_curve(width, gamma, ratio):
    result = ld.bayes(ld.Network([ld.Dense("H2", width=width)]), gamma=gamma, alpha=0.2, order=1)
    assert result.rows == ld.bayes("H2", gamma=ratio, alpha=0.2, order=1).rows
    assert (result.gamma, result.standing) == (sp.Rational(ratio), "replicas")
    assert ratio != "1/4" or result.rows[0].mmse == pytest.approx(0.127008, abs=5e-7)


@pytest.mark.parametrize(("layers", "switch"), [(1, 1.6022), (2, 4.9766), (3, 9.3058)])
@pytest.mark.parametrize(
    "activation",
    [
        "(tanh(2z) - 0.729478 z) / 0.321129",
        pytest.param("(tanh(2z) - 0.7294775314861147 z) / 0.3211288920571685", marks=pytest.mark.slow),
    ],
)
def test_the_switches_are_the_published_ones(activation, layers, switch):
    """Barbier et al. (arXiv:2510.24616) store these for an activation that has no mode below 3."""
    result = ld.bayes(ld.Network([activation] * layers, noise=0.1), alpha=[switch - 0.01, switch + 0.01], order=1)
    assert (round(result.switch, 4), result.layers) == (switch, layers)
    assert [row.branch for row in result.rows] == ["universal", "specialisation"]
    assert result.rows[0].mmse == pytest.approx(1.1, rel=1e-6)


def test_a_deep_result_is_shown_stored_and_drawn(tmp_path, capsys):
    assert not main(["bayes", "--layer", "H3", "--layer", "H3", "--noise", "0.1", "--out", str(tmp_path)])
    assert "Above alpha = 4.233 the neurons specialise" in " ".join(capsys.readouterr().out.split())
    result = ld.load(tmp_path)
    assert (result.layers, result.assumptions["m2"]) == (2, "m2 = d")
    assert {row.branch for row in result.rows} == {"universal", "specialisation"}


@pytest.mark.parametrize(("mode", "noise"), [(3, 0.1), (4, 0.5), (6, 0.02)])
def test_the_switch_of_one_mode_is_where_its_potential_first_ties(mode, noise):
    """The potentials tie at alpha = -(q + log(1 - q)) / log((noise + 1) / (noise + 1 - q^k)), least over q."""
    q = np.linspace(0.3, 1, 200_000, endpoint=False)
    expected = np.min((q + np.log1p(-q)) / np.log1p(-(q**mode) / (1 + noise)))
    assert ld.bayes(ld.TwoLayer(f"H{mode}", noise=noise), alpha=1).switch == pytest.approx(expected, rel=1e-6)


def test_the_command_prints_json_and_draws_the_curves(tmp_path, capsys):
    assert not main(
        ["bayes", "H2", "--beta", "2", "--gamma", "1/2", "--alpha", "0.1", "--json", "--out", str(tmp_path)]
    )
    (row,) = json.loads(capsys.readouterr().out)["rows"]
    assert (row["alpha"], round(row["mmse"], 6)) == (0.1, 0.723677)
    assert (tmp_path / "figures" / "bayes.svg").stat().st_size > 0


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("H2", {"beta": 3}, "beta = 1 and 2"),
        ("H2", {"alpha": -1}, "alpha=-1"),
        ("H2", {"gamma": 0}, "gamma=0"),
        ("a H2", {}, "Put numbers for a"),
        (ld.TwoLayer("H2", noise="v"), {}, "noise=v"),
        (ld.TwoLayer("H2", second_layer="gaussian"), {}, "second layer of ones"),
        (ld.Compositional(k=2, epsilon="1/2"), {}, "needs one hidden layer"),
        (ld.TwoLayer("H2", estimand="H3"), {}, "needs a label as its target"),
        (ld.Network([ld.Dense("H2", width="d^2")]), {}, "needs a width proportional to d"),
        (ld.Network([ld.Dense("H2", width="sqrt(d)")]), {}, "needs a width proportional to d"),
        (ld.Network([ld.Dense("H2", width=8)]), {}, "needs a width proportional to d"),
        (ld.Network([ld.Dense("H2", width="d/4")]), {"gamma": 2}, "no place in this model"),
        (ld.Network(["relu", "relu"]), {}, "without the modes 0 to 2.* has 0.39894228 H0"),
        (ld.Network(["H3 + H1/100"] * 2), {}, "has 0.01 H1"),
        (ld.Network(["He3", "He3"]), {}, "variance 6. Divide it by 2.44948974"),
        (ld.Network(["H3", "H4"]), {}, "the same activation"),
        (ld.Network(["H3", ld.Dense("H3", width="2d")]), {}, "the width d in every layer"),
        (ld.Network([ld.Dense("H3", width="gamma d")] * 2), {"gamma": 2}, "the width d in every layer"),
        (ld.Network(["H3", ld.Dense("H3", bias=1)]), {}, "needs no bias"),
        (ld.Network(["H3", "H3"], link="sign"), {}, "needs no link"),
        (ld.Network(["H3", "H3"], readout="gaussian"), {}, "needs a readout of ones"),
        (ld.Network([ld.Chaos(2), "H3"]), {}, "needs dense layers"),
        (ld.Network(["H3", "H3"], noise="v"), {}, "noise=v"),
        (ld.Network(["H3"] * 700), {}, "floats can hold"),
        (ld.Network(["H3", "H3"]), {"d": 20}, "a part in H2"),
        ("H3", {"d": 20}, "a part in H2"),
        ("H2", {"d": 20, "beta": 1}, "needs beta = 2"),
        ("H2", {"d": 20, "alpha": 0}, "no sample"),
        ("H2", {"d": 5000}, "--force"),
        ("H2", {"order": 12}, "--force"),
    ],
)
def test_bad_requests_are_refused(model, options, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.bayes(model, **options)
