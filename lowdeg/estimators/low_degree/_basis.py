"""Multiply out the basis function of a diagram, at given sizes, into unrestricted sums over the samples.

b_G = sum over distinct i_1..i_p of W(labels) Y_G(x_0, x_i1, ..., x_ip), where W is the Wick polynomial for the law of
the labels given the inputs, and Y_G is the diagram's harmonic. Both are polynomials in the labels and the overlaps.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy

from lowdeg._arrays import Floats
from lowdeg._budget import check_deadline
from lowdeg._errors import LowdegError
from lowdeg.algebra._overlaps import overlap_pair, plain
from lowdeg.bases._diagram import Diagram
from lowdeg.bases._graphs import Edges
from lowdeg.bases._harmonics import project
from lowdeg.bases._wick import wick
from lowdeg.estimators.low_degree._sums._tensors import power
from lowdeg.estimators.low_degree._sums._terms import Graph, SumTerm, partition_count, unrestricted
from lowdeg.estimators.low_degree._sums._training_set import self_overlaps
from lowdeg.models._adapter import Adapted
from lowdeg.models._inputs import radial_law

_MAX_EXPONENT = 250

_Cumulant: TypeAlias = Callable[[tuple[int, ...]], sympy.Expr]


class _Monomial(NamedTuple):
    """A coefficient, times a power of each sample's label, times the overlaps in `edges`, which may hold q_ii."""

    coefficient: float
    label_powers: dict[int, int]
    edges: Edges


class Basis:
    """The basis functions of a model whose sizes are numbers. A `cumulant` stands in for the model's own.

    Attributes:
        d, sphere: the inputs' dimension, and whether they lie on the sphere.
        mean, signal: the mean of the target given its input, and its covariance with a label.
        label_mean, variance, covariance: the mean and the variance of a label, and the covariance of two.
        magnitude: the decimal logarithm of a label's variance.
    """

    def __init__(self, model: Adapted, sizes: Mapping[str, int], cumulant: _Cumulant | None = None) -> None:
        self.d = sizes["d"]
        self.sphere = radial_law(model) is None
        self._cumulant_of = cumulant or model.cumulant_at(sizes)
        self._sizes = {sympy.Symbol(name): sympy.Integer(value) for name, value in sizes.items()}
        self._cumulants: dict[tuple[int, ...], sympy.Expr] = {}
        self._wicks: dict[tuple[tuple[int, ...], bool], list[_Monomial]] = {}
        check_scale(self._cumulant((0, 0)), 2)
        check_scale(self._cumulant((1, 1)), 2)
        self.magnitude = _magnitude(self._cumulant((1, 1)))
        self.mean = self._as_function((0,))
        self.signal = self._as_function((0, 1))
        self.label_mean = self._as_function((1,))
        self.variance = self._as_function((1, 1))
        self.covariance = self._as_function((1, 2))

    def terms(self, diagram: Diagram, *, corrected: bool = True) -> dict[SumTerm, float]:
        """The diagram's basis function b_G, as unrestricted sums with their coefficients.

        Unless it is `corrected`, it is the plain one, without Wick's correction between different samples.
        """
        harmonic = project(diagram.edges, diagram.order + 1)
        product: dict[tuple[int, Graph], float] = defaultdict(float)
        for edges, numerator in harmonic.terms.items():
            check_deadline()
            coefficient = float(numerator(self.d) / harmonic.bottom(self.d))
            for monomial in self._wick(diagram.powers, corrected):
                key = self._as_graph(edges + monomial.edges, monomial.label_powers, diagram.order)
                product[key] += coefficient * monomial.coefficient
        return unrestricted(product, sphere=self.sphere)

    def size(self, diagram: Diagram, *, corrected: bool = True) -> int:
        """How many sums `terms` goes through before it collects equal ones."""
        harmonic = project(diagram.edges, diagram.order + 1)
        return len(harmonic.terms) * len(self._wick(diagram.powers, corrected)) * partition_count(diagram.order)

    def peak(self, diagram: Diagram) -> float:
        """The diagram's harmonic where all its points are one and the same point of the sphere."""
        harmonic = project(diagram.edges, diagram.order + 1)
        return float(sum(numerator(self.d) for numerator in harmonic.terms.values()) / harmonic.bottom(self.d))

    def _as_graph(self, edges: Edges, label_powers: Mapping[int, int], order: int) -> tuple[int, Graph]:
        """A product of overlaps and labels, as its power of q_00 and a graph that holds the rest."""
        between: Counter[tuple[int, int]] = Counter()
        norm_powers: Counter[int] = Counter()
        for i, j, multiplicity in edges:
            if i != j:
                between[i, j] += multiplicity
            elif not self.sphere:  # On the sphere q_ii is 1.
                norm_powers[i] += multiplicity
        weights = tuple((label_powers.get(sample, 0), norm_powers[sample]) for sample in range(1, order + 1))
        collected = tuple(sorted((i, j, multiplicity) for (i, j), multiplicity in between.items()))
        return norm_powers[0], Graph(weights, collected)

    def _wick(self, powers: tuple[int, ...], corrected: bool) -> list[_Monomial]:
        """The Wick polynomial of y_1^powers[0] y_2^powers[1] ..."""
        if (powers, corrected) not in self._wicks:
            check_scale(self._cumulant((1, 1)), sum(powers))
            sample_of = {sympy.Dummy(f"y{sample}"): sample for sample in range(1, len(powers) + 1)}
            factors = [label for label, repeats in zip(sample_of, powers, strict=True) for _ in range(repeats)]

            def cumulant(labels: Sequence[sympy.Expr]) -> sympy.Expr:
                points = tuple(sorted(sample_of[label] for label in labels))
                return self._cumulant(points) if corrected or len(set(points)) == 1 else sympy.S.Zero

            self._wicks[powers, corrected] = _monomials(wick(factors, cumulant), sample_of)
        return self._wicks[powers, corrected]

    def _as_function(self, points: tuple[int, ...]) -> "Overlaps":
        """The cumulant at one or two points, as a function of their inputs."""
        return Overlaps(_monomials(self._cumulant(points), sample_of={}), first=points[0])

    def _cumulant(self, points: tuple[int, ...]) -> sympy.Expr:
        """The joint cumulant of the labels at these points, as a polynomial in the overlaps. Point 0 is the target."""
        if points not in self._cumulants:
            value = plain(self._cumulant_of(points)).xreplace(self._sizes)
            if unknown := sorted(symbol.name for symbol in value.free_symbols if not overlap_pair(symbol.name)):
                raise LowdegError(
                    f"The model has symbols, and an estimator needs numbers. Put values for {', '.join(unknown)}."
                )
            self._cumulants[points] = sympy.expand(value.evalf(20))
        return self._cumulants[points]


def _monomials(polynomial: sympy.Expr, sample_of: Mapping[sympy.Expr, int]) -> list[_Monomial]:
    """The monomials of an expanded polynomial in the overlaps and in the labels that `sample_of` names."""
    monomials = []
    for monomial, coefficient in polynomial.as_coefficients_dict().items():
        label_powers, edges = {}, []
        factors = {} if monomial == 1 else monomial.as_powers_dict()
        for base, exponent in factors.items():
            if base in sample_of:
                label_powers[sample_of[base]] = int(exponent)
            elif base.is_Symbol and exponent.is_Integer and exponent > 0 and (pair := overlap_pair(base.name)):
                edges.append((min(pair), max(pair), int(exponent)))
            else:
                raise LowdegError(
                    f"A cumulant of the model holds {base**exponent}, so it is not a polynomial in the overlaps. "
                    "Expand or truncate it."
                )
        if coefficient != 0:
            monomials.append(_Monomial(float(coefficient), label_powers, tuple(edges)))
    return monomials


class Overlaps:
    """A polynomial in the overlaps of the point `first` and the next, as a function of rows of inputs."""

    def __init__(self, monomials: Sequence[_Monomial], first: int = 0) -> None:
        # For each c, the terms of the coefficient of q_01^c, each as (coefficient, power of q_00, power of q_11).
        self._terms: dict[int, list[tuple[float, int, int]]] = defaultdict(list)
        for coefficient, _, edges in monomials:
            powers = Counter({(i - first, j - first): multiplicity for i, j, multiplicity in edges})
            self._terms[powers[0, 1]].append((coefficient, powers[0, 0], powers[1, 1]))

    def at(self, inputs: Floats) -> Floats:
        """Its value with both points at each row."""
        q_ii, result = _self_overlaps(inputs), np.zeros(len(inputs))
        for c, terms in self._terms.items():
            for coefficient, a, b in terms:
                result += coefficient * q_ii ** (a + b + c)
        return result

    def between(self, rows: Floats, columns: Floats) -> Floats:
        """Its value for each pair of a row and a column, in their precision."""
        q_00, q_11 = _self_overlaps(rows), _self_overlaps(columns)
        q_01 = (rows / rows.shape[1]) @ columns.T
        result = np.zeros_like(q_01)
        for c, terms in self._terms.items():
            of_rows = np.column_stack([coefficient * q_00**a for coefficient, a, _ in terms])
            if any(b for _, _, b in terms):
                factor = of_rows @ np.stack([q_11**b for _, _, b in terms])
            else:
                factor = of_rows.sum(axis=1, keepdims=True)
            result += factor * power(q_01, c) if c else factor
        return np.asarray(result)


def check_scale(variance: sympy.Expr, factors: int) -> None:
    """Refuse labels of which a product of so many leaves the range of floats."""
    exponent = _magnitude(variance)
    if abs(exponent) * factors / 2 > _MAX_EXPONENT:
        raise LowdegError(
            f"The model's variance is about 10^{exponent:.0f}, so products of {factors} labels do not fit in a float. "
            "Rescale the model to a variance near 1: its errors scale with the variance."
        )


def _magnitude(variance: sympy.Expr) -> float:
    """Its decimal logarithm where every overlap is 1."""
    size = abs(variance.xreplace(dict.fromkeys(variance.free_symbols, sympy.S.One)))
    return float(sympy.log(size, 10)) if size else 0.0


def _self_overlaps(inputs: Floats) -> Floats:
    """q_ii for each row."""
    return np.asarray(self_overlaps(inputs.T) / inputs.shape[1])
