"""Formulas as MathML, which browsers typeset with no script and no network."""

import re
from fractions import Fraction
from html import escape
from typing import Any

from lowdeg.display._values import as_text, shortened

_TAGS = "mi|mn|mo|mrow|mfrac|msqrt|mroot|msub|msup|msubsup|munder|mover|munderover|mtable|mtr|mtd|mtext|mspace|mstyle"
_NOT_A_TAG = re.compile(rf'<(?!/?(?:{_TAGS})(?: (?!on)[a-z]+="[\w .]*")*/?>)')


def mathml(value: Any, digits: int) -> str:
    """Typeset a SymPy expression or a fraction. Hovering over it shows its Python form."""
    import sympy

    formula = sympy.Rational(value) if isinstance(value, Fraction) else shortened(value, digits)
    # SymPy copies the names of symbols into its markup unescaped.
    markup = _NOT_A_TAG.sub("&lt;", sympy.mathml(formula, printer="presentation"))
    markup = markup.replace("<mo>-</mo>", "<mo>&minus;</mo>").replace("<mn>-", "<mn>&minus;")
    # An invisible operator takes no room, so factors would touch.
    markup = markup.replace("<mo>&InvisibleTimes;</mo>", '<mspace width="0.12em"></mspace>')
    return f'<span title="{escape(as_text(formula, digits))}"><math displaystyle="true">{markup}</math></span>'
