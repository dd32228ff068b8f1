"""The shapes of a staircase, written for a reader: factored, and in the model's own quantities.

A shape is a ratio of polynomials in alpha and gamma. Let h be the variance that its mode gains, and V that of a label.
In most shapes the activation enters only through h and the ratio c = V / h, as in h alpha / (alpha + c). So alpha is
measured in units of c, which leaves rational coefficients. A rounded coefficient stands as its number, and a
long exact one gets a name, b_1, b_2, ....
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TypeAlias

import sympy

from lowdeg.display._blocks import Equals
from lowdeg.models._sizes import GAMMA
from lowdeg.predictions.exact._staircase import ALPHA, Step

# The coefficient of each product of powers of alpha and gamma.
_Terms: TypeAlias = dict[sympy.Expr, sympy.Expr]

_LONGEST_UNNAMED = 14
_LARGEST_DENOMINATOR = 1000
_ROUNDING = 1e-12
# An expansion gives its heights to seven digits.
_ROUNDING_OF_HEIGHTS = 1e-6


class Shapes:
    """The shapes of these steps. With `values` put in, each of `formulas` equals its step's shape.

    Args:
        steps: steps whose shapes and heights are known.
        variance: that of the model's labels.
        weights: the square of the activation's Hermite coefficient, by mode, where the model has one activation.
        added_noise: the variance of the noise that was added to the labels for the derivation.
    """

    def __init__(
        self, steps: Sequence[Step], variance: sympy.Expr, weights: Mapping[int, sympy.Expr], added_noise: int
    ) -> None:
        self.values: dict[sympy.Expr, sympy.Expr] = {}
        self._steps, self._variance, self._weights = steps, variance + added_noise, weights
        self._added_noise = added_noise
        self._taken = set(map(str, sympy.Tuple(variance, *(step.shape for step in steps)).free_symbols))
        self._letters: set[str] = set()
        self._count = 0
        self._rounded: dict[sympy.Expr, sympy.Expr] = {}
        self.formulas = [self._written(step).xreplace(self._rounded) for step in steps]

    @property
    def where(self) -> list[Equals]:
        return [Equals(str(name).replace("**", "^"), value) for name, value in self.values.items()]

    @property
    def legend(self) -> str:
        """What the names stand for."""
        noise = f", plus {self._added_noise} for the noise," if self._added_noise else ""
        meanings = {
            "phi": "phi_k is the activation's k-th Hermite coefficient.",
            "h": "h_k is all that mode k gains.",
            "c": f"c_k is the variance{noise} divided by all that mode k gains.",
        }
        return " ".join(words for letter, words in meanings.items() if letter in self._letters)

    def _written(self, step: Step) -> sympy.Expr:
        shape = sympy.S(step.shape)
        top, bottom = map(_terms, shape.as_numer_denom())
        if all(coefficient.is_Rational for coefficient in (*top.values(), *bottom.values())):
            return min(shape, _factored_ratio(top, bottom), key=lambda formula: len(str(formula)))
        unit, gained = self._unit(step.mode)
        top = {monomial: coefficient / gained for monomial, coefficient in top.items()}
        ratio = _simplest(self._variance / gained)
        plain, scaled = _rescaled(top, bottom, sympy.S.One), _rescaled(top, bottom, ratio)
        if _irrational(scaled) >= _irrational(plain):
            return unit * _factored_ratio(*map(self._named, plain))
        c = self._symbol("c", step.mode)
        self.values[c] = ratio
        degree = max(map(_degree, bottom))
        top, bottom = (
            {monomial * c ** (degree - _degree(monomial)): value for monomial, value in self._named(terms).items()}
            for terms in scaled
        )
        return unit * _factored_ratio(top, bottom)

    def _unit(self, mode: int) -> tuple[sympy.Expr, sympy.Expr]:
        """The name and the value of all that a mode gains. The name is phi_k^2 where that is so."""
        gained = _simplest(sympy.Add(*(step.height for step in self._steps if step.mode == mode)))
        weight = self._weights.get(mode)
        if weight and _simplest(gained / weight) == 1:
            unit, gained = self._symbol("phi", mode) ** 2, weight
        elif gained.is_Rational:
            return gained, gained
        else:
            unit = self._symbol("h", mode)
        self.values[unit] = gained
        return unit, gained

    def _named(self, terms: _Terms) -> _Terms:
        """The terms, with a name in place of each coefficient that is long or rounded."""
        named = dict(terms)
        for monomial, value in terms.items():
            if value.is_Float:  # It is named only while the shape is factored, which would rescale it.
                named[monomial] = sympy.Dummy()
                self._rounded[named[monomial]] = value
            elif not value.is_Rational and len(str(value)) > _LONGEST_UNNAMED:
                self._count += 1
                named[monomial] = self._symbol("b", self._count)
                self.values[named[monomial]] = value
        return named

    def _symbol(self, letter: str, index: int) -> sympy.Symbol:
        """A name that the user's formula does not use: cc_1, if it has a c_1."""
        self._letters.add(letter)
        name = f"{letter}_{index}"
        while name in self._taken:
            name = letter + name
        return sympy.Symbol(name)


def _terms(polynomial: sympy.Expr) -> _Terms:
    """The highest power of alpha comes first, so that constants are named in the order in which they are read."""
    terms: _Terms = defaultdict(lambda: sympy.S.Zero)
    for term in sympy.Add.make_args(sympy.expand(polynomial)):
        coefficient, monomial = term.as_independent(ALPHA, GAMMA, as_Add=False)
        terms[monomial] += coefficient
    return {monomial: terms[monomial] for monomial in sorted(terms, key=lambda term: (-_degree(term), str(term)))}


def _degree(monomial: sympy.Expr) -> sympy.Expr:
    return monomial.as_coeff_exponent(ALPHA)[1]


def _rescaled(top: _Terms, bottom: _Terms, scale: sympy.Expr) -> list[_Terms]:
    """Both polynomials with alpha in units of `scale`, over the coefficient of the denominator's leading term."""
    leading = next(iter(bottom))
    return [
        {
            monomial: _simplest(value / bottom[leading] * scale ** (_degree(monomial) - _degree(leading)))
            for monomial, value in terms.items()
        }
        for terms in (top, bottom)
    ]


def _irrational(polynomials: Sequence[_Terms]) -> int:
    return sum(not value.is_Rational for terms in polynomials for value in terms.values())


def _simplest(value: sympy.Expr) -> sympy.Expr:
    """A constant in lowest terms. A float that is a simple fraction but for its rounding becomes that fraction."""
    if not value.has(sympy.Float):
        return sympy.factor(value)
    value = value.evalf()
    if value.is_Float and value:
        power = 1 if abs(value) >= 1 else -1
        large = float(value**power)
        close = Fraction(large).limit_denominator(_LARGEST_DENOMINATOR)
        is_small_integer = close.denominator == 1 and abs(close) < 1000
        if abs(large) < 1e9 and abs(close / large - 1) < (_ROUNDING_OF_HEIGHTS if is_small_integer else _ROUNDING):
            return sympy.Rational(close) ** power
    return value


def _factored_ratio(top: _Terms, bottom: _Terms) -> sympy.Expr:
    # One product of all the factors, since SymPy multiplies a number into a sum that stands alone with it.
    return sympy.Mul(*_factors(top), *(1 / factor for factor in _factors(bottom)))


def _factors(terms: _Terms) -> Iterator[sympy.Expr]:
    """The factors of a polynomial. Within each, the coefficient of each power of gamma is factored too."""
    whole = sympy.factor(sympy.Add(*(monomial * value for monomial, value in terms.items())))
    for factor in sympy.Mul.make_args(whole):
        base, power = factor.as_base_exp()
        yield sympy.collect(base, GAMMA, sympy.factor) ** power
