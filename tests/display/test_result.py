import csv
import io
import json
import re
from dataclasses import FrozenInstanceError, dataclass
from fractions import Fraction
from html.parser import HTMLParser

import numpy as np
import pytest
import sympy
from matplotlib import pyplot, rcParams
from matplotlib.figure import Figure

import lowdeg as ld
from lowdeg.display._blocks import Answer, Equals, Facts, Gallery, Heading, Plot, Sources, Table, Text
from lowdeg.display._files import csv_text, write_file
from lowdeg.display._plots import literal
from lowdeg.display._result import Result

ALPHA, GAMMA = sympy.symbols("alpha gamma")
SHAPE = ALPHA**2 / (ALPHA**2 + GAMMA)
MARKUP = '<script>alert(1)</script> "><img src=x> $\\broken{$ [bold]_%&\x1b[2J'


@dataclass(frozen=True)
class Row:
    beta: Fraction
    shape: sympy.Expr
    diagram: ld.Diagram
    error: float


@dataclass(frozen=True)
class Example(Result):
    rows: tuple[Row, ...]
    _name: str

    def _title(self):
        return self._name

    def _blocks(self):
        yield Heading(self._name)
        yield Text(self._name, tone="good")
        yield Answer("{} steps at {}.", self._name, Equals("beta", Fraction(7, 2), ">="))
        yield Sources("maillard2024", "semerjian2025", "maillard2024")
        yield Facts({self._name: self._name, "symbol": sympy.Symbol(self._name)})
        yield Table(
            ["beta", "shape", "diagram", self._name], [list(vars(row).values()) for row in self.rows], self._name
        )
        yield Gallery([row.diagram for row in self.rows], self._name)
        yield Plot("first", self._draw, self._name)
        yield Plot("second", lambda *panels: [self._draw(panel) for panel in panels], panels=2)

    def _draw(self, panel):
        panel.line(0, [0, 1], [1, 0], label=literal(self._name))
        panel.ax.legend()


def example(name="Steps"):
    triangle, edge = ld.Diagram("0-1:2 0-2:2 1-2:2"), ld.Diagram("0-1:4")
    return Example(
        (Row(Fraction(7, 2), SHAPE, triangle, np.float32(0.25)), Row(Fraction(4), SHAPE, edge, np.nan)), name
    )


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return example(MARKUP).save(tmp_path_factory.mktemp("report") / "new" / "folder").parent


def test_a_result_is_frozen_and_prints_as_a_table():
    result = example()
    assert re.search(r"7/2 +alpha\*\*2/\(alpha\*\*2 \+ gamma\) +0-1:2 0-2:2 1-2:2 +0.25\n", str(result))
    assert repr(result) == str(result)
    with pytest.raises(FrozenInstanceError):
        result.rows = ()


def test_json_is_strict_and_has_exact_quantities_as_strings(folder):
    data = json.loads((folder / "results.json").read_text(), parse_constant=pytest.fail)
    assert {name: data[name] for name in ("rows", "format_version")} == {
        "rows": [
            {"beta": "7/2", "shape": "alpha**2/(alpha**2 + gamma)", "diagram": "0-1:2 0-2:2 1-2:2", "error": 0.25},
            {"beta": "4", "shape": "alpha**2/(alpha**2 + gamma)", "diagram": "0-1:4", "error": None},
        ],
        "format_version": 1,
    }


def test_latex_typesets_formulas_and_escapes_text():
    latex = example("50% of a_b & $c").latex(prose=True)
    assert r"$\frac{7}{2}$ & $\frac{\alpha^{2}}{\alpha^{2} + \gamma}$" in latex
    assert r"50\% of a\_b \& \$c" in latex


def test_jupyter_gets_latex_and_drawings_and_no_markup_from_text():
    page = Page(example(MARKUP)._repr_html_())
    assert r"$\displaystyle \frac{7}{2}$" in page.text
    assert "script" not in page.tags
    sources = [value for name, value in page.attributes if name == "src"]
    assert len(sources) == 4
    assert all(source.startswith("data:image/svg+xml") for source in sources)


def test_a_report_needs_nothing_outside_itself(folder):
    html = (folder / "report.html").read_text()
    page = Page(html)
    assert {"math", "mfrac", "svg", "table"} <= set(page.tags)
    assert "mfenced" not in page.tags  # Chromium does not know it.
    assert not re.search("https?:", html)
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    links = {value for name, value in page.attributes if name.endswith(("href", "src"))}
    assert links
    assert links <= {f"#{name}" for name in ids}


def test_text_stays_text_in_a_report_and_a_terminal(folder):
    page = Page((folder / "report.html").read_text())
    assert not {"script", "img"} & set(page.tags)
    assert page.text.count("<script>alert(1)</script>") >= 9
    assert "\x1b" not in str(example(MARKUP))


def test_figures_are_saved_as_vectors_and_as_png(folder):
    starts = {"svg": b"<?xml", "pdf": b"%PDF", "png": b"\x89PNG"}
    for kind, start in starts.items():
        assert (folder / "figures" / f"second.{kind}").read_bytes().startswith(start)


def test_a_result_gives_a_frame_and_plots_without_changing_the_users_style():
    result, before = example(), dict(rcParams)
    assert list(result.to_frame()["beta"]) == [Fraction(7, 2), 4]
    assert len(result.plot("second").figure.axes) == 2
    mine = pyplot.subplots()[1]
    assert result.plot(ax=mine) is mine
    assert len(mine.lines) == 1
    assert {**rcParams, "backend": None} == {**before, "backend": None}
    with pytest.raises(ld.LowdegError, match="Choose from first, second"):
        result.plot("third")
    with pytest.raises(ld.LowdegError, match="2 panels"):
        result.plot("second", ax=[mine] * 3)
    pyplot.close("all")


@pytest.mark.parametrize("text", ["=1+1", "+z", "-z^2", "@SUM(A1)", "\t=1", " =1", "\r=1"])
def test_text_is_no_formula_to_a_spreadsheet(text):
    header, row = csv.reader(io.StringIO(csv_text([text, "number"], [[text, -1.5]])))
    assert header[0][0] == row[0][0] == "'"
    assert row[1] == "-1.5"


def test_a_failed_write_leaves_no_draft(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(ld.LowdegError, match=r"Cannot write to .*taken"):
        write_file(tmp_path / "taken", "text")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_a_result_opens_with_its_answer_in_every_format(folder):
    assert str(example()).startswith("Steps\n\nSteps steps at beta >= 7/2.")
    assert (
        Page(example()._repr_html_()).text.split("Steps", 1)[1].startswith(r"Steps steps at $\beta \ge \frac{7}{2}$.")
    )
    assert r"Steps steps at $\beta \ge \frac{7}{2}$." in example().latex(prose=True).split("\n\n")[0]
    assert re.search(r'</h1>\s*<p class="answer[^\n]*<mo>&ge;</mo>', (folder / "report.html").read_text())


def test_bibtex_gives_each_source_once_and_the_report_names_them(folder):
    bibtex = example().bibtex()
    assert re.findall(r"@\w+\{(\w+),", bibtex) == ["maillard2024", "semerjian2025"]
    assert "  author = {Semerjian, Guilhem},\n" in bibtex
    assert "Zdeborová (2024)" in (folder / "report.html").read_text(encoding="utf-8")


def test_numbers_too_large_for_a_float_make_tables():
    result = ld.mmse("H40", order=1, d=10**6, beta=[40, 60])
    assert list(result.to_frame()["n"]) == [10**240, 10**360]
    assert result.to_frame()["mmse"].dtype == float
    assert "1e+360" in str(result)
    assert "$10^{360}$" in result.latex()
    assert "$10^{360}$" in result._repr_html_()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_axis_of_numbers_too_large_for_a_float_stays_finite():
    ax = ld.mmse("H40", order=1, d=10**6, beta=[40, 60]).plot(ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    assert 1e240 < ax.get_xlim()[1] < float("inf")


@pytest.mark.slow
def test_every_kind_of_result_opens_with_an_answer_and_composes_on_one_axes(results):
    for result in results:
        blocks = result._shown()[1]
        assert any(isinstance(block, Answer) for block in blocks), result.command
        assert 'class="answer' in result._repr_html_()
        if any(isinstance(block, Plot) for block in blocks):
            ax = result.plot(ax=Figure().subplots(), label="mine", color="#123456", lw=3)
            names = {text.get_text().partition(",")[0] for text in ax.get_legend().get_texts()}
            assert {name for name in names if not name.startswith("Drawn at")} == {"mine"}
            assert {line.get_color() for line in ax.lines} <= {"#123456"}, result.command
