"""The plain-data pieces from which every result is shown: in a terminal, in Jupyter, in LaTeX and in a report.

All strings are text, never markup. A value may be text, a number, None, a SymPy expression or a drawable diagram.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias


@dataclass(frozen=True)
class Heading:
    """The title of a section."""

    text: str


@dataclass(frozen=True)
class Text:
    """A paragraph. A tone sets it apart as a verdict or a warning."""

    text: str
    _: KW_ONLY
    tone: Literal["plain", "good", "bad", "warning"] = "plain"


@dataclass(frozen=True)
class Facts:
    """Named values, one a line. Formulas among them are typeset and diagrams are drawn."""

    values: dict[str, Any]


@dataclass(frozen=True)
class Table:
    """Rows of values. Floats show `digits` significant digits, and `folded` starts closed on a page."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""
    _: KW_ONLY
    digits: int = 4
    folded: bool = False


@dataclass(frozen=True)
class Gallery:
    """Diagrams drawn side by side, each above its text form. Terminals leave it out."""

    diagrams: Sequence[Any]
    caption: str = ""


@dataclass(frozen=True)
class Plot:
    """A figure, drawn only on demand by `draw(*axes)`, with one axes a panel. `name` names its files."""

    name: str
    draw: Callable[..., object]
    caption: str = ""
    _: KW_ONLY
    panels: int = 1


Block: TypeAlias = Heading | Text | Facts | Table | Gallery | Plot
