"""The plain-data pieces from which every result is shown: in a terminal, in Jupyter, in LaTeX and in a report.

A result yields one `Answer`, one `Table`, what they rest on, and one `Sources`. The rest goes into `Details`. All
strings are text, never markup. A value may be text, a number, None, a SymPy expression, an `Equals` or a diagram.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Protocol, TypeAlias

Tone: TypeAlias = Literal["plain", "good", "bad", "warning"]


class Drawable(Protocol):
    """A multigraph with `edges` (i, j, multiplicity) on 0..p, and the label `powers` of the samples 1..p."""

    @property
    def edges(self) -> Sequence[tuple[int, int, int]]: ...

    @property
    def powers(self) -> Sequence[int]: ...


@dataclass(frozen=True)
class Equals:
    """A value that is typeset as a relation: `Equals("beta", Fraction(7, 2))`, `Equals("n", d**4, ">=")`.

    The name is spelt as a SymPy symbol's is, so Greek letters and subscripts work.
    """

    name: str
    value: object
    relation: Literal["=", "<", ">", "<=", ">="] = "="

    def __str__(self) -> str:
        from lowdeg.display._values import as_text

        return f"{self.name} {self.relation} {as_text(self.value, 4)}"


@dataclass(frozen=True)
class Heading:
    """The title of a section."""

    text: str


class Text:
    """A paragraph. A tone sets it apart as a verdict or a warning.

    Each `{}` takes the next value, typeset. Where there are values, pass a user's text as one of them.
    """

    def __init__(self, text: str, *values: object, tone: Tone = "plain") -> None:
        first, *rest = text.split("{}") if values else [text]
        self.parts = (first, *(part for pair in zip(values, rest, strict=True) for part in pair))
        self.tone = tone

    @property
    def text(self) -> str:
        from lowdeg.display._values import as_text

        return "".join(as_text(part, 4) for part in self.parts)


class Answer(Text):
    """The one sentence with which a result opens. It gives the number that was asked for.

    >>> Answer("At {}, the exact error of {} is {}.", Equals("n", 64), "H2", 0.512345).text
    'At n = 64, the exact error of H2 is 0.5123.'
    """


class Statement(Text):
    """A claim with its assumptions. LaTeX keeps it even without prose, so that no table is pasted without it."""


@dataclass(frozen=True)
class Facts:
    """Named values. Formulas among them are typeset and diagrams are drawn."""

    values: Mapping[str, object]


@dataclass(frozen=True)
class Table:
    """Rows of values. Floats show `digits` significant digits.

    `where` gives the values of the symbols that the cells use, and is shown below them.
    LaTeX moves long formulas below the table and splits a wide one, so a result need not.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    _: KW_ONLY
    digits: int = 4
    where: Sequence[Equals] = ()


@dataclass(frozen=True)
class Gallery:
    """Diagrams drawn side by side, each above its text form. Terminals leave it out."""

    diagrams: Sequence[Drawable]
    caption: str = ""


@dataclass(frozen=True)
class Plot:
    """A figure, drawn only on demand by `draw(*panels)`, with one `Panel` for each axes. `name` names its files.

    The first panel is the main one, and stands alone when the user gives one axes. Errors go against n where they can,
    so that different results share axes. `draw` touches only its panels: no pyplot, rcParams or figure.
    """

    name: str
    draw: Callable[..., object]
    caption: str = ""
    _: KW_ONLY
    panels: int = 1


class Sources:
    """The works that this result's method rests on, by their keys in references.toml. They make `bibtex()`."""

    def __init__(self, *keys: str) -> None:
        self.keys = keys


class Details:
    """Blocks that are shown on request, and start closed on a page. A warning never belongs here.

    `summary` names them, in words that follow "adds": "the shapes, R and M". With `report_body`, a saved report shows
    them open.
    """

    def __init__(self, summary: str, *blocks: "Block", report_body: bool = False) -> None:
        self.summary = summary
        self.blocks = blocks
        self.report_body = report_body


Block: TypeAlias = Heading | Text | Facts | Table | Gallery | Plot | Sources | Details


def opened(blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks, with the contents of each `Details` in its place."""
    for block in blocks:
        if isinstance(block, Details):
            yield from opened(block.blocks)
        else:
            yield block
