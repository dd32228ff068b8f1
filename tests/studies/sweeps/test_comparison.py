import re
import subprocess
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import lowdeg as ld
from lowdeg.display._blocks import Plot, Statement, Table
from lowdeg.display._panel import COLOURS
from lowdeg.display._plots import draw
from lowdeg.studies._outline import Outline
from lowdeg.studies.sweeps._comparison import Comparison
from lowdeg.studies.sweeps._spec import Spec


def compared(folder, grid, **options):
    result = ld.sweep({"command": "thresholds", "options": options, "grid": grid}, out=folder, workers=1)
    assert str(ld.load(folder)) == str(result)
    blocks = result._shown()[1]
    (table,) = (block for block in blocks if isinstance(block, Table))
    (statement,) = (block.text for block in blocks if isinstance(block, Statement))
    assert result.latex().count(r"\begin{tabular}") == sum(isinstance(block, Plot) for block in blocks) == 1
    return result, table, statement


@pytest.mark.slow
def test_three_activations_over_three_orders_give_one_table_that_compiles(tmp_path):
    result, table, statement = compared(tmp_path, {"activation": ["relu", "tanh", "erf"], "order": [1, 2, 3]})
    assert table.columns == ["activation", "mode", "order 1", "order 2", "order 3"]
    assert ["relu", 4, 4, Fraction(7, 2), Fraction(10, 3)] in table.rows
    assert ["tanh", 3, 3, 3, Fraction(8, 3)] in table.rows
    assert len(result.to_frame()) == 3 * len(table.rows)
    assert "These exponents are exact." in statement
    assert r"$4$ & $\frac{10}{3}$ \\" in result.latex(columns=["mode", "order 3"])
    body = result.latex() + result.latex(prose=True)
    source = r"\documentclass[12pt]{article}\usepackage{amsmath}\begin{document}" + body + r"\end{document}"
    (tmp_path / "table.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "table"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    assert re.findall("Overfull.*", run.stdout) == []


@pytest.mark.slow
def test_later_steps_standings_and_failed_cells_are_told(tmp_path):
    result, table, statement = compared(tmp_path, {"label_degree": [1, 2, "inf", 40]}, activation="H3 + H4")
    assert table.columns == ["mode", "D = 1", "D = 2", "D = inf", "D = 40"]
    assert table.rows == [
        [3, 3, 3, Fraction(5, 2), ""],
        [4, 4, 3, Fraction(5, 2), ""],
        ["4, step 2", "", Fraction(7, 2), "", ""],
        ["standing", "proved", "proved", "counted", "failed"],
    ]
    assert all(words in statement for words in ("heuristic", "only in part", "Gaussian label noise"))
    ax = result.plot(ax=Figure().subplots())
    assert [line.get_label() for line in ax.lines] == ["D = 1", "D = 2", "D = inf"]
    # At gamma = 1, mode 3 and 3/4 of mode 4 are learnt at beta = 3.
    assert ax.lines[1].get_xydata().tolist()[:4] == [[0, 1], [3, 0.5], [3, 0.125], [3.5, 0]]


@pytest.mark.slow
def test_other_axes_go_down_and_a_cell_may_have_no_step(tmp_path):
    grid = {"order": [1, 2], "method": ["exact", "counting"], "modes": [2, 4]}
    _, table, _ = compared(tmp_path, grid, activation="H4")
    assert table.columns == ["method", "modes", "mode", "order 1", "order 2"]
    assert ["exact", "2", "any", "no step", "no step"] in table.rows
    assert ["counting", "4", 4, 4, Fraction(7, 2)] in table.rows
    assert ["counting", "4", "standing", "counted", "counted"] in table.rows


def test_no_staircase_hides_an_identical_one():
    spec = Spec("thresholds", {}, {"activation": ["tanh", "erf", "sign"], "order": [1, 2]}, [None])
    same = Outline([(1, "1")], "exact", [], [0, 1, 2], [1, 0.5, 0.5], "")
    *_, plot = Comparison(spec, [same] * 6).blocks()
    figure = draw(plot)
    (ax,) = figure.axes
    ax.get_legend().remove()
    figure.set_dpi(200)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    seen = Counter(map(bytes, np.array(canvas.buffer_rgba())[..., :3].reshape(-1, 3)))
    assert min(seen[bytes.fromhex(colour[1:])] for colour in COLOURS[:3]) > 1000
    assert len({float(line.get_ydata()[0]) for line in ax.lines if len(line.get_ydata()) == 1}) == 2


def swept(folder, command, grid, **options):
    return ld.sweep({"command": command, "options": options, "grid": grid}, out=folder, workers=1)


def test_other_sweeps_typeset_their_exact_cells_and_say_how_they_stand(tmp_path):
    latex = swept(tmp_path, "phases", {"activation": ["H3", "H4"]}).latex()
    assert latex.count(r"\begin{tabular}") == 1
    assert r"$\frac{E}{2} + 3$" in latex
    assert "These rows are exact." in latex


def test_a_sweep_of_bayes_keeps_each_alpha_apart(tmp_path):
    result = swept(tmp_path, "bayes", {"activation": ["H1 + H2"]}, alpha=[1, 2], beta=1)
    (table,) = (block for block in result._shown()[1] if isinstance(block, Table))
    shown = [(row[table.columns.index("alpha")], row[table.columns.index("mmse")]) for row in table.rows]
    assert shown == [(row.alpha, row.mmse) for row in ld.bayes("H1 + H2", alpha=[1, 2], beta=1).rows]


def test_a_mode_that_one_cell_lacks_has_a_dash_there():
    spec = Spec("thresholds", {}, {"order": [1, 2]}, [None])
    first = Outline([(1, "1")], "exact", ["no label noise"], [], [], "")
    second = Outline([(1, "1"), (4, "7/2")], "exact", ["no label noise", "m = d*gamma"], [], [], "")
    table, statement = Comparison(spec, [first, second]).blocks()
    assert table.rows == [[1, 1, 1], [4, None, Fraction(7, 2)]]
    assert statement.text.endswith("All assume no label noise. Those at order 2 assume m = d*gamma.")
