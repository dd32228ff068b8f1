import json
import re
from dataclasses import replace

import numpy as np
import pytest

import lowdeg as ld
from lowdeg.cli._app import main
from lowdeg.estimators.low_degree._optimal import Optimal
from lowdeg.models._adapter import adapt
from lowdeg.studies.learning._figure import Prediction
from lowdeg.studies.validation._contest import _halfway
from lowdeg.studies.validation._sizes import contest_for
from lowdeg.studies.validation._validate import _deep

QUICK = ["validate", "H2", "--d", "5", "--trials", "60", "--json"]


def test_the_command_agrees_and_writes_a_self_contained_report(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(QUICK) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads((tmp_path / "out/validate/results.json").read_text())
    assert printed["agrees"] is True
    assert printed["hierarchical"] is None
    assert {row["order"] for row in printed["rows"]} == {1, 2}
    assert all(abs(row["z"]) < 4 and row["allowance"] == 0 for row in printed["rows"])
    assert printed["kernel"][-1]["mse"] < 1e-6
    page = (tmp_path / "out/validate/report.html").read_text()
    assert all(part in page for part in ("Simulation agrees", "<math", "<svg"))
    assert {row["method"] for row in printed["learning"]} == {"kernel", "order-2", "neurons"}
    opening = page[page.index("</h1>") : page.index("<h2")]
    assert re.findall('<(p class="answer|figure|table)', opening) == ['p class="answer', "figure", "table"]
    assert "The steps, derived" in page.partition("<details")[0]
    assert not re.search(r'(src|href)="(?!#|data:)', page)


@pytest.mark.slow
@pytest.mark.parametrize("part", ["prediction", "estimator"])
def test_a_wrong_prediction_or_a_wrong_estimator_makes_it_fail(part, capsys, tmp_path, monkeypatch):
    error, coefficients = Optimal.error, Optimal.coefficients
    if part == "prediction":
        monkeypatch.setattr(Optimal, "error", lambda self, n: error(self, 2 * n))
    else:
        monkeypatch.setattr(Optimal, "coefficients", lambda *a: {g: c / 2 for g, c in coefficients(*a).items()})
    assert main([*QUICK, "--out", str(tmp_path)]) == 1
    assert json.loads(capsys.readouterr().out)["agrees"] is False
    page = (tmp_path / "report.html").read_text()
    assert "disagrees" in page[: page.index("<figure")]
    assert "Simulation disagrees" in page


@pytest.mark.slow
def test_a_truncated_activation_states_its_allowance():
    result = ld.validate("tanh", d=5, trials=40)
    assert result.agrees
    assert {row.allowance for row in result.rows if row.order == 1} == {0}
    assert all(0 < row.allowance < 1e-4 for row in result.rows if row.order == 2)
    assert "for truncation" in " ".join(result.text(details=True).split())


@pytest.mark.parametrize(
    ("activation", "options", "message"),
    [
        ("a H2", {}, "symbols"),
        ("H2", {"d": 1}, "d=1"),
        ("H2", {"trials": 1}, "trials=1"),
        ("H2", {"trials": 10**8}, "--force"),
        ("H500", {}, "--force"),
        (ld.TwoLayer("H2", first_layer="uniform"), {}, "use `simulate`"),
    ],
)
def test_bad_input_is_explained(activation, options, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.validate(activation, **options)


@pytest.mark.slow
def test_the_default_figure_shows_order_two_beating_the_kernel_and_the_neurons_far_below():
    comparison = contest_for(adapt("H4"), None, 2, 0, False)
    errors = {row.method: row.mse for row in replace(comparison, counts=comparison.counts[-1:]).run()}
    assert errors["order-2"] < errors["kernel"] - 0.05
    assert errors["neurons"] < errors["kernel"] / 5


def test_the_figure_marks_each_step_halfway_down_with_its_exponent():
    counts = np.geomspace(10, 1e4, 200)
    curve = Prediction("kernel", "exact", tuple(counts), tuple(1 / (1 + counts / 300)))
    assert _halfway(curve, ld.thresholds("H4", order=1)) == (pytest.approx(300, rel=1e-3), 4)
    assert _halfway(curve, ld.thresholds("H1 + H3", order=1)) == (pytest.approx(900, rel=1e-3), 3)


@pytest.mark.slow
def test_the_default_derives_the_talks_steps_tells_the_orders_apart_and_adds_the_hierarchical_run():
    result = ld.validate(d=10, trials=120)
    assert result.agrees
    assert result.separation > 4
    assert [str(step.beta) for steps in result.thresholds for step in steps.steps] == ["4", "7/2"]
    assert {"refined", "polynomial"} <= {row.method for row in result.hierarchical.rows}
    assert "What depth buys" in result.text(details=True)
    assert len(str(result).splitlines()) <= 30
    found = [(row.method, str(row.limit), row.kernel) for row in result.exponents]
    assert found == [("order-1", "4", 4), ("order-2", "7/2", 4), ("order-2", "7/4", 2), ("paper", "3/2", 2)]
    assert all(abs(row.beta - row.predicted) < 4 * row.stderr for row in result.exponents)
    assert [type(block).__name__ for block in result._shown()[1][:3]] == ["Answer", "Plot", "Table"]
    wrong = replace(result, exponents=tuple(replace(row, beta=row.beta + 9) for row in result.exponents))
    assert "Not all in this run: 0 of 4" in str(wrong)


@pytest.mark.slow
def test_no_fit_of_the_main_report_is_worse_than_the_mean():
    """The mean has the error 1. Fits lose to it where samples are few, so the figure's larger n are left out."""
    contest = contest_for(adapt("H4"), None, 200, 0, False)
    rows = replace(contest, counts=[n for n in contest.counts if n <= 1024]).run()
    assert {(row.method, row.seed) for row in rows} >= {("neurons", 1), ("kernel", 1), ("order-2", 1)}
    # A mean of T squared Gaussian errors has the relative standard error sqrt(2 / T).
    assert max(row.mse for row in rows) < 1 + 2 * np.sqrt(2 / 4000)
    assert max(row.mse for row in _deep(200, 0).rows) < 1 + 2 * np.sqrt(2 / 10_000)
