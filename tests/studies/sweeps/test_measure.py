from fractions import Fraction

import numpy as np
import pandas
import pytest

import lowdeg as ld
from lowdeg.studies.learning._crossings import MeasuredCurve, collapse, slope

SIZES = (12, 16, 24, 32)


def table(beta=3.5, *, sizes=SIZES, seeds=1, noise=0.0, seed=0, **columns):
    """Curves 1 / (1 + (n / n0)^2) with n0 = d^beta / 5, on a grid that is not aligned with the crossing."""
    rng = np.random.default_rng(seed)
    rows = [
        {"d": d, "n": n, "seed": run, "mse": 1 / (1 + (5 * n / d**beta) ** 2) + noise * rng.normal(), **columns}
        for d in sizes
        for n in np.round(d ** np.arange(beta - 1.43, beta + 0.5, 0.2))
        for run in range(seeds)
    ]
    return pandas.DataFrame(rows)


def test_the_exponent_is_the_slope_whatever_the_constant():
    (row,) = ld.measure_threshold(table()).rows
    assert row.beta == pytest.approx(3.5, abs=0.01)
    assert row.collapse == pytest.approx(3.5, abs=0.01)
    for crossing in row.crossings:
        assert crossing.beta == pytest.approx(3.5 - np.log(5) / np.log(crossing.d), abs=0.005)
    assert "single out 7/2" in row.verdict
    assert row.predicted is row.limit is row.agrees is None


@pytest.mark.slow
@pytest.mark.parametrize("shared", [False, True])
def test_the_intervals_cover_the_truth_as_often_as_they_claim(shared):
    rng, runs, covered, widths = np.random.default_rng(0), 100, np.zeros(2), []
    for _ in range(runs):
        curves = []
        for d in SIZES:
            log_n = np.log(d) * np.arange(2.07, 4, 0.2)
            # Either each point has noise of its own, or a teacher moves its whole curve.
            errors = 1 / (1 + 25 * np.exp(2 * log_n) / d**7) + 0.04 * rng.normal(size=(5, 1 if shared else len(log_n)))
            stderr = errors.std(axis=0, ddof=1) / 5**0.5
            curves.append(MeasuredCurve(d, log_n, errors.mean(axis=0), stderr, np.full(len(log_n), 4.0)))
        intervals = [slope(SIZES, [curve.crossing(0.5) for curve in curves]).interval(), collapse(curves).interval()]
        covered += [low <= 3.5 <= high for low, high in intervals]
        widths.append(intervals[0][1] - intervals[0][0])
    assert covered.min() / runs > 0.95 - 3 * (0.95 * 0.05 / runs) ** 0.5
    assert np.median(widths) < 0.3


def test_settings_in_capitals_still_split_the_curves(tmp_path):
    both = pandas.concat([table(4, order=1), table(3.5, order=2)])
    both.rename(columns=str.upper).to_csv(tmp_path / "table.csv", index=False)
    found = [row.beta for row in ld.measure_threshold(tmp_path / "table.csv").rows]
    assert found == pytest.approx([4, 3.5], abs=0.01)


def test_it_says_when_the_sizes_cannot_separate_two_exponents():
    (close,) = ld.measure_threshold(table(sizes=(16, 17), seeds=3, noise=0.05), exponents=["7/2", 4]).rows
    assert close.inseparable == (Fraction(7, 2), 4)
    assert "cannot separate 7/2 from 4" in close.verdict
    (apart,) = ld.measure_threshold(table(seeds=3, noise=0.02), exponents=["7/2", 4]).rows
    assert apart.inseparable == ()


def test_two_sizes_with_one_run_each_give_no_interval():
    result = ld.measure_threshold(table(sizes=(12, 32)))
    assert result.interval is None
    assert "cannot separate" in str(result)


def test_a_jump_between_two_points_widens_the_interval():
    rows = [
        {"d": d, "n": round(d**beta), "mse": float(beta < 2.4), "stderr": 0.0} for d in SIZES for beta in (2, 2.5, 3)
    ]
    low, high = ld.measure_threshold(pandas.DataFrame(rows)).interval
    assert high - low > 0.5


def test_curves_that_differ_in_an_option_or_a_label_are_measured_apart():
    for column, values in (("order", (1, 2)), ("estimator", ("mine", "theirs"))):
        both = pandas.concat([table(4, **{column: values[0]}), table(3.5, **{column: values[1]})])
        result = ld.measure_threshold(both)
        assert list(result.to_frame()[column]) == list(values)
        assert [row.beta for row in result.rows] == pytest.approx([4, 3.5], abs=0.01)
        with pytest.raises(ld.LowdegError, match="2 families"):
            _ = result.beta


def test_a_table_may_give_beta_for_n_and_lie_in_a_file(tmp_path):
    frame = table()
    frame.assign(beta=np.log(frame.n) / np.log(frame.d), m=frame.d).drop(columns="n").to_csv(tmp_path / "table.csv")
    assert ld.measure_threshold(tmp_path / "table.csv").beta == pytest.approx(ld.measure_threshold(frame).beta)


def test_a_size_that_does_not_cross_is_left_out_by_name():
    frame = table()
    (row,) = ld.measure_threshold(frame[(frame.d < 32) | (frame.mse > 0.6)]).rows
    assert [crossing.d for crossing in row.crossings] == [12, 16, 24]
    assert "Left out: at d = 32" in row.verdict


def test_a_wrong_exponent_disagrees_with_the_count_of_parameters(tmp_path):
    sizes = (36, 49, 64, 81)
    options = {"sizes": sizes, "seeds": 3, "noise": 0.01, "command": "hierarchical", "method": "paper"}
    (right,), (wrong,) = (ld.measure_threshold(table(beta, **options)).rows for beta in (2.48, 3))
    counts = [d * (d + 1) // 2 * d**0.5 for d in sizes]
    assert right.predicted == pytest.approx(np.polyfit(np.log(sizes), np.log(counts), 1)[0])
    assert (right.agrees, right.limit) == (True, Fraction(5, 2))
    assert wrong.agrees is False
    assert "disagrees" in wrong.verdict


def test_a_slope_that_agrees_is_not_taken_for_a_limit_that_is_unknown():
    options = {"sizes": (36, 49, 64, 81), "seeds": 3, "noise": 0.01, "command": "hierarchical", "method": "paper"}
    frame = table(2.48, **options)
    frame["predicted"] = 1 / (1 + (5 * frame.n / frame.d**2.48) ** 2)
    (clean,), (noisy,) = (ld.measure_threshold(frame.assign(noise=noise)).rows for noise in (0, 4))
    assert (clean.agrees, noisy.agrees, noisy.limit) == (True, True, None)
    assert "may differ" in noisy.verdict
    assert "may differ" not in clean.verdict


def test_a_bad_fit_widens_the_interval_but_does_not_pass_for_agreement():
    frame = table(2, sizes=(36, 49, 81), seeds=3, noise=0.01, command="hierarchical", method="paper")
    (row,) = ld.measure_threshold(frame.assign(n=frame.n * np.where(frame.d == 49, 2, 1))).rows
    assert row.interval[0] < row.predicted < row.interval[1]
    assert row.agrees is False
    assert "no single power" in row.verdict


@pytest.mark.parametrize(
    ("change", "level", "message"),
    [
        (lambda frame: frame.drop(columns="mse"), 0.5, "no column mse or mmse"),
        (lambda frame: frame[frame.d == 12], 0.5, "two or more values of d"),
        (lambda frame: frame[:0], 0.5, "no rows"),
        (lambda frame: frame.assign(mse=frame.mse.mask(frame.index == 3)), 0.5, "Row 3 .* mse=nan"),
        (lambda frame: frame, 2, "at d = 12 it runs from"),
        (lambda frame: frame, -1, "level=-1 is not positive"),
        (lambda frame: "no such file.csv", 0.5, "is not there"),
    ],
)
def test_bad_tables_are_explained(change, level, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.measure_threshold(change(table()), level=level)


@pytest.mark.parametrize(
    "columns",
    [
        {"method": "paper"},
        {"method": "paper", "k": 1},
        {"command": "bound", "activation": "H4"},
        {"command": "bayes", "activation": "H2"},
        {"method": "neurons", "activation": "H4"},
        {"command": "hierarchical", "method": "refined", "scale": "authors", "noise": 0.05},
        {"command": "hierarchical", "method": "rbf", "noise": 1},
    ],
)
def test_no_theory_is_borrowed_from_another_model_or_estimator(columns):
    (row,) = ld.measure_threshold(table().assign(**columns)).rows
    assert row.predicted is row.limit is row.agrees is None


def test_a_table_that_names_its_target_has_that_targets_limit():
    assert ld.measure_threshold(table(method="paper", k=1, epsilon=0.5)).rows[0].limit == Fraction(3, 2)


@pytest.mark.parametrize("option", ["label_degree", "width_exponent"])
def test_bounds_of_different_settings_are_measured_apart(option):
    both = pandas.concat([table(4, **{option: 1}), table(3.5, **{option: 2})])
    assert [row.beta for row in ld.measure_threshold(both).rows] == pytest.approx([4, 3.5], abs=0.01)


def test_settings_that_the_user_merges_have_no_prediction():
    both = pandas.concat([table(command="hierarchical", method="paper", k=k) for k in (1, 2)])
    assert [row.limit for row in ld.measure_threshold(both).rows] == [Fraction(3, 2), Fraction(5, 2)]
    assert ld.measure_threshold(both, by="method").rows[0].limit is None


def test_a_kernel_on_gaussian_features_must_learn_each_product_of_two():
    (row,) = ld.measure_threshold(table(sizes=(4, 8), command="hierarchical", method="rbf", features="gaussian")).rows
    # There are 10 and 36 features.
    assert [each.d**each.predicted for each in row.crossings] == pytest.approx([55, 666])
    assert row.limit == 4
