import json

import numpy as np
import pytest
import sympy
from threadpoolctl import threadpool_limits

import lowdeg as ld
from lowdeg.cli._app import main
from lowdeg.models._adapter import adapt
from lowdeg.studies.learning._rows import controlled_mean


class Product:
    """A user's own model: y = (u.x)(v.x) / d for independent Gaussian u and v."""

    degrees = (2,)

    @property
    def scaling(self):
        return {}

    def cumulant(self, points):
        def overlap(pair):
            return sympy.Symbol(f"q_{min(pair)}_{max(pair)}") if len(pair) == 2 else 0

        def moment(block):
            names = sympy.symbols([f"g{point}" for point in points])
            gaussian = ld.moment_from_cumulants(block, lambda part: overlap([points[names.index(g)] for g in part]))
            return sympy.expand(gaussian**2)

        return ld.cumulant_from_moments([f"g{point}" for point in points], moment)

    def sampler(self, rng, *, d):
        u, v = rng.standard_normal((2, d))
        return lambda inputs: (inputs @ u) * (inputs @ v) / d


TWO_LENGTHS = ld.RadialLaw(
    lambda k: (sympy.Rational(1, 2) ** k + sympy.Rational(3, 2) ** k) / 2,
    sample=lambda rng, n, d: rng.choice([0.5, 1.5], n),
)
DEEP = ld.Compositional(1, "1/2", inputs="sphere", first_layer="iid")
SMALL = {"d": 6, "m": 3, "n": 40}
CASES = {
    "H2": ("H2", {"d": 8, "m": 8, "n": 64}),
    "H4": ("H4", {"d": 6, "n": 100}),
    "mixed modes and noise": (ld.TwoLayer("H1 + H2 + H3", noise="1/2"), SMALL),
    "order 3": ("H3", {"d": 5, "m": 2, "n": 40, "order": 3, "degrees": [3]}),
    "degree 0": ("H2", SMALL | {"degrees": [0, 2]}),
    "gaussian inputs": (ld.TwoLayer("H1 + H2", inputs="gaussian"), SMALL),
    "another radial law": (ld.TwoLayer("H3", inputs=TWO_LENGTHS), SMALL),
    "gaussian second layer": (ld.TwoLayer("H2", second_layer="gaussian"), SMALL | {"order": 3}),
    "signs in the second layer": (ld.TwoLayer("H1 + H2", second_layer="rademacher"), SMALL),
    "squared labels": ("H3", {"d": 5, "m": 1, "n": 200, "diagrams": ["0-1:2 0-2 1-2:2 y1^2", "0-1 0-2:2 1-2:2 y1^2"]}),
    "absent labels": ("H2", SMALL | {"label_powers": [0, 1], "degrees": [2, 4]}),
    "compositional at order 3": (DEEP, {"d": 6, "n": 60, "order": 3}),
    "a user's model": (Product(), {"d": 5, "n": 30}),
    "relu at order 1": ("relu", SMALL | {"order": 1}),
}
QUICK = ("H2", "H4", "gaussian inputs", "squared labels", "a user's model", "relu at order 1")


@pytest.mark.parametrize(
    ("name", "trials", "precision"),
    [
        *((name, 150, 0.05) for name in QUICK),
        *(pytest.param(name, 1500, 0.015, marks=pytest.mark.slow) for name in CASES),
    ],
)
def test_simulation_matches_the_exact_prediction(name, trials, precision):
    model, options = CASES[name]
    result = ld.simulate(model, **options, trials=trials, seed=0, kernel_limit=0)
    (row,) = result.rows
    exact = ld.mmse(model, **options, **({"degrees": [1, 2, 4]} if model == "relu" else {}))
    assert (result.method, result._consistent) == ("exact", True)
    assert row.predicted == pytest.approx(float(exact))
    assert row.stderr < precision * float(exact.variance)
    assert float(exact.variance) - row.predicted > 8 * row.stderr, "learning nothing would pass too"
    assert abs(row.mse - row.predicted) < 4 * row.stderr


@pytest.mark.slow
def test_the_kernel_has_the_error_of_the_best_linear_rule():
    """Averaged over teachers, that is the posterior variance of a Gaussian process with the same covariance."""
    row = ld.simulate(ld.TwoLayer("H1 + H3", noise="1/4"), order=1, d=5, n=30, trials=300).rows[0]
    points = np.random.default_rng(0).standard_normal((4000, 31, 5))
    points /= np.linalg.norm(points, axis=2, keepdims=True)
    overlaps = points @ points.transpose(0, 2, 1)
    variances = 1 / np.linalg.inv(overlaps + overlaps**3 + np.eye(31) / 4)[:, 0, 0]
    assert row.kernel_stderr < 0.02
    assert abs(row.kernel_mse - variances.mean()) < 4 * np.hypot(row.kernel_stderr, variances.std() / 4000**0.5)


@pytest.mark.parametrize("inputs", ["sphere", "gaussian"])
def test_the_kernel_is_exact_once_it_has_more_samples_than_features(inputs):
    result = ld.simulate(ld.TwoLayer("H2", inputs=inputs), d=4, n=[40, 41], trials=3, kernel_limit=40)
    assert result.rows[0].kernel_mse < 1e-8
    assert result.rows[1].kernel_mse is None


@pytest.mark.slow
def test_importance_weights_restore_the_gaussian_law():
    rng, model, axis = np.random.default_rng(0), ld.TwoLayer("H2"), np.array([[2.0, 0, 0, 0]])
    adapted = adapt(model)
    drawn = [adapted.weighted_teacher(rng, {"d": 4, "m": 2}, 2) for _ in range(4000)]
    weights, labels = np.array([(weight, label(axis)[0]) for label, weight in drawn]).T
    for power, moment in enumerate([1, 0, 1, 2, 9]):  # Those of an exponential variable less its mean.
        mean, stderr = controlled_mean(weights * labels**power, [])
        assert abs(mean - moment) < 4 * stderr
    assert weights.max() <= 2


def test_control_variates_use_slopes_from_the_other_trials():
    values, control = np.random.default_rng(0).exponential(size=(2, 25))
    slopes = [np.polyfit(np.delete(control, i), np.delete(values, i), 1)[0] for i in range(25)]
    assert controlled_mean(values, [control, 0 * control])[0] == pytest.approx(np.mean(values - slopes * control))


def test_a_sampler_on_the_wrong_scale_is_not_hidden_by_the_control_variate():
    class Doubled(ld.TwoLayer):
        def sampler(self, rng, **sizes):
            label = super().sampler(rng, **sizes)
            return lambda inputs: 2 * label(inputs)

    result = ld.simulate(Doubled("H1"), d=8, n=8, kernel_limit=0)
    assert result.rows[0].z > 4
    assert "same model" in " ".join(str(result).split())


def test_a_row_depends_only_on_its_own_parameters_and_the_seed():
    options = {"d": 8, "trials": 4}
    with threadpool_limits(1):
        alone = ld.simulate("H3", n=700, **options).rows[0]
    with threadpool_limits(2):
        assert ld.simulate("H3", n=[10, 700], **options).rows[1] == alone
    assert ld.simulate("H3", n=700, kernel_limit=0, **options).rows[0].mse == alone.mse
    assert ld.simulate("H3", n=700, seed=1, **options).rows[0].mse != alone.mse


def test_fewer_samples_than_the_order_give_the_variance():
    row = ld.simulate("H2", diagrams="0-1 0-2 1-2", d=4, n=1, trials=30).rows[0]
    assert (row.mse, row.predicted) == pytest.approx((1, 1))
    assert abs(row.z) < 4


def test_inexact_predictions_say_so():
    other = ld.simulate(ld.TwoLayer("H2", first_layer="rademacher"), d=4, n=10, trials=3)
    assert other.method == "asymptotic"
    assert "only as d grows" in " ".join(str(other).split())
    cut = ld.simulate("tanh", d=4, n=10, trials=3)
    assert cut.method == "truncated"
    assert cut.left_out == pytest.approx(0.0054, abs=1e-4)


class NoSampler(Product):
    sampler = None


class BadSampler(Product):
    def sampler(self, rng, *, d):
        return lambda inputs: inputs


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("a H2", {}, "Put values for a"),
        ("H2", {"trials": 1}, "trials=1"),
        ("H2", {"seed": -1}, "seed=-1"),
        ("H2", {"n": 0}, "at least 1"),
        ("H2", {"d": None}, "dimension"),
        ("H2", {"n": "10^48", "force": True}, "no machine"),
        (ld.TwoLayer("H2", inputs=[1, 2, 6, 24]), {}, "Moments alone"),
        (NoSampler(), {}, "no sampler"),
        (BadSampler(), {}, "one finite number for each row"),
    ],
)
def test_bad_input_is_explained(model, options, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.simulate(model, **{"d": 4, "n": 10, "trials": 2} | options)


@pytest.mark.parametrize(
    "options",
    [
        {"n": 10**9},
        {"n": "10^48"},
        {"d": 10**6},
        {"m": 10**10},
        {"trials": 10**9},
        {"d": 100, "n": 10**6},
        {"order": 12},
    ],
)
def test_work_past_the_limits_is_refused(options):
    with pytest.raises(ld.TooLargeError, match="--force"):
        ld.simulate("H4", **{"d": 16, "n": 100} | options)


def test_a_teacher_too_large_for_a_float_is_refused():
    with pytest.raises(ld.TooLargeError):
        ld.simulate(ld.Compositional(50, inputs="sphere", first_layer="iid"), d=10**14, n=10)


def test_the_estimate_grows_with_the_work_and_force_lifts_its_limit():
    small, large = (ld.dry_run(ld.simulate, "H4", d=16, n=n, force=True) for n in (100, 10**9))
    assert large.seconds > 1e4 * small.seconds
    assert large.bytes < 10**9  # The samples are streamed.
    assert large.refusal is None


def test_the_command_prints_the_rows_of_the_function(capsys, tmp_path):
    arguments = "simulate He2 --d 6 --m 4 --n 25,50 --trials 5 --seed 3 --json --out"
    assert main([*arguments.split(), str(tmp_path)]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert rows == ld.simulate("He2", d=6, m=4, n=[25, 50], trials=5, seed=3).to_frame().to_dict("records")
    assert rows[0]["predicted"] == pytest.approx(30011957 / 26668416)
    assert "<svg" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("exponent", [100, -100])
def test_the_scale_of_the_labels_changes_no_z(exponent):
    plain, scaled = (ld.simulate(f"1e{e} H2", d=5, n=20, trials=25).rows[0] for e in (0, exponent))
    assert scaled.z == pytest.approx(plain.z)
    assert scaled.mse / 10.0 ** (2 * exponent) == pytest.approx(plain.mse)


@pytest.mark.parametrize(("activation", "order"), [("1e200 H2", 1), ("1e-200 H2", 1), ("1e100 H2", 3)])
def test_labels_whose_products_leave_the_floats_are_refused(activation, order):
    with pytest.raises(ld.LowdegError, match=r"do not fit in a float. Rescale"):
        ld.simulate(activation, order=order, d=5, n=20)
