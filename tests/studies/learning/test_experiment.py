"""What the presets share: users' estimators, new built-in ones, streams, and one unit on one axis."""

import math
import tracemalloc

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import lowdeg as ld
from lowdeg.models._adapter import adapt
from lowdeg.studies.learning import _experiment
from lowdeg.studies.learning._draws import plain_draw
from lowdeg.studies.learning._task import Task
from lowdeg.studies.learning.methods._choice import METHODS
from lowdeg.studies.learning.methods._method import Learnt, Method
from lowdeg.studies.sweeps import _sweep


class TorchStudent:
    """A wrapper as a user would write it: no base class, and a prediction that needs gradients."""

    def fit(self, X, y):
        import torch

        torch.manual_seed(0)
        self.layer = torch.nn.Linear(X.shape[1], 1, dtype=torch.float64)
        optimiser = torch.optim.SGD(self.layer.parameters(), lr=0.2)
        for _ in range(100):
            optimiser.zero_grad()
            (self.layer(torch.as_tensor(X))[:, 0] - torch.as_tensor(y)).square().mean().backward()
            optimiser.step()

    def predict(self, X):
        import torch

        return self.layer(torch.as_tensor(X))


class Spoiler(DummyRegressor):
    """It records its samples, and then overwrites them."""

    seen = []  # noqa: RUF012  Its clones share the list.

    def fit(self, X, y):
        self.seen.append((X.copy(), y.copy()))
        super().fit(X, y)
        X[:], y[:] = 0, 0


class Correlation(Method):
    """A new built-in method: the linear rule mean(y x), in one pass over the stream."""

    one_pass = True

    def fits(self, draw, counts):
        total, seen, waiting = 0, 0, list(counts)
        for X, y in draw.samples(counts[-1]):
            while waiting and waiting[0] <= seen + len(y):
                n = waiting.pop(0)
                weights = (total + y[: n - seen] @ X[: n - seen]) / n
                yield Learnt(lambda points, weights=weights: points @ weights)
            total, seen = total + y @ X, seen + len(y)

    def error(self, n):
        return (self.task.d - 1) / n


@pytest.fixture
def correlation(monkeypatch):
    monkeypatch.setitem(METHODS, "correlation", Correlation)


@pytest.fixture
def cells_run_here(monkeypatch):
    monkeypatch.setattr(_sweep, "on_processes", lambda work, cells, *_, **__: ((cell, work(cell)) for cell in cells))


def axes():
    return Figure().subplots()


def legend(ax):
    return ax.get_legend_handles_labels()[1]


def errors(result):
    return result.to_frame().groupby("method", sort=False).mse.mean()


@pytest.mark.slow
def test_users_estimators_run_beside_the_built_in_ones_and_the_result_saves_loads_and_plots(tmp_path):
    pytest.importorskip("torch")
    ridge, student = RidgeCV(), TorchStudent()
    result = ld.learn("H1 + H2", d=6, n=[200, 400], method=["kernel", "order-2", ridge, student], seeds=2)
    found = errors(result)
    assert list(found.index) == ["kernel", "order-2", "RidgeCV", "TorchStudent"]
    # Both learn mode 1 alone, and by least squares on the same samples.
    assert found["TorchStudent"] == pytest.approx(found["RidgeCV"], abs=0.005)
    assert found["kernel"] < found["order-2"] < found["RidgeCV"] < 0.8
    assert not hasattr(ridge, "coef_")
    assert not hasattr(student, "layer")
    loaded = ld.load(result.save(tmp_path))
    assert loaded == result
    assert {"RidgeCV", "TorchStudent", "order 2, exact"} <= set(legend(loaded.plot(ax=axes())))


def test_every_method_gets_the_same_samples_whatever_another_does_to_them():
    Spoiler.seen.clear()
    model, quadratic = ld.TwoLayer("H2", noise="1/100"), make_pipeline(PolynomialFeatures(), Ridge(1e-6))
    methods = {"first": Spoiler(), "second": Spoiler(), "features": quadratic, "theory": "kernel"}
    result = ld.learn(model, d=4, n=300, method=methods, seeds=1)
    inputs, labels = plain_draw(Task(adapt(model), {"d": 4, "m": 4}), 0).arrays(300)
    assert [(np.array_equal(X, inputs), np.array_equal(y, labels)) for X, y in Spoiler.seen] == [(True, True)] * 2
    assert errors(result)["features"] == pytest.approx(errors(result)["theory"], rel=0.02)
    assert (result.parameters["method"]["theory"], result.parameters["method"]["first"]) == ("kernel", "Spoiler()")
    assert "mei2021" in result.bibtex()


def test_an_unseeded_estimator_takes_the_rows_seed():
    first, second = (ld.learn("H2", d=4, n=40, method=RandomForestRegressor(3), seeds=1) for _ in range(2))
    assert first == second


class Diverging(DummyRegressor):
    def predict(self, X):
        return np.full(len(X), np.nan)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (Ridge, "Give an instance"),
        ([Ridge(1), Ridge(2)], "Name them in a dict"),
        ([PolynomialFeatures()], "neither a name nor an estimator"),
        ({}, "empty"),
        (Diverging(), "Diverging predicted .* not finite"),
        ("paper", "HierarchicalSpectralRegressor"),
    ],
)
def test_a_bad_method_is_explained(method, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.learn("H2", d=4, n=30, method=method, seeds=1)


def test_a_new_built_in_method_takes_one_entry(correlation, cells_run_here, tmp_path):
    result = ld.learn("H1", d=9, n=[40, 160], method="correlation", seeds=20)
    for _, rows in result.to_frame().groupby("n"):
        assert abs(rows.mse.mean() - rows.predicted.mean()) < 4 * rows.mse.sem() < rows.mse.mean()
    assert "correlation, predicted" in legend(result.plot(ax=axes()))
    options = {"activation": "H1", "method": "correlation", "n": [40, 160]}
    swept = ld.sweep({"command": "learn", "options": options, "grid": {"d": [9]}}, out=tmp_path)
    assert [row["mse"] for row in swept.rows] == pytest.approx([row.mse for row in result.rows if row.seed == 0])


def test_one_pass_gives_the_rows_of_separate_runs_and_stores_no_sample(correlation):
    options = {"model": ld.TwoLayer("H1", noise=1), "d": 20, "m": 1, "method": "correlation", "seeds": 1}
    (alone,) = ld.learn(n=9000, **options).rows
    tracemalloc.start()
    curve = ld.learn(n=[9000, 300_000], **options).rows
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert curve[0] == alone
    assert peak < 8 * 20 * 300_000 / 4
    assert ld.dry_run(ld.learn, n=10**9, **options).bytes < 1e8


def test_a_noisy_stream_repeats_itself_even_while_another_pass_runs():
    samples = plain_draw(Task(adapt(ld.TwoLayer("H2", noise=1)), {"d": 3, "m": 2}), 0).samples(10_000)
    assert [np.array_equal(first[1], second[1]) for first, second in zip(samples, samples, strict=True)] == [True] * 2


def test_learn_gives_the_rows_of_hierarchical():
    options = {"d": 8, "n": 300, "method": "spectral,polynomial", "seeds": 1, "seed": 3}
    target = ld.Compositional(spectrum="flat")
    assert ld.learn(target, **options).rows == ld.hierarchical(target, **options).rows


class OnlySampler:
    def __init__(self, scales=1.0):
        self.scales = scales

    def sampler(self, rng, *, d):
        weights = self.scales * rng.standard_normal(d) / math.sqrt(d)
        return lambda X: X @ weights


def test_a_sampler_is_enough():
    result = ld.learn(OnlySampler(), d=6, n=100, method=["kernel", "order-1", "rbf", RidgeCV()], seeds=1)
    assert all(row.predicted is None and row.mse < 0.3 for row in result.rows)
    assert "symmetry" not in result.assumptions


class Stretched(ld.TwoLayer):
    """It keeps the cumulants of the network whose first axis it stretches."""

    def sampler(self, rng, *, d, m):
        teacher = super().sampler(rng, d=d, m=m)
        return lambda X: teacher(X * np.r_[10, np.ones(d - 1)])


class Rescaling(ld.Dense):
    """It keeps the moments of the layer whose axes it rescales."""

    def sampler(self, rng, fan_in, width):
        layer = super().sampler(rng, fan_in, width)
        return lambda X: layer(X * 3 / np.arange(1, fan_in + 1))


@pytest.mark.parametrize(
    "model",
    [OnlySampler(np.array([10, 1, 1, 1, 1])), Stretched("H1"), ld.Network([Rescaling("H2")], readout="gaussian")],
    ids=["sampler", "subclass", "layer"],
)
def test_theory_is_withheld_from_a_model_that_is_not_rotation_invariant(model):
    learnt = ld.learn(model, d=5, n=20, method="kernel,order-1", seeds=1)
    simulated = ld.simulate(model, order=1, d=5, n=20, trials=2)
    assert (learnt._curves, simulated.method) == ((), "simulated")
    for result in (learnt, simulated):
        assert all(row.predicted is None for row in result.rows)
        assert "favour some directions" in " ".join(str(result).split())


def test_each_prediction_for_other_weights_says_that_it_is_for_gaussian_ones():
    model = ld.TwoLayer("H2", first_layer="rademacher")
    result = ld.learn(model, d=5, n=20, method="kernel,order-1", seeds=1)
    assert ["Gaussian weights" in curve.source for curve in result._curves] == [True, True]


@pytest.mark.parametrize(
    "model",
    [pytest.param("relu", marks=pytest.mark.slow), "3 H2", ld.TwoLayer("H2", inputs="gaussian", noise=1)],
    ids=["relu", "scaled", "gaussian"],
)
def test_the_plots_of_three_commands_draw_one_curve(model):
    ax, sizes = axes(), {"d": 6, "n": [10, 20, 40]}
    ld.learn(model, method="order-1", seeds=1, **sizes).plot(ax=ax, label="learn")
    ld.simulate(model, order=1, trials=2, kernel_limit=0, **sizes).plot(ax=ax, label="simulate")
    ld.mmse(model, order=1, **sizes).plot(ax=ax, label="mmse")
    curves = [line.get_data() for line in ax.lines if line.get_label() in ("learn", "simulate", "mmse")]
    first, *others = (np.interp(20, *curve) for curve in curves)
    assert others == pytest.approx([first] * 2, rel=0.02)
    assert ax.get_ylabel() == "test error / variance"


def test_a_sweep_plots_its_errors_over_the_variance(cells_run_here, tmp_path):
    options = {"activation": "3 H1", "order": 1, "n": [4, 8], "trials": 3, "kernel_limit": 0}
    result = ld.sweep({"command": "simulate", "options": options, "grid": {"d": [4]}}, out=tmp_path)
    ax = ld.load(tmp_path).plot(ax=axes())
    assert ax.get_ylabel() == "test error / variance"
    assert list(ax.lines[-1].get_ydata()) == pytest.approx([row["predicted"] / 9 for row in result.rows])


def test_a_row_records_the_card_that_drew_its_samples(monkeypatch):
    """No card is at hand, so NumPy stands in for one."""
    options = {"d": 4, "n": 30, "method": "polynomial"}
    assert ld.hierarchical(**options).rows[0].card is None
    monkeypatch.setattr(_experiment, "device_kind", lambda _: "cuda")
    monkeypatch.setattr(_experiment, "device_name", lambda _: "NVIDIA H100")
    result = ld.hierarchical(**options)
    assert (result.rows[0].card, "NVIDIA H100" in result.text(details=True)) == ("NVIDIA H100", True)
