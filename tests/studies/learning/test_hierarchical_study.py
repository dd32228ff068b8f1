import json
import math

import numpy as np
import pytest

import lowdeg as ld
from lowdeg.cli._app import main
from lowdeg.studies.learning.methods import _hierarchy
from lowdeg.studies.learning.methods._hierarchy import overlap


@pytest.fixture(scope="module")
def result():
    return ld.hierarchical(d=12, spectrum="flat", n=[100, 700], method="paper,refined,ntk", seeds=2)


def test_the_figure_marks_the_number_of_weights_in_the_first_layer(result):
    (mark,) = (text for ax in result.plot().figure.axes[:1] for text in ax.texts if text.get_text() == "$D d_1$")
    assert mark.get_position()[0] == pytest.approx(math.comb(13, 2) * len(ld.Compositional().teacher(12).A1))


def test_depth_learns_where_the_kernel_does_not(result):
    errors = result.to_frame().groupby(["method", "n"]).mse
    assert errors.max()["refined", 700] < 0.1
    assert errors.min()["ntk", 700] > 0.5
    assert errors.min()["refined", 100] > 0.8


@pytest.mark.parametrize(("d", "n", "link"), [(6, 300, "identity"), (6, 150, "relu"), (8, 300, "tanh")])
def test_the_papers_link_does_not_explode(d, n, link):
    """The mean of the training labels has the error 1, up to its own and the test points' scatter."""
    assert max(row.mse for row in ld.hierarchical(d=d, n=n, link=link, method="paper", seeds=3).rows) < 1.25


def test_rows_hold_values_only_where_they_mean_something(result):
    assert len(result.rows) == 12
    for row in result.rows:
        kernel = row.method == "ntk"
        assert row.beta == pytest.approx(math.log(row.n, 12))
        assert (row.overlap is None, row.feature_overlap is None, row.status is None) == (kernel,) * 3
        assert (row.solver == "exact", row.predicted is None) == (kernel, row.method == "refined")
        if row.method == "refined" and row.n == 700:
            assert min(row.overlap, row.feature_overlap) > 0.95


def test_a_row_does_not_depend_on_the_other_rows(result):
    for method in ("paper", "refined", "ntk"):
        (alone,) = ld.hierarchical(ld.Compositional(spectrum="flat"), d=12, n=700, method=method, seed=1).rows
        assert alone in result.rows


def test_streamed_data_gives_the_same_row(monkeypatch):
    options = {"d": 8, "n": 20_000, "method": "spectral"}
    (held,) = ld.hierarchical(**options).rows
    monkeypatch.setattr(_hierarchy, "_HELD_ENTRIES", 0)
    (streamed,) = ld.hierarchical(**options).rows
    assert (streamed.mse, streamed.overlap) == pytest.approx((held.mse, held.overlap), rel=1e-3)


def test_the_overlap_is_a_share_of_the_true_span():
    true = np.eye(5)[:, :2] @ [[2, 1], [0, 3]]
    assert overlap(true, np.eye(5)[:, [1, 0]]) == pytest.approx(1)
    assert overlap(true, np.array([[1.0, 0, 1, 0, 0]]).T) == pytest.approx(1 / 4)


def test_auto_finds_the_degree_and_a_random_start_learns_too():
    rows = ld.hierarchical(d=9, k=1, spectrum="flat", n=600, method="refined,refined-random", auto=True).rows
    assert [(row.degree, row.mse < 0.1) for row in rows] == [(1, True)] * 2


@pytest.mark.parametrize("method", ["paper", "spectral", "refined"])
def test_a_given_degree_and_rank_are_not_shown_as_found(method):
    options = {"d": 9, "k": 1, "spectrum": "flat", "link": "tanh", "n": 3000, "method": method}
    given, chosen = (" ".join(str(ld.hierarchical(**options, auto=auto)).split()) for auto in (False, True))
    assert ("given the degree and the rank" in given, "found" in given) == (True, False)
    assert ("given" in chosen, "found degree 1" in chosen) == (False, True)


def test_a_row_records_the_kind_of_device_that_drew_it():
    pytest.importorskip("torch")
    options = {"d": 6, "n": 500, "spectrum": "flat", "method": "refined"}
    (here,), (there,) = (ld.hierarchical(**options, device=device).rows for device in (None, "cpu:0"))
    assert (here.device_kind, there.device_kind) == ("numpy", "cpu")
    assert here.mse != there.mse
    assert max(here.mse, there.mse) < 0.01


def test_a_device_is_checked_by_the_run_and_not_by_its_estimate():
    assert ld.dry_run(ld.hierarchical, device="cuda:99").seconds > 0
    with pytest.raises(ld.LowdegError, match="cuda:99"):
        ld.hierarchical(device="cuda:99")


def test_a_spectrum_past_the_limits_is_refused(result):
    with pytest.raises(ld.TooLargeError, match="force"):
        result.spectrum(n="10^400")


def test_no_kernel_curve_is_given_where_none_is_known():
    assert ld.hierarchical(d=6, link="tanh", n=50, method="nngp").rows[0].predicted is None


@pytest.mark.parametrize("link", ["z^2", "H3", np.abs])
def test_a_link_that_breaks_the_assumption_is_flagged_in_the_text_and_the_data(link):
    broken = ld.hierarchical(d=6, link=link, n=50, method="nngp")
    assert "Assumption 3.2" in str(broken)
    assert "the thresholds do not apply" in broken.assumptions["link"]


def test_a_link_that_meets_the_assumption_is_not_flagged(result):
    assert "link" not in ld.hierarchical(d=6, link="z + z^2", n=50, method="nngp").assumptions
    assert "link" not in result.assumptions
    assert "Assumption 3.2" not in str(result)


def test_linear_features_are_gaussian_and_quadratic_ones_have_a_wider_bulk(result):
    linear = ld.hierarchical(d=300, k=1, epsilon="1/4", spectrum="flat", n=20, method="paper").spectrum(n=12_000)
    assert linear.edge_ratio == pytest.approx(1, abs=2 * 300 ** (-2 / 3))
    assert len(linear.spikes) == 4
    assert result.spectrum().edge_ratio > 1.3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "refind"}, "Did you mean refined"),
        ({"n": 100, "beta": 2}, "both set"),
        ({"n": 5}, "n=5 is too few"),
        ({"d": 1}, "d=1"),
        ({"seeds": 0}, "seeds=0"),
        ({"epsilon": 2}, "more than the 210"),
        ({"auto": "no"}, "neither true nor false"),
        ({"model": ld.Compositional(), "k": 3}, "beside a model"),
        ({"d": 1000, "k": 3}, "--force"),
        ({"n": "10^48"}, "--force"),
        ({"d": 10**14, "k": 1, "epsilon": 1}, "--force"),
        ({"n": 10**8, "method": "ntk", "seeds": 1}, "--force"),
    ],
)
def test_bad_and_oversized_requests_are_refused_before_any_work(options, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.hierarchical(**options)


def test_force_lifts_the_limits():
    estimate = ld.dry_run(ld.hierarchical, d=1000, k=3, force=True)
    assert (estimate.seconds > 3600, estimate.refusal) == (True, None)


@pytest.mark.slow
def test_the_command_prints_json_and_writes_both_figures(tmp_path, capsys):
    arguments = ["--d", "8", "--beta", "5/2,3", "--method", "paper,polynomial", "--json", "--out", str(tmp_path)]
    assert main(["hierarchical", *arguments]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [(row["method"], row["beta"], row["n"]) for row in printed["rows"][:2]] == [
        ("paper", 2.5, 181),
        ("paper", 3, 512),
    ]
    assert printed["rows"][2]["overlap"] is None
    assert printed["thresholds"]["first_layer"] == "5/2"
    assert {path.stem for path in tmp_path.glob("figures/*.png")} == {"learning-curves", "spectrum"}


def test_gaussian_features_are_the_inputs():
    model = ld.Compositional(k=2, features="gaussian", spectrum="flat")
    teacher = model.teacher(9)
    X, _ = teacher.samples(5).arrays()
    assert teacher.features(X) == pytest.approx(X @ teacher.A1.T, abs=1e-5)
    assert (X.shape, teacher.A1.tolist()) == ((5, 45), ld.Compositional(k=2).teacher(9).A1.tolist())
    (row,) = ld.hierarchical(model, d=9, n=4000, method="paper").rows
    (same,) = ld.learn(model, d=9, n=4000, method="paper", seeds=1).rows
    assert (same.mse, same.predicted) == (row.mse, row.predicted)
    assert row.mse < 0.25 < 0.5 < ld.hierarchical(d=9, spectrum="flat", n=4000, method="paper").rows[0].mse


def test_what_needs_inputs_in_d_dimensions_refuses_gaussian_features():
    model = ld.Compositional(features="gaussian", inputs="sphere", first_layer="iid")
    with pytest.raises(ld.LowdegError, match="features='gaussian' has no exact cumulants"):
        ld.mmse(model, order=1, d=9, n=100)
    with pytest.raises(ld.LowdegError, match="an input has D coordinates"):
        ld.learn(model, d=9, n=100, method="order-1")


def test_a_prediction_says_what_it_is_for_and_is_left_out_where_it_does_not_hold(result):
    assert "for Gaussian features, as D grows" in str(result)
    for options in ({"auto": True, "d": 8}, {"k": 1, "epsilon": 1, "d": 4}):
        assert ld.hierarchical(n=100, method="paper", **options).rows[0].predicted is None


def test_the_step_falls_from_1_through_one_half(result):
    assert [result.step(ratio) for ratio in (0, "7/4")] == pytest.approx([1, 0.5], abs=0.01)
    with pytest.raises(ld.LowdegError, match="method='refined'"):
        result.step(2, method="refined")
