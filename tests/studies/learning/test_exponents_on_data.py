import json
import math
from fractions import Fraction

import numpy as np
import pytest

import lowdeg as ld
from lowdeg.cli._app import main
from lowdeg.studies.learning._crossings import MeasuredValue, mean_crossings, slope
from lowdeg.studies.learning._threshold import Expectation, teachers_family, threshold
from lowdeg.studies.learning.methods import _choice
from lowdeg.studies.learning.methods._method import Learnt, Method


class Planted(Method):
    """Its relative error is 1 / (1 + (n / n0)^2) with n0 = 3 d^(5/2). Its prediction is too early by `off`."""

    off = None

    def fit(self, draw, n):
        miss = math.sqrt(draw.variance * self.curve(n))
        return Learnt(lambda points: draw.targets + miss)

    def curve(self, n):
        return 1 / (1 + (n / (3 * self.task.d**2.5)) ** 2)

    def error(self, n):
        return self.off and self.curve(n * self.off)


class LeastSquares:
    def fit(self, X, y):
        self.weights = np.linalg.lstsq(X, y, rcond=None)[0]

    def predict(self, X):
        return X @ self.weights


@pytest.mark.parametrize("one_pass", [False, True])
@pytest.mark.parametrize("off", [None, 1, 5, 1 / 7])
def test_the_search_finds_a_planted_crossing_from_any_start(one_pass, off, monkeypatch):
    monkeypatch.setitem(_choice.METHODS, "planted", type("Planted", (Planted,), {"one_pass": one_pass, "off": off}))
    result = ld.learn("H1", d=[4, 9], level="1/2", method="planted", seeds=1)
    (row,) = result.exponents
    assert [each.d**each.beta for each in row.crossings] == pytest.approx([96, 729], rel=0.02)
    assert row.beta == pytest.approx(2.5, abs=0.03)
    if off in (None, 1, 5):
        assert all(fit.n < 2.1 * 3 * fit.d**2.5 for fit in result.rows)
    if off == 1:
        assert len(result.rows) <= 10


@pytest.mark.parametrize(
    ("teachers", "scatter"),
    [
        ({16: 2, 64: 2}, (0.1, 0.1)),
        ({16: 3, 32: 3, 64: 3}, (0.14, 0.1, 0.07)),
        ({16: 12, 64: 1}, (0.1, 0.1)),
        ({16: 12, 32: 4, 64: 2}, (0.14, 0.1, 0.07)),
    ],
)
def test_the_interval_covers_the_truth_with_few_teachers(teachers, scatter):
    rng, runs, covered = np.random.default_rng(0), 600, 0
    for _ in range(runs):
        crossings = {
            d: [MeasuredValue(2 * math.log(d) + shift, 0, math.inf) for shift in size * rng.normal(size=count)]
            for (d, count), size in zip(teachers.items(), scatter, strict=True)
        }
        low, high = slope(list(teachers), list(mean_crossings(crossings).values())).interval()
        covered += low <= 2 <= high
    assert covered / runs > 0.95 - 2 * math.sqrt(0.95 * 0.05 / runs)


def test_a_predicted_bend_does_not_widen_the_interval():
    bent = {8: 3.0, 16: 4.0, 32: 6.0}
    fits = [
        (d, seed, log_n + 0.01 * seed + step, 0.5 - step)
        for d, log_n in bent.items()
        for seed in range(3)
        for step in (-0.1, 0.1)
    ]
    family = teachers_family({}, fits)
    assert threshold(family, 0.5, lambda _: Expectation(bent, None, "a curve")).stderr < 0.01
    assert threshold(family, 0.5, lambda _: Expectation({}, None, "")).stderr > 0.1


@pytest.mark.slow
def test_a_polynomial_follows_its_exact_slope_and_the_result_is_stored(capsys, tmp_path):
    command = "learn H2 --m 2 --d 16,64 --level 1/2 --method order-2 --seeds 8,4 --json --out"
    assert main([*command.split(), str(tmp_path)]) == 0
    printed, result = json.loads(capsys.readouterr().out), ld.load(tmp_path)
    assert {"method", "beta", "interval", "predicted", "limit"} <= printed["exponents"][0].keys()
    assert {(row["d"], row["seed"]) for row in printed["rows"]} == {(16, s) for s in range(8)} | {
        (64, s) for s in range(4)
    }
    (row,) = result.exponents
    low, high = (ld.mmse("H2", m=2, d=d, target="1/2").rows[0].n for d in (16, 64))
    assert row.predicted == pytest.approx(math.log(high / low, 4), abs=0.01)
    assert abs(row.beta - row.predicted) < 3 * row.stderr
    assert (row.limit, row.kernel) == (Fraction(3, 2), 2)
    again = ld.measure_threshold(result)
    assert (again.beta, *again.interval) == pytest.approx((row.beta, *row.interval))


def test_a_users_estimator_is_measured_or_is_said_not_to_reach_the_level():
    """Least squares without noise leaves the share 1 - n/d of a linear teacher."""
    (row,) = ld.learn("H1", d=[20, 80], level="1/2", method=LeastSquares(), seeds=4).exponents
    assert abs(row.beta - 1) < 3 * row.stderr < 0.6
    assert (row.method, row.predicted, row.limit, row.kernel) == ("LeastSquares", None, None, 1)
    result = ld.learn("H2", d=[6, 8], level="1/10", method=LeastSquares(), seeds=1)
    assert result.exponents[0].beta is None
    assert "at d = 8 it runs from" in result.exponents[0].verdict
    assert max(row.n for row in result.rows) <= 100 * 8 * 8


def test_a_row_is_the_same_alone_among_several_d_or_in_a_search():
    several = ld.learn("H2", d=[9, 6], beta=[1, 2], method="kernel", seeds=2)
    assert [row for row in several.rows if row.d == 9] == list(
        ld.learn("H2", d=9, beta=[1, 2], method="kernel", seeds=2).rows
    )
    assert "kernel, d = 6" in str(several)
    found = ld.learn("H2", d=9, level=0.5, method="kernel", seeds=2).rows[-1]
    assert ld.learn("H2", d=9, n=found.n, method="kernel", seed=found.seed, seeds=1).rows == (found,)


def test_an_expanded_prediction_is_not_drawn_as_exact():
    network = ld.Network([ld.Dense("tanh"), ld.Dense("tanh")])
    ax = ld.learn(network, d=8, n=[20, 40], method="order-1", degrees=1, seeds=1).plot().figure.axes[0]
    assert "order 1, expanded" in [line.get_label() for line in ax.lines]


def test_given_n_are_not_searched_beyond_and_the_kernels_limit_is_named():
    result = ld.learn("H2", d=[6, 9], n=[2, 100], level=0.5, method="kernel", seeds=1)
    assert {row.n for row in result.rows} == {2, 100}
    assert result.exponents[0].beta is not None
    (row,) = ld.learn("H2", d=[6, 30], level=0.5, method="kernel", seeds=1, kernel_limit=100).exponents
    assert [each.d for each in row.crossings] == [6]
    assert "--kernel-limit" in row.verdict


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("H2", {"level": 1}, "between 0 and 1"),
        ("H2", {"d": [8, 8]}, "twice"),
        ("H2", {"seeds": [1, 2, 3]}, "one for each d"),
        ("H2", {"level": None}, "samples is missing"),
        ("H2", {"d": [10**5, 10**6]}, "--force"),
        (ld.TwoLayer("H2", noise=3), {}, "cannot reach level=0.5"),
    ],
)
def test_bad_input_is_explained(model, options, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.learn(model, **{"d": [6, 8], "level": 0.5, "method": "order-2"} | options)
