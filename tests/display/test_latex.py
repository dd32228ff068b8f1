import re
import subprocess
from fractions import Fraction

import pytest
import sympy
from sympy.parsing.sympy_parser import parse_expr

import lowdeg as ld
from lowdeg.display._blocks import Answer, Equals, Facts, Heading, Table, Text
from lowdeg.display._breaking import lines, width
from lowdeg.display._latex import render_latex

a, b, d, n = sympy.symbols("a b d n")
LONG = sympy.expand((3 * a - 7 * b + d) ** 5 + n)
FORMULAS = [
    LONG,
    1 - n * LONG / (d * sympy.expand((a - 2) ** 14 + b)),
    -(LONG**3) * (a + b) / 5,
    sympy.sqrt(2) * LONG - sympy.Rational(2, 3) * (b - LONG) ** -2,
]


def read_back(latex):
    text = re.sub(r"\\(bigl|bigr|big|left|right)\b", "", latex).replace(r"\cdot", "*")
    text = text.replace(r"\sqrt", "sqrt").replace("}{", ")/(").replace(r"\frac", "")
    return parse_expr(text.replace("{", "(").replace("}", ")"), transformations="all")


@pytest.mark.parametrize("formula", FORMULAS, ids=range(len(FORMULAS)))
def test_a_broken_formula_reads_as_the_whole_one(formula):
    broken = lines(formula, 200)
    assert len(broken) > 1
    assert max(map(width, broken)) <= 200
    point = {a: sympy.Rational(2, 7), b: sympy.Rational(3, 11), d: sympy.Rational(5, 3), n: sympy.Rational(1, 13)}
    assert sympy.expand(read_back(" ".join(broken)).subs(point) - formula.subs(point)) == 0


def test_prose_comes_only_on_request_but_a_warning_is_never_lost():
    blocks = [Heading("Title"), Answer("Words."), Text("Truncated.", tone="warning"), Table(["n"], [[1]], "Caption")]
    plain, full = (render_latex(blocks, prose=prose) for prose in (False, True))
    assert plain.startswith("% Truncated.\n")
    assert [(word in plain, word in full) for word in ("Title", "Words", "Caption")] == [(False, True)] * 3


def test_a_wide_table_continues_with_the_columns_that_name_its_rows():
    columns = ["method", "n", *(f"column {k}" for k in range(9))]
    rows = [[method, count, *range(100, 109)] for method in ("kernel", "neurons") for count in (8, 16)]
    latex = render_latex([Table(columns, rows)], prose=False)
    assert latex.count(r"\begin{tabular}") == latex.count("neurons & $16$") > 1
    assert [latex.count(f"${value}$") for value in range(100, 109)] == [4] * 9


def test_a_table_that_is_a_little_wide_is_set_smaller_and_stays_whole():
    latex = render_latex([Table([f"order {k}" for k in range(1, 9)], [[Fraction(10, 3)] * 8])], prose=False)
    assert (latex.count(r"\begin{tabular}"), bool(re.search(r"\\(small|\w+size)\b", latex))) == (1, True)


def awkward_blocks():
    text = r"50% of a_b & $c \x {π² 数} [1] " + "W" * 90
    yield Heading(text)
    yield Answer("{} gives {}.", text, Equals("n", LONG, ">="))
    yield Facts({text: text, "shape": FORMULAS[1], text * 2 + "!": None, "digits": 7**300 * a, "a" * 30: FORMULAS[3]})
    rows = [[text, formula, Fraction(2**90, 3**55), -1.5e-200, 10**400] for formula in FORMULAS]
    yield Table([text, "shape", "exact", "beta", "n"], rows * 2, text)
    yield Table(["n", "beta"], [[count, Fraction(count, 7)] for count in range(100)])


@pytest.mark.slow
def test_every_result_and_every_diagram_compiles_with_no_overfull_line(results, tmp_path):
    parts = [result.latex(prose=more, details=more) for result in results for more in (False, True)]
    assert all(parts)
    parts.append(render_latex(awkward_blocks(), prose=True))
    pictures = [diagram.tikz() for diagram in ld.diagrams(order=3, degrees=[2, 4])]
    parts.append("\\begin{center}\n" + "\\quad\n".join(pictures) + "\n\\end{center}")
    (tmp_path / "all.bib").write_text(
        "\n".join({entry for r in results for entry in r.bibtex().split("\n\n")}), "utf-8"
    )
    # Of the article's three sizes, 12 pt holds the fewest letters on a line.
    opening = r"\documentclass[12pt]{article}\usepackage{amsmath,tikz}\begin{document}"
    closing = r"\nocite{*}\bibliographystyle{plain}\bibliography{all}\end{document}"
    (tmp_path / "all.tex").write_text("\n\n".join([opening, *parts, closing]), "utf-8")
    for command in (["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all"], ["bibtex", "all"]):
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert run.returncode == 0, run.stdout[-2000:]
        assert re.findall(r"(?:Overfull|Warning--).*", run.stdout) == []


@pytest.mark.parametrize("name", [r"\input{x}", r"a}\def\b{", "50%", "$x$", r"\alpha\write18", "a^^5cinput"])
def test_the_name_of_a_symbol_stays_text(name):
    result = ld.thresholds(sympy.Symbol(name) * sympy.Symbol("z"), order=1)
    for text in (result.latex(), result.latex(prose=True), *re.findall(r'class="math">(.*?)<', result._repr_html_())):
        assert name not in text
    assert r"\text{" in result.latex()


@pytest.mark.slow
def test_the_thresholds_of_relu_take_half_a_page(tmp_path):
    box = r"\setbox0=\vbox{" + ld.thresholds("relu", order=3).latex() + "}"
    report = r"\typeout{heights \the\ht0,\the\textheight}"
    opening = r"\documentclass[12pt]{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "relu.tex").write_text("\n".join([opening, box, report, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "relu"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    height, page = map(float, re.search(r"heights ([\d.]+)pt,([\d.]+)pt", run.stdout).groups())
    assert page / 5 < height < page / 2
