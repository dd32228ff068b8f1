import re
import subprocess
import sys
from pathlib import Path

import pandas
import paper_scaling
import paper_spectra
import pytest

import lowdeg as ld
from lowdeg.studies.sweeps._spec import read_spec

ROOT = Path(__file__).parents[2]
SPECS = sorted((ROOT / "numerics").glob("*.toml"))


def committed(spec):
    return pandas.read_csv(ROOT / "numerics" / "results" / f"{spec.stem}.csv")


def rows_of(cell, table):
    for name, value in (cell.parameters | ({} if cell.seed is None else {"seed": cell.seed})).items():
        table = table[table[name].isin(value if isinstance(value, list) else [value])]
    return table


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS, ids=lambda path: path.stem)
def test_every_cell_of_every_spec_can_run(spec):
    plan = ld.sweep(spec, dry_run=True)
    assert (plan.failures, plan.seconds > 0) == ((), True)


@pytest.mark.parametrize("spec", SPECS, ids=lambda path: path.stem)
def test_a_committed_table_holds_the_cells_of_its_spec_and_no_others(spec):
    table = committed(spec)
    counts = [len(rows_of(cell, table)) for cell in read_spec(spec).cells()]
    assert min(counts) > 0
    assert sum(counts) == len(table)


@pytest.mark.slow
@pytest.mark.parametrize("spec", SPECS, ids=lambda path: path.stem)
def test_the_code_still_gives_the_committed_numbers(spec, tmp_path):
    cells = [cell for cell in read_spec(spec).cells() if not cell.seed]
    smallest = min(cell.parameters["d"] for cell in cells)
    # The last cell has the most samples, and so the steadiest fit.
    cell = [cell for cell in cells if cell.parameters["d"] == smallest][-1]
    stored = rows_of(cell, committed(spec))
    column = "mse" if "mse" in stored else "mmse"
    # Another BLAS rounds float32 sums differently, and an iterative fit carries that further.
    options = cell.parameters | ({} if cell.seed is None else {"seed": cell.seed})
    found = ld.sweep({"command": cell.command, "options": options}, out=tmp_path, workers=1).to_frame()
    # Adam's path is chaotic: rounding alone gives that error a standard deviation of 7%, over three BLAS kernels.
    tolerances = [4 * 0.07 if method == "sgd" else 0.02 for method in stored.get("method", stored[column])]
    expected = [pytest.approx(value, rel=rel, abs=1e-3) for value, rel in zip(stored[column], tolerances, strict=True)]
    assert list(found[column]) == expected


@pytest.mark.slow
def test_the_script_redraws_every_figure_and_prints_the_table_in_the_docs(tmp_path):
    command = [sys.executable, ROOT / "numerics" / "figures.py", "--out", tmp_path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    page = (ROOT / "docs" / "figures.md").read_text()
    assert printed.count("\n") == 10
    assert printed in page
    drawn = {path.name for path in tmp_path.iterdir()}
    assert drawn == set(re.findall(r"figures/([\w-]+\.p..)\)", page))
    assert drawn <= {path.name for path in (ROOT / "docs" / "figures").iterdir()}


def test_the_spectra_have_one_eigenvalue_a_feature():
    kinds = pandas.DataFrame(paper_spectra.spectra({"method": "paper"}, 6, 3.5)).kind.value_counts()
    assert (kinds.hermite, kinds.gaussian, kinds.edge) == (21, 21, 2)


@pytest.mark.parametrize("name", paper_scaling.TABLES)
def test_a_scaling_table_is_whole_and_its_summary_is_in_the_docs(name):
    _, cells, summary = paper_scaling.TABLES[name]
    table = pandas.read_csv(paper_scaling.RESULTS / f"{name}.csv")
    assert table[list(cells[0])].to_dict("records") == cells
    assert "\n".join(summary(table)) in (ROOT / "docs" / "figures.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", paper_scaling.TABLES)
def test_the_code_still_gives_a_scaling_table(name, tmp_path):
    measure, cells, _ = paper_scaling.TABLES[name]
    found = paper_scaling.complete(tmp_path / "table.csv", measure, cells[:1])
    stored = pandas.read_csv(paper_scaling.RESULTS / f"{name}.csv")[:1]
    assert found.to_numpy() == pytest.approx(stored.to_numpy(), rel=0.02)
