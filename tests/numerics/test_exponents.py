import math
from fractions import Fraction
from pathlib import Path

import exponents
import numpy as np
import pandas
import pytest

import lowdeg as ld
from lowdeg.models._adapter import adapt
from lowdeg.predictions.spectra._curve import ErrorCurve
from lowdeg.studies.learning._expected import exponent
from lowdeg.studies.learning._task import Task
from lowdeg.studies.learning.methods._choice import chosen

PAGE = Path(__file__).parents[2] / "docs" / "measuring.md"
# The range of d that a run must cover, the derived limit and the kernel's exponent.
CLAIMS = {
    "h2-narrow": (512, 4096, "3/2", 2),
    "h2-sqrt": (256, 2025, "7/4", 2),
    "h3": (128, 256, "8/3", 3),
    "h4-order-2": (64, 128, "7/2", 4),
    "h4-order-1": (32, 64, "4", 4),
    "paper-k1": (256, 2025, "3/2", 2),
    "paper-k2": (36, 100, "5/2", 4),
}
# Algorithm 1's curve is no exact one, so its slope is held to a range.
RANGES = {"paper-k1": (1.4, 1.6), "paper-k2": (2.25, 2.6)}


def as_learn_gives_it(name):
    """The exponent of the committed table, beside today's predictions for the run's model."""
    run, table = exponents.RUNS[name], pandas.read_csv(exponents.path_of(name))
    model = adapt(run.model)
    tasks = [Task(model, model.sizes(d, **run.width), degrees=run.degrees) for d in run.teachers]
    methods = [chosen(task, run.method)[run.method] for task in tasks]
    fits = zip(table.d, table.seed, np.log(table.n), table.mse, strict=True)
    return exponent(run.method, methods, fits, exponents.LEVEL, run.width)


@pytest.mark.parametrize("name", exponents.RUNS)
def test_the_committed_runs_show_the_derived_exponents(name):
    smallest, largest, limit, kernel = CLAIMS[name]
    row = as_learn_gives_it(name)
    assert exponents.measured(name) == f"{row.beta:.2f} ± {row.interval[1] - row.beta:.2f}"
    assert f"| {exponents.measured(name)} | {row.predicted:.2f} | {limit} | {kernel} |" in PAGE.read_text()
    assert (row.crossings[0].d, row.crossings[-1].d) == (smallest, largest)
    assert (row.limit, row.kernel) == (Fraction(limit), kernel)
    assert row.interval[1] - row.beta <= 0.15
    assert row.limit == kernel or row.interval[1] < kernel
    if name in RANGES:
        assert RANGES[name][0] <= row.beta <= RANGES[name][1]
    else:
        assert abs(row.beta - row.predicted) <= 3 * row.stderr


@pytest.mark.parametrize("name", exponents.RUNS)
def test_no_teacher_is_missing_from_a_table(name):
    table = pandas.read_csv(exponents.path_of(name))
    found = {d: set(rows.seed - exponents.FIRST_SEED) for d, rows in table.groupby("d")}
    assert found == {d: set(range(count)) for d, count in exponents.RUNS[name].teachers.items()}


def test_an_interrupted_run_goes_on_to_the_same_table(tmp_path, monkeypatch):
    monkeypatch.setattr(exponents, "RESULTS", tmp_path)
    monkeypatch.setitem(exponents.RUNS, "whole", exponents.Run("H2", "kernel", {8: 3}))
    monkeypatch.setitem(exponents.RUNS, "resumed", exponents.RUNS["whole"])
    for name, teachers in (("whole", 3), ("resumed", 1), ("resumed", 3)):
        exponents.extend(name, 8, teachers)
    assert exponents.path_of("whole").read_text() == exponents.path_of("resumed").read_text()


def predicted_curves(figure):
    """The lines of one of the paper's figures, over the range of its points."""
    frame = pandas.read_csv(exponents.RESULTS / f"paper-{figure}.csv")
    options = {name: frame[name].tolist()[0] for name in ("k", "epsilon", "link", "spectrum", "scale") if name in frame}
    model = ld.Compositional(**options)
    for d, rows in frame.groupby("d"):
        curve = ErrorCurve(model._typical_teacher(model._width(d)), "paper")
        count = math.comb(d + model.k - 1, model.k)
        for beta in np.linspace(rows.beta.min(), rows.beta.max(), 41):
            error, overlap = curve.error(d**beta, count), curve.overlap(d**beta, count)
            yield {"figure": figure, "d": d, "beta": beta, "mse": error, "feature_overlap": overlap}


@pytest.mark.slow
def test_the_stored_lines_of_the_papers_figures_are_the_predicted_curves(tmp_path):
    found = pandas.DataFrame(row for figure in range(2, 7) for row in predicted_curves(figure))
    path = tmp_path / "paper-predicted.csv"
    found.to_csv(path, index=False)
    stored = pandas.read_csv(exponents.RESULTS / path.name)
    remedy = f"If the prediction was meant to change, copy {path} to numerics/results and redraw the figures."
    assert found.to_numpy() == pytest.approx(stored.to_numpy(), abs=1e-3), remedy
