"""Blocks as plain text. A formula is never cut, and stays valid Python, so that it can be copied."""

import re
import textwrap
from collections.abc import Iterable, Mapping

from lowdeg.display._blocks import Answer, Block, Details, Facts, Heading, Table, Text
from lowdeg.display._values import as_text, is_formula, is_numeric, long_integers, printable

_WIDTH = 100
_NARROWEST = 16
_NO_BREAK = "\N{NO-BREAK SPACE}"
_UNBROKEN = re.compile(r"\b(mode|order|degree) \d| = ")


@long_integers()
def render_text(title: str, blocks: Iterable[Block], for_details: str) -> str:
    """Lay out everything but the figures and drawings. `for_details` is how the reader asks for those."""
    parts = [_paragraph(title)]
    for block in sorted(answer_first(blocks), key=lambda block: isinstance(block, Details)):
        match block:
            case Heading(text):
                parts.append(f"{printable(text)}\n{'=' * len(text)}")
            case Text():
                parts.append(_paragraph("".join(map(_unbroken, block.parts))))
            case Facts(values):
                parts.append(_facts(values))
            case Table():
                parts.append(_table(block))
            case Details():
                parts.append(_paragraph(f"{for_details} adds {block.summary}."))
    return "\n\n".join(part for part in parts if part)


def answer_first(blocks: Iterable[Block]) -> list[Block]:
    """Move the first answer to the front. Later ones belong to the results that this one holds."""
    blocks = list(blocks)
    answer = next((block for block in blocks if isinstance(block, Answer)), None)
    return sorted(blocks, key=lambda block: block is not answer)


def right_aligned(table: Table) -> list[bool]:
    """Mark the columns that hold only numbers."""
    return [all(row[i] is None or is_numeric(row[i]) for row in table.rows) for i in range(len(table.columns))]


def _paragraph(text: str, indent: int = 0) -> str:
    text = _UNBROKEN.sub(lambda found: found[0].replace(" ", _NO_BREAK), printable(text))
    lines = textwrap.wrap(text, _WIDTH - indent, break_long_words=False, break_on_hyphens=False)
    return ("\n" + " " * indent).join(lines).replace(_NO_BREAK, " ")


def _facts(values: Mapping[str, object]) -> str:
    """Settings stand on one line if they fit. Formulas stand one below the other."""
    line = "; ".join(f"{as_text(name)} = {as_text(value)}" for name, value in values.items())
    if len(line) <= _WIDTH and not any(getattr(value, "free_symbols", None) for value in values.values()):
        return line
    indent = max(map(len, values)) + 2
    return "\n".join(as_text(name).ljust(indent) + _to_the_margin(value, 6, indent) for name, value in values.items())


def _to_the_margin(value: object, digits: int, indent: int) -> str:
    """The last value of a line, continued below itself if it is too long and there is room."""
    text = _one_line(value, digits)
    if indent + len(text) <= _WIDTH or indent > _WIDTH - _NARROWEST:
        return text
    return _paragraph(f"({text})" if is_formula(value) else text, indent)  # Python reads on to the closing bracket.


def _one_line(value: object, digits: int) -> str:
    return " ".join(as_text(value, digits).splitlines())


def _unbroken(part: object) -> str:
    text = as_text(part, 4)
    return text if isinstance(part, str) else text.replace(" ", _NO_BREAK)


def _table(table: Table) -> str:
    header = [as_text(name) for name in table.columns]
    body = [[_one_line(value, table.digits) for value in row] for row in table.rows]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    rights = right_aligned(table)
    if not rights[-1]:
        indent = sum(width + 2 for width in widths[:-1])
        widths[-1] = min(widths[-1], max(_WIDTH - indent, _NARROWEST))
        for cells, row in zip(body, table.rows, strict=True):
            cells[-1] = _to_the_margin(row[-1], table.digits, indent)
    aligners = [str.rjust if right else str.ljust for right in rights]
    lines = [
        "  ".join(align(cell, width) for cell, width, align in zip(row, widths, aligners, strict=True)).rstrip()
        for row in (header, ["-" * width for width in widths], *body)
    ]
    if table.caption:
        lines.insert(0, _paragraph(table.caption))
    if table.where:
        lines.append("where")
    for value in table.where:
        item = f" {printable(str(value))}{'.' if value is table.where[-1] else ','}"
        if len(lines[-1] + item) > _WIDTH:
            lines.append(" " * len("where"))
        lines[-1] += item
    return "\n".join(lines)
