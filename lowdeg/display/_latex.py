"""Blocks as LaTeX to paste into a paper. It needs no package but amsmath, and fits the page of a plain article."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from lowdeg._errors import LowdegError
from lowdeg.display import _breaking
from lowdeg.display._blocks import Block, Equals, Facts, Heading, Statement, Table, Text, opened
from lowdeg.display._formulas import as_symbol, formula_latex, is_typeset
from lowdeg.display._tex import tex_letter
from lowdeg.display._text import answer_first, right_aligned
from lowdeg.display._values import as_text, is_diagram, is_formula, is_numeric, long_integers, shortened

# In points. The line of `\documentclass{article}` is 345 wide at 10 pt, and 325 of those units at 12 pt.
_PAGE = 322
_WIDEST_CELL = 140
_COLUMN_GAP = 8
_MOST_LINES = 24
# The widths of letters in each size, as a share of the normal ones.
_FONT_SIZES = {"": 1.0, r"\small": 0.94, r"\footnotesize": 0.87, r"\scriptsize": 0.81}


class _Cell(NamedTuple):
    latex: str
    width: float
    lines: int = 1


@long_integers()
def render_latex(blocks: Iterable[Block], *, prose: bool) -> str:
    """Typeset the tables and formulas. Without prose, warnings stay as comments, and settings give way to tables."""
    blocks = answer_first(blocks)
    # Where a result has nothing but words, those are what was asked for.
    prose = prose or not any(isinstance(block, Facts | Table) for block in blocks)
    has_table = any(isinstance(block, Table) for block in blocks)
    moved: list[str] = []
    parts: list[str] = []
    for block in blocks:
        match block:
            case Heading(text) if prose:
                parts.append(rf"\subsection*{{\raggedright {_escape(text)}}}")
            case Text() if prose or isinstance(block, Statement):
                parts.append(_paragraph(block.parts))
            case Text() if block.tone in ("bad", "warning"):
                parts.append(textwrap.fill(block.text, 100, initial_indent="% ", subsequent_indent="% "))
            case Facts(values):
                formulas = {name: value for name, value in values.items() if getattr(value, "free_symbols", None)}
                rest = [[as_symbol(name), value] for name, value in values.items() if name not in formulas]
                if rest and (prose or not has_table):
                    parts += _table(Table(["", ""], rest, digits=6), moved)
                parts += _displays({_name(name): value for name, value in formulas.items()}, 6)
            case Table():
                parts += [_paragraph([block.caption])] if prose and block.caption else []
                parts += _table(block, moved)
    return "\n\n".join(parts)


def with_columns(blocks: Sequence[Block], columns: Sequence[str]) -> list[Block]:
    """Keep the tables that have all these columns, cut down to them. If none has, one from the details is taken."""
    tables = [block for block in opened(blocks) if isinstance(block, Table)]
    if not tables:
        raise LowdegError("This result has no table. Leave out columns.")
    fitting = [table for table in tables if set(columns) <= set(table.columns)]
    if not columns or not fitting:
        offered = dict.fromkeys(", ".join(table.columns) for table in tables)
        raise LowdegError(f"No table has the columns {list(columns)}. Choose from {'; or from '.join(offered)}.")
    chosen = [table for table in fitting if table in blocks] or fitting[:1]
    first = next((place for place, block in enumerate(blocks) if isinstance(block, Table)), 0)
    if len(chosen) == 1:  # It stands where the main table stood.
        others = [block for block in blocks if not isinstance(block, Table)]
        return [*others[:first], _narrowed(chosen[0], columns), *others[first:]]
    kept = [block for block in blocks if not isinstance(block, Table) or block in chosen]
    return [_narrowed(block, columns) if isinstance(block, Table) else block for block in kept]


def _narrowed(table: Table, columns: Sequence[str]) -> Table:
    places = [table.columns.index(name) for name in columns]
    rows = [[row[place] for place in places] for row in table.rows]
    has_symbols = any(getattr(cell, "free_symbols", None) for row in rows for cell in row)
    return replace(table, columns=columns, rows=rows, where=table.where if has_symbols else ())


def _paragraph(parts: Iterable[object]) -> str:
    """Set ragged right, since TeX cannot hyphenate a formula or a user's text."""
    words = (_inline(part) if is_typeset(part) else _escape(as_text(part, 4)) for part in parts)
    return "\\begin{flushleft}\n" + "".join(words) + "\n\\end{flushleft}"


def _inline(value: object) -> str:
    latex = formula_latex(value, 4)
    if _breaking.width(latex) <= _PAGE:
        return f"${latex}$"
    left, right = (latex.split(" ", 2)[:2], value.value) if isinstance(value, Equals) else ([], value)
    return "$" + " ".join([*left, r" \allowbreak ".join(_breaking.lines(shortened(right, 4), 0.9 * _PAGE))]) + "$"


def _name(name: str) -> str:
    return formula_latex(symbol, 0) if is_formula(symbol := as_symbol(name)) else rf"\text{{{_escape(name)}}}"


def _displays(formulas: Mapping[str, object], digits: int) -> Iterator[str]:
    """Set named formulas one below the other, each on as many lines as it needs."""
    if not formulas:
        return
    margin = max(map(_breaking.width, formulas))
    apart = margin > _PAGE / 3
    rows = []
    for name, formula in formulas.items():
        first, *rest = _breaking.lines(shortened(formula, digits), _PAGE - 25 - (0 if apart else margin))
        rows += [f"&{name}", f"&= {first}"] if apart else [f"{name} &= {first}"]
        rows += [rf"&\quad {line}" for line in rest]
    joint = " \\displaybreak[0] \\\\\n" if len(rows) > 10 else " \\\\\n"
    yield "\\begin{align*}\n" + joint.join(rows) + "\n\\end{align*}"


def _table(table: Table, moved: list[str]) -> Iterator[str]:
    """A long formula moves below the table, under a numbered name.

    A wide table takes a smaller font. One that is still too wide, or too long, continues in further ones.
    """
    below: dict[str, object] = {}

    def cell(column: str, value: object) -> _Cell:
        made = _cell(value, table.digits)
        if made.width <= _WIDEST_CELL or not is_formula(value):
            return made
        word = column if re.fullmatch("[A-Za-z]{1,9}", column) else "F"
        moved.append(word)
        name = f"{_name(word)}_{{{moved.count(word)}}}"
        below[name] = value
        return _Cell(f"${name}$", _breaking.width(name))

    header = [_cell(as_symbol(name), table.digits) for name in table.columns]
    body = [[cell(name, value) for name, value in zip(table.columns, row, strict=True)] for row in table.rows]
    natural = [max(cell.width for cell in column) for column in zip(header, *body, strict=True)]
    font, widths = _largest_font(natural)
    letters = ["r" if right else "l" for right in right_aligned(table)]
    for columns in _column_groups(widths, body):
        for page in _pages(body):
            top, *rows = (" & ".join(row[i].latex for i in columns) + r" \\" for row in (header, *page))
            if any(table.columns):
                rows = [r"\hline", top, r"\hline", *rows, r"\hline"]
            opening = rf"\begin{{center}}\setlength{{\tabcolsep}}{{{_COLUMN_GAP // 2}pt}}"
            opening += r"\renewcommand{\arraystretch}{1.3}" + font
            alignment = "".join(letters[i] for i in columns)
            yield "\n".join([opening, rf"\begin{{tabular}}{{{alignment}}}", *rows, r"\end{tabular}", r"\end{center}"])
    yield from _displays(below, table.digits)
    if table.where:
        listed = [part for value in table.where for part in (value, ", ")]
        yield _paragraph(["Here ", *listed[:-1], "."])


def _largest_font(natural: Sequence[float]) -> tuple[str, list[float]]:
    """The largest font in which these columns fit side by side, or else the normal one, with their widths in it."""
    fonts = [(font, [share * width + _COLUMN_GAP for width in natural]) for font, share in _FONT_SIZES.items()]
    return next(((font, widths) for font, widths in fonts if sum(widths) <= _PAGE), fonts[0])


def _pages(body: Sequence[Sequence[_Cell]]) -> list[list[Sequence[_Cell]]]:
    pages: list[list[Sequence[_Cell]]] = [[]]
    for row in body:
        if pages[-1] and sum(max(cell.lines for cell in cells) for cells in (*pages[-1], row)) > _MOST_LINES:
            pages.append([])
        pages[-1].append(row)
    return pages


def _column_groups(widths: Sequence[float], body: Sequence[Sequence[_Cell]]) -> list[list[int]]:
    """Split the columns into groups that fit. Each repeats the first columns, as far as they tell the rows apart."""
    keys = 1
    while len({tuple(row[:keys]) for row in body}) < len(body) and keys < len(widths):
        if sum(widths[: keys + 1]) > _PAGE - max(widths):
            break
        keys += 1
    groups = [list(range(keys))]
    for column in range(keys, len(widths)):
        if len(groups[-1]) > keys and sum(widths[i] for i in groups[-1]) + widths[column] > _PAGE:
            groups.append(list(range(keys)))
        groups[-1].append(column)
    return groups


def _cell(value: object, digits: int) -> _Cell:
    if is_typeset(value) or is_numeric(value):
        latex = formula_latex(value, digits)
        return _Cell(f"${latex}$", _breaking.width(latex))
    text = as_text(value, digits)
    if is_diagram(value):
        latex, width = rf"\texttt{{{_escape(text)}}}", 5.25 * len(text)
    else:
        latex, width = _escape(text), sum(map(_letter_width, text))
    if width > _WIDEST_CELL:
        box = rf"\parbox[t]{{{_WIDEST_CELL / 10:g}em}}{{\raggedright {latex}\strut}}"
        return _Cell(box, _WIDEST_CELL, 1 + int(width / _WIDEST_CELL))
    return _Cell(latex, width)


def _letter_width(letter: str) -> float:
    if letter in " fijlrst.,:;'()-[]":
        return 4.0
    return 5.6 if letter in "abcdeghknopquvxyz0123456789^_*/" else 10.3 if ord(letter) < 0x180 else 45


def _escape(text: str) -> str:
    """Keep text as text. A word too wide for a cell may break anywhere."""
    words = [(word, sum(map(_letter_width, word)) > _WIDEST_CELL) for word in text.split(" ")]
    return " ".join((r"\allowbreak{}" * long).join(map(tex_letter, word)) for word, long in words).replace("--", "-{}-")
