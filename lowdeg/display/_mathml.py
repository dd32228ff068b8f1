"""Formulas as MathML, which browsers typeset with no script and no network."""

import re
from fractions import Fraction
from html import escape
from typing import Any

from lowdeg.display._values import as_text, shortened


def mathml(value: Any, digits: int) -> str:
    """Typeset a SymPy expression or a fraction. Hovering over it shows its Python form."""
    import sympy

    formula = sympy.Rational(value) if isinstance(value, Fraction) else shortened(value, digits)
    markup = sympy.mathml(formula, printer="presentation")
    # An invisible operator takes no room, so factors would touch.
    markup = re.sub("<mo>&InvisibleTimes;</mo>", '<mspace width="0.15em"></mspace>', markup)
    return f'<span title="{escape(as_text(formula, digits))}"><math displaystyle="true">{markup}</math></span>'
