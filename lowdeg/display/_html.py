"""Blocks as HTML: a page that needs no network and runs no script, or a fragment for Jupyter."""

import base64
import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from html import escape
from importlib.resources import files
from typing import Any

from lowdeg._version import __version__
from lowdeg.display._blocks import Block, Facts, Gallery, Heading, Plot, Table, Text
from lowdeg.display._diagrams import diagram_svg
from lowdeg.display._latex import formula_latex
from lowdeg.display._mathml import mathml
from lowdeg.display._text import right_aligned
from lowdeg.display._values import as_text, is_diagram, is_formula, printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_KEY = "The square is the test point, circles are samples, and each line is one inner product."


def render_page(title: str, blocks: Iterable[Block], figures: Mapping[str, bytes]) -> str:
    """Write a whole report. `figures` holds the SVG of each plot by name."""
    sheet = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    body = "\n".join(_Writer(figures, notebook=False).block(block) for block in blocks)
    name = escape(printable(title))
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{name}</title>\n<style>\n{sheet}</style>\n</head>\n<body>\n<main>\n<h1>{name}</h1>\n{body}\n"
        f"<footer>Made by lowdeg {__version__}</footer>\n</main>\n</body>\n</html>\n"
    )


def render_fragment(title: str, blocks: Iterable[Block]) -> str:
    """Write a notebook's output, with formulas in LaTeX for its typesetter. Figures are left to `plot()`."""
    writer = _Writer({}, notebook=True)
    heading = f"<p><b>{writer.text(title)}</b></p>" if title else ""
    return f"<div>{heading}{''.join(writer.block(block) for block in blocks)}</div>"


class _Writer:
    def __init__(self, figures: Mapping[str, bytes], *, notebook: bool) -> None:
        self.figures = figures
        self.notebook = notebook

    def block(self, block: Block) -> str:
        match block:
            case Heading(text):
                return f"<h4>{self.text(text)}</h4>" if self.notebook else f"<h2>{self.text(text)}</h2>"
            case Text():
                return f'<p class="{block.tone}">{self.text(block.text)}</p>'
            case Facts(values):
                rows = "".join(
                    f"<tr>{self.cell('th', name)}{self.cell('td', value)}</tr>" for name, value in values.items()
                )
                return f'<div class="scroll"><table class="facts">{rows}</table></div>'
            case Table():
                return self.table(block)
            case Gallery(diagrams, caption):
                drawings = "".join(self.drawing(diagram) for diagram in diagrams)
                return f'<figure><div class="gallery">{drawings}</div>{self.caption(f"{caption} {_KEY}")}</figure>'
            case Plot(name) if name in self.figures:
                return f"<figure>{_inline(name, self.figures[name])}{self.caption(block.caption)}</figure>"
        return ""

    def text(self, text: str) -> str:
        shown = escape(printable(text))
        # A notebook's typesetter finds no delimiter that is split across elements.
        return re.sub(r"[$\\]", r"<span>\g<0></span>", shown) if self.notebook else shown

    def caption(self, text: str) -> str:
        return f"<figcaption>{self.text(text.strip())}</figcaption>" if text else ""

    def table(self, table: Table) -> str:
        rights = right_aligned(table)

        def row(tag: str, values: Iterable[Any]) -> str:
            cells = (self.cell(tag, value, table.digits, right) for value, right in zip(values, rights, strict=True))
            return f"<tr>{''.join(cells)}</tr>"

        body = "\n".join(row("td", values) for values in table.rows)
        grid = (
            f'<div class="scroll"><table><thead>{row("th", table.columns)}</thead><tbody>{body}</tbody></table></div>'
        )
        if table.folded:
            return f"<details><summary>{self.text(table.caption or 'Table')}</summary>{grid}</details>"
        return f'<p class="caption">{self.text(table.caption)}</p>{grid}' if table.caption else grid

    def cell(self, tag: str, value: Any, digits: int = 6, right: bool = False) -> str:
        if is_diagram(value):
            content = self.drawing(value)
        elif is_formula(value) or isinstance(value, Fraction):
            content = f"${escape(formula_latex(value, digits))}$" if self.notebook else mathml(value, digits)
        else:
            content = self.text(as_text(value, digits))
        if self.notebook:
            return f'<{tag} style="text-align:{"right" if right else "left"}">{content}</{tag}>'
        return f'<{tag} class="number">{content}</{tag}>' if right else f"<{tag}>{content}</{tag}>"

    def drawing(self, diagram: Any) -> str:
        image, name = diagram_svg(diagram.edges, diagram.powers), self.text(str(diagram))
        if self.notebook:
            # Notebook viewers strip inline SVG from outputs that they do not trust, but keep images.
            image = f'<img alt="diagram" src="data:image/svg+xml;base64,{base64.b64encode(image.encode()).decode()}">'
        else:
            image = image.replace(' xmlns="http://www.w3.org/2000/svg"', "")
        return (
            '<span class="diagram" style="display:inline-block;text-align:center">'
            f"{image}<br><code>{name}</code></span>"
        )


def _inline(name: str, svg: bytes) -> str:
    """Fit an SVG file into a page: no prologue or comments, and ids that no other figure of the page has."""
    text = svg.decode()
    text = re.sub(r'<!--.*?-->| xmlns(?::xlink)?="[^"]*"', "", text[text.index("<svg") :], flags=re.DOTALL)
    text = re.sub(r'( id="|href="#|url\(#)', lambda found: f"{found[0]}{name}-", text)
    return text.replace("<svg", '<svg class="plot" role="img"', 1).replace(
        "*{stroke-linejoin", ".plot *{stroke-linejoin"
    )
