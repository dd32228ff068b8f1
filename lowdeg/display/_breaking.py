"""Fit a formula to a line of LaTeX without running TeX: estimate its width, then break it."""

import re
from collections.abc import Iterator

import sympy

from lowdeg.display._tex import tex_formula

# Widths are in points, at 10 pt, and a little above those of Computer Modern.
_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|\S")
_WIDTHS = {
    **dict.fromkeys(("+", "-", r"\cdot", r"\times"), 12.3),
    **dict.fromkeys(("=", "<", ">", r"\le", r"\ge", r"\quad"), 13.4),
    **dict.fromkeys((r"\left", r"\right", r"\bigl", r"\bigr", r"\big", r"\,"), 2.0),
    **dict.fromkeys((r"\operatorname", r"\text", r"\mathrm"), 2.0),
    **dict.fromkeys((r"\sqrt", r"\infty", "m", "M", "W"), 11.0),
    **dict.fromkeys((r"\alpha", r"\beta", r"\gamma", r"\epsilon", r"\pi", r"\phi", r"\Phi"), 7.0),
    **dict.fromkeys("0123456789", 5.0),
}
_DIGITS_A_PIECE = 10


def width(latex: str) -> float:
    """Estimate from above the width of mathematics in display style."""
    return _group(iter(_TOKEN.findall(latex)))


def _group(tokens: Iterator[str]) -> float:
    total = 0.0
    while (token := next(tokens, "}")) != "}":
        total += _item(token, tokens)
    return total


def _item(token: str, tokens: Iterator[str]) -> float:
    def argument() -> float:
        return _item(next(tokens, "{"), tokens)

    if token == "{":
        return _group(tokens)
    if token == r"\frac":
        return max(argument(), argument()) + 2.5
    if token in "^_":
        return 0.82 * argument() + 0.5
    return _WIDTHS.get(token, 8.5 if token.isupper() else 6.2 if len(token) == 1 else 5.5 * len(token))


def lines(formula: sympy.Expr, room: float) -> list[str]:
    """The formula in lines no wider than `room`. Read one after the other, they equal it."""
    filled = [""]
    # Brackets and signs that are put around a piece take up to a fifth of a line.
    for piece in _pieces(formula, 0.8 * room) if width(tex_formula(formula)) > room else [tex_formula(formula)]:
        if filled[-1] and width(filled[-1] + piece) > room:
            filled.append("")
        filled[-1] = f"{filled[-1]} {piece}".strip()
    return filled


def _pieces(formula: sympy.Expr, room: float) -> list[str]:
    """Cut a formula at its outermost operations, until each piece fits."""
    latex = tex_formula(formula)
    if width(latex) <= room:
        return [latex]
    if formula.is_Add:
        pieces = []
        for term in formula.as_ordered_terms():
            negative = (term.is_Number and term < 0) or (term.is_Mul and term.could_extract_minus_sign())
            first, *rest = _operand(-term if negative else term, room)
            pieces += [f"{'-' if negative else '+'} {first}", *rest]
        return [pieces[0].removeprefix("+ "), *pieces[1:]]
    numerator, denominator = sympy.fraction(formula, exact=True)
    if denominator != 1:
        first, *rest = _bracketed(_pieces(denominator, room))
        return [*_operand(numerator, room), rf"\big/ {first}", *rest]
    if formula.is_Mul:
        factors = [_operand(factor, room) for factor in formula.as_ordered_factors()]
        return factors[0] + [piece for first, *rest in factors[1:] for piece in (rf"\cdot {first}", *rest)]
    if formula.is_Pow:
        *rest, last = _bracketed(_pieces(formula.base, room))
        return [*rest, f"{last}^{{{tex_formula(formula.exp)}}}"]
    return re.findall(f".{{1,{_DIGITS_A_PIECE}}}", latex) if formula.is_Integer else [latex]


def _operand(formula: sympy.Expr, room: float) -> list[str]:
    pieces = _pieces(formula, room)
    return _bracketed(pieces) if formula.is_Add else pieces


def _bracketed(pieces: list[str]) -> list[str]:
    first, *rest = [*pieces[:-1], rf"{pieces[-1]} \bigr)"]
    return [rf"\bigl( {first}", *rest]
