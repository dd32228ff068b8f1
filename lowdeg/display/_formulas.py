"""One value as mathematics: LaTeX, or MathML, which browsers typeset with no script and no network."""

import re
from fractions import Fraction
from html import escape

from lowdeg.display._blocks import Equals
from lowdeg.display._values import as_text, is_formula, is_numeric, shortened

_SYMBOL = re.compile("alpha|beta|gamma|epsilon|[dkmnzDEMPR]")
_SCIENTIFIC = re.compile(r"(-?[\d.]+)e([+-]\d+)")
_RELATIONS = {"<=": (r"\le", "&le;"), ">=": (r"\ge", "&ge;"), "<": ("<", "&lt;"), ">": (">", "&gt;"), "=": ("=", "=")}
_TAGS = "mi|mn|mo|mrow|mfrac|msqrt|mroot|msub|msup|msubsup|munder|mover|munderover|mtable|mtr|mtd|mtext|mspace|mstyle"
_NOT_A_TAG = re.compile(rf'<(?!/?(?:{_TAGS})(?: (?!on)[a-z]+="[\w .]*")*/?>)')


def is_typeset(value: object) -> bool:
    """Say whether a value is mathematics. A plain decimal number reads as well without."""
    if isinstance(value, Equals):
        return is_numeric(value.value) or is_formula(value.value)
    return is_formula(value) or isinstance(value, Fraction) or (is_numeric(value) and "e" in as_text(value))


def as_symbol(name: str) -> object:
    """The name of a column or a fact, as a symbol if it is one of the field's letters. "D = 3" is a relation."""
    import sympy

    letter, _, number = name.partition(" = ")
    if _SYMBOL.fullmatch(letter) and re.fullmatch("[0-9]{1,9}|inf", number):
        return Equals(letter, sympy.oo if number == "inf" else int(number))
    return sympy.Symbol(name) if _SYMBOL.fullmatch(name) else name


def formula_latex(value: object, digits: int) -> str:
    """The LaTeX of a number, a formula or a relation, without delimiters.

    >>> print(formula_latex(Equals("alpha", 1.25e-7, ">="), 4))
    \\alpha \\ge 1.25 \\times 10^{-7}
    """
    import sympy

    from lowdeg.display._tex import tex_formula

    if isinstance(value, Equals):
        name = tex_formula(sympy.Symbol(value.name))
        return f"{name} {_RELATIONS[value.relation][0]} {formula_latex(value.value, digits)}"
    if parts := _decimal(value, digits):
        mantissa, exponent = parts
        return mantissa if exponent is None else rf"{mantissa} \times 10^{{{exponent}}}".removeprefix(r"1 \times ")
    return tex_formula(shortened(value, digits))


def mathml(value: object, digits: int, *, display: bool) -> str:
    """Typeset a number, a formula or a relation. Hovering over it shows its Python form."""
    style = ' displaystyle="true"' * display
    return f'<span title="{escape(as_text(value, digits))}"><math{style}>{_markup(value, digits)}</math></span>'


def _markup(value: object, digits: int) -> str:
    import sympy

    if isinstance(value, Equals):
        name = _markup(sympy.Symbol(value.name), digits)
        return f"{name}<mo>{_RELATIONS[value.relation][1]}</mo>{_markup(value.value, digits)}"
    if parts := _decimal(value, digits):
        mantissa, exponent = parts
        markup = f"<mn>{mantissa}</mn>"
        if exponent is not None:
            markup += f"<mo>&times;</mo><msup><mn>10</mn><mn>{exponent}</mn></msup>"
            markup = markup.removeprefix("<mn>1</mn><mo>&times;</mo>")
    else:
        # SymPy copies the names of symbols into its markup unescaped.
        markup = _NOT_A_TAG.sub("&lt;", sympy.mathml(shortened(value, digits), printer="presentation"))
        # A stacked fraction in an exponent is too small to read.
        markup = re.sub(r"<mfrac><mn>(\d+)</mn><mn>(\d+)</mn></mfrac></msup>", r"<mn>\1/\2</mn></msup>", markup)
    markup = markup.replace("<mo>-</mo>", "<mo>&minus;</mo>").replace("<mn>-", "<mn>&minus;")
    # An invisible operator takes no room, so factors would touch.
    return markup.replace("<mo>&InvisibleTimes;</mo>", '<mspace width="0.12em"></mspace>')


def _decimal(value: object, digits: int) -> tuple[str, int | None] | None:
    """The digits and the power of ten of a value that is worded as a decimal number."""
    text = as_text(value, digits) if is_numeric(value) or getattr(value, "is_Number", False) else ""
    if found := _SCIENTIFIC.fullmatch(text):
        return found[1], int(found[2])
    return (text, None) if re.fullmatch(r"-|-?[\d.]+", text) else None
