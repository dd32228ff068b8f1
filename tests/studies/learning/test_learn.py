import json
import math
from dataclasses import replace

import numpy as np
import pytest
import sympy

import lowdeg as ld
from lowdeg.cli._app import main
from lowdeg.models._adapter import adapt
from lowdeg.studies.learning._draws import plain_draw
from lowdeg.studies.learning._task import Task
from lowdeg.studies.learning.methods import _own_kernel


class Linear:
    """A user's model: one linear neuron, with noise of variance 1/4."""

    degrees, scaling = (1,), {}

    def cumulant(self, points):
        if len(points) != 2:
            return 0
        return sympy.Rational(5, 4) if points[0] == points[1] else sympy.Symbol("q_{}_{}".format(*sorted(points)))

    def sampler(self, rng, *, d):
        weights = rng.standard_normal(d) / math.sqrt(d)
        return lambda X: X @ weights + rng.standard_normal(len(X)) / 2


def agrees(result, method, n):
    rows = [row for row in result.rows if (row.method, row.n) == (method, n)]
    errors = [row.mse for row in rows]
    stderr = np.std(errors, ddof=1) / math.sqrt(len(errors))
    return stderr < 0.02 and abs(np.mean(errors) - rows[0].predicted) < 4 * stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "d", "n", "methods"),
    [
        (ld.TwoLayer("H2", noise=0.5), 24, 200, "order-1,order-2,kernel"),
        (ld.TwoLayer("3 abs(z)"), 24, 250, "order-1,kernel"),
        (ld.TwoLayer("H2", inputs="gaussian"), 24, 200, "order-1"),
        (Linear(), 100, 80, "order-1,kernel"),
    ],
    ids=["noisy", "kinked", "gaussian", "custom"],
)
def test_each_method_lands_on_its_prediction(model, d, n, methods):
    result = ld.learn(model, d=d, n=n, method=methods, seeds=12)
    assert all(agrees(result, method, n) for method in methods.split(","))


@pytest.mark.slow
def test_the_predictions_are_those_of_the_other_commands_over_the_variance():
    network = ld.TwoLayer("2 H2 + H3", noise=1)
    second, passing = ld.learn(network, d=6, m=3, n=18, method="order-2,gamp-rie", seeds=1).rows
    assert second.predicted == pytest.approx(ld.mmse(network, d=6, m=3, n=18).rows[0].mmse / 6)
    assert passing.predicted == pytest.approx(ld.bayes(network, gamma=0.5, alpha=0.5, order=1).rows[0].universal / 6)


@pytest.mark.slow
def test_the_students_recover_the_neurons_where_the_kernel_is_far_off():
    *students, kernel = ld.learn("H4", d=10, n=500, method="neurons,neurons-random,sgd,kernel", seeds=1).rows
    assert [(row.recovered, row.mse < 0.01, row.predicted) for row in students] == [(1, True, None)] * 3
    assert (kernel.recovered, kernel.mse > 0.1) == (None, True)


def test_a_row_depends_only_on_its_own_parameters():
    many = ld.learn("H3", d=6, n=[30, 50], method="kernel,order-1", seeds=3, seed=4).rows
    (one,) = ld.learn("H3", d=6, n=50, method="order-1", seeds=1, seed=6).rows
    assert one == many[-1]
    assert one.beta == pytest.approx(math.log(50, 6))
    assert ld.learn("H3", d=6, alpha=1.4, beta=2, method="order-1", seeds=1, seed=6).rows == (replace(one, beta=2),)
    assert len({row.mse for row in many}) == 12


def test_the_iterative_kernel_is_the_direct_one(monkeypatch):
    options = {"d": 12, "n": 700, "method": "kernel", "seeds": 1}
    direct = ld.learn("H4", **options).rows[0].mse
    monkeypatch.setattr(_own_kernel, "CHOLESKY_LIMIT", 100)
    assert 0 < abs(ld.learn("H4", **options).rows[0].mse - direct) < 1e-3


def test_a_kernel_too_large_to_fit_has_its_labelled_prediction(capsys, tmp_path):
    assert not main(
        ["learn", "H4", "--d", "64", "--n", "599488", "--method", "kernel", "--json", "--out", str(tmp_path)]
    )
    row = json.loads(capsys.readouterr().out)["rows"][0]
    assert (row["mse"], row["predicted"]) == (None, pytest.approx(0.2, abs=1e-4))
    legend = [text.get_text() for text in ld.load(tmp_path).plot().get_legend().get_texts()]
    assert legend == [
        "kernel, deterministic equivalent",
        r"Bayes error as $d \to \infty$," "\nwhich is no bound at a finite $d$",
    ]


def test_an_estimand_is_scored_against_itself():
    result = ld.learn(ld.TwoLayer("H2 + H1", estimand="H2"), d=16, n=300, method="order-1,kernel", seeds=12)
    assert agrees(result, "order-1", 300)
    assert all(row.mse < 0.01 for row in result.rows if row.method == "kernel")


@pytest.mark.slow
def test_a_deep_network_without_cumulants_is_learnt_and_not_predicted():
    network = ld.Network([ld.Dense("H1"), ld.Dense("H1")], link="sign", inputs="gaussian")
    result = ld.learn(network, d=6, sizes="m1=8,m2=5", n=200, method="order-1,kernel,sgd", seeds=1)
    assert result.sizes == {"d": 6, "m1": 8, "m2": 5}
    assert all(row.predicted is None and row.mse < 0.6 for row in result.rows)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layers", "d", "n"), [(["relu", "relu"], 16, 1000), (["z^2", "relu"], 6, 400), (["relu", "z"], 6, 400)], ids=str
)
def test_order_two_learns_the_offset_of_a_deep_teacher(layers, d, n):
    """Without degree 0, the error would hold all of each teacher's offset from the model's mean."""
    model = adapt(ld.Network(layers))
    task = Task(model, model.sizes(d))
    draws = [plain_draw(task, seed) for seed in range(3)]
    offsets = [(draw.targets.mean() - task.mean) ** 2 / draw.variance for draw in draws]
    rows = ld.learn(model.source, d=d, n=n, method="order-2", seeds=3).rows
    assert rows[np.argmax(offsets)].mse < max(offsets)


def test_the_default_methods_are_those_that_suit_the_model():
    assert ld.dry_run(ld.learn, "H3", d=5, n=20).parameters["method"] == ["kernel", "order-2", "neurons"]
    assert ld.dry_run(ld.learn, Linear(), d=5, n=20).parameters["method"] == ["kernel", "order-2"]


@pytest.mark.slow
def test_a_long_list_of_sizes_is_priced_from_a_few_of_them():
    def seconds(n):
        return ld.dry_run(ld.learn, "H3", d=20, n=n, method="kernel").seconds

    counts = range(1000, 1400, 10)
    each = sum(seconds(n) - seconds(1) for n in counts)
    assert seconds(counts) - seconds(1) == pytest.approx(each, rel=0.1)


@pytest.mark.slow
def test_a_sweep_of_it_measures_the_predicted_exponent(tmp_path):
    options = {"activation": "2 H2", "method": "kernel", "beta": [1.4, 1.5, 1.6, 1.7, 1.8], "kernel_limit": 150}
    spec = {"command": "learn", "seeds": 4, "options": options, "grid": {"d": [10, 20]}}
    (row,) = ld.measure_threshold(ld.sweep(spec, out=tmp_path, workers=1)).rows
    # Without noise the kernel has learnt half of H2 from about half as many samples as it has features.
    assert [each.d**each.predicted for each in row.crossings] == pytest.approx([55 / 2, 210 / 2], rel=0.15)
    assert (row.limit, row.agrees) == (2, True)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("H4", {"method": "forest"}, "Choose from neurons"),
        ("H4", {"method": "gamp-rie"}, "a part in H2"),
        ("H4", {"method": "sgd", "n": 5}, "at least 10"),
        ("H4", {"n": 0}, "at least 1"),
        ("H4", {"seeds": 0}, "seeds=0"),
        ("H4", {"n": 10**8}, "--force"),
        ("H4", {"d": "10^400", "force": True}, "no machine"),
        ("H40", {"method": "order-3"}, "--force"),
        ("a H2", {"method": "neurons"}, "numbers"),
        (Linear(), {"method": "neurons"}, "first layer is dense"),
        (ld.TwoLayer("H4", estimand="H2"), {"method": "sgd"}, "Leave out the estimand"),
    ],
)
def test_bad_requests_are_refused(model, options, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.learn(model, **({"d": 6, "n": 50} | options))
