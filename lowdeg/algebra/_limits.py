"""The exact limit of R' M^-1 R as d grows with n = alpha d^beta, and the exponents beta at which it jumps."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import sympy

from lowdeg._errors import LowdegError
from lowdeg.algebra._field import Field, Ratio, common_denominator
from lowdeg.algebra._polynomials import Polynomial, total
from lowdeg.algebra._projection import Projection, System


@dataclass(frozen=True)
class Jump:
    """A rise of the gain at one exponent. In `shape`, the generator of n stands for alpha."""

    beta: Fraction
    height: Ratio
    shape: Ratio


def leading(field: Field, value: Ratio, symbol: sympy.Symbol) -> tuple[Ratio, Fraction]:
    """The coefficient and the exponent of the leading term of a non-zero element, as one symbol grows."""
    position = field.position(symbol)
    degrees = [int(part.degrees()[position]) for part in (value.top, value.bottom)]
    variable = field.ring.gen(position)
    coefficient = field.ratio(value.top // variable ** degrees[0], value.bottom // variable ** degrees[1])
    return coefficient, Fraction(degrees[0] - degrees[1], field.index(symbol))


def limit(field: Field, value: Ratio, symbol: sympy.Symbol) -> Ratio | None:
    """The limit as one symbol grows, or None where it is infinite."""
    coefficient, exponent = leading(field, value, symbol) if value else (value, Fraction(0))
    return None if exponent > 0 else coefficient if exponent == 0 else field.zero


class Asymptotics:
    """The limits of one system, whose entries are polynomials in a root of d and in n.

    `ceiling` bounds every limit from above. Reaching it ends the work early.
    """

    def __init__(self, system: System, d: sympy.Symbol, n: sympy.Symbol, ceiling: Ratio):
        self._field, self._d, self._n, self._ceiling = system.field, d, n, ceiling
        self._system = system.restricted(system.independent())

    def jumps(self) -> Iterator[Jump]:
        """Every jump, by rising beta, given that the gain ends at the ceiling."""
        first = self.gain(Fraction(0))
        plateau = self._ends(first)[1]
        if plateau:
            yield Jump(Fraction(0), plateau, first)
        yield from self._between((0, 1), (1, 0), plateau, self._ceiling)

    def jump(self, beta: Fraction) -> Jump | None:
        gain = self.gain(beta)
        below, above = self._ends(gain)
        return None if below == above else Jump(beta, above - below, gain - below)

    def gain(self, beta: Fraction) -> Ratio:
        """The limit of the gain, as a function of alpha."""
        depth = 2
        while (gain := self._gain(beta, depth)) is None:
            depth *= 2
        return gain

    def _between(self, low: tuple[int, int], high: tuple[int, int], start: Ratio, end: Ratio) -> Iterator[Jump]:
        # The gain never falls as n grows, so equal plateaus have no jump between them. Jumps lie at rationals, and
        # the Stern-Brocot tree reaches each rational after finitely many probes.
        if start == end:
            return
        middle = (low[0] + high[0], low[1] + high[1])
        gain = self.gain(Fraction(*middle))
        below, above = self._ends(gain)
        yield from self._between(low, middle, start, below)
        if below != above:
            yield Jump(Fraction(*middle), above - below, gain - below)
        yield from self._between(middle, high, above, end)

    def _ends(self, gain: Ratio) -> tuple[Ratio, Ratio]:
        """The values at alpha = 0 and as alpha grows: the plateaus on either side."""
        above = limit(self._field, gain, self._n)
        alpha = self._field.ring.gen(self._field.position(self._n))
        if above is None or not gain.bottom % alpha:
            raise _not_a_covariance()
        return self._field.ratio(gain.top % alpha, gain.bottom % alpha), above

    def _gain(self, beta: Fraction, depth: int) -> Ratio | None:
        """Scale every vector to norm 1 and project at leading order, or give None if `depth` powers of d are too few.

        A vector that the others span at leading order is replaced by its small difference from them, scaled up again.
        """
        series = _Series(self._system, self._d, self._n, beta, depth)
        target = len(self._system.vector)
        projection, unit = Projection(self._field), series.lead(target, target)
        for i in range(target):
            while True:
                inner = [series.lead(i, j) for j in range(i)]
                weights = projection.add(inner, series.lead(i, i), series.lead(i, target))
                if weights is None:
                    break
                if not series.subtract(i, weights):
                    return None
            if projection.gain == self._ceiling * unit:
                break
        return projection.gain / unit


class _Series:
    """M bordered by R and by their denominator, scaled so that each diagonal entry starts at t^top, and cut at t^0.

    t is a root of d, fine enough that every scale is a whole power. Entry (i, j) is right from t^(lost[i] + lost[j]).
    """

    def __init__(self, system: System, d: sympy.Symbol, n: sympy.Symbol, beta: Fraction, depth: int):
        field = self._field = system.field
        self._position = field.position(d)
        self._t = t = field.ring.gen(self._position)
        images = list(field.ring.gens())
        images[self._position] = t ** (2 * beta.denominator)
        images[field.position(n)] = images[field.position(n)] * t ** (2 * beta.numerator * field.index(d))
        rows = [[*row, signal] for row, signal in zip(system.matrix, system.vector, strict=True)]
        rows.append([*system.vector, system.bottom])
        lower = [[entry.compose(*images) for entry in row[: i + 1]] for i, row in enumerate(rows)]
        scales = [self._degree(row[-1]) // 2 for row in lower]
        self._top = 2 * beta.denominator * field.index(d) * depth
        for i, row in enumerate(lower):
            for j, entry in enumerate(row):
                shift = self._top - scales[i] - scales[j]
                row[j] = entry * t**shift if shift >= 0 else entry // t**-shift
        self._rows = [[lower[max(i, j)][min(i, j)] for j in range(len(rows))] for i in range(len(rows))]
        self._lost = [0] * len(rows)

    def lead(self, i: int, j: int) -> Ratio:
        if self._degree(self._rows[i][j]) > self._top:
            raise _not_a_covariance()
        return self._field.ratio(self._rows[i][j] // self._t**self._top)

    def subtract(self, i: int, weights: list[Ratio]) -> bool:
        """Take a combination of earlier vectors from vector i and scale it up. False if its norm is lost in the cut."""
        field, rows = self._field, self._rows
        scale = common_denominator(weights, field.ring)
        mix = {j: -weight.top * (scale / weight.bottom) for j, weight in enumerate(weights) if weight} | {i: scale}
        row = [field.reduced(total(field.ring, (c * rows[j][k] for j, c in mix.items()))) for k in range(len(rows))]
        norm = field.reduced(total(field.ring, (c * row[j] for j, c in mix.items())))
        lost = max(self._lost[j] for j in mix)
        if self._degree(norm) < 2 * lost:
            return False
        lift = (self._top - self._degree(norm)) // 2
        self._lost[i] = lost + lift
        row[i] = norm * self._t**lift
        for k, entry in enumerate(row):
            unsure = self._t ** (self._lost[i] + self._lost[k])
            rows[i][k] = rows[k][i] = entry * self._t**lift // unsure * unsure
        return True

    def _degree(self, polynomial: Polynomial) -> int:
        return int(polynomial.degrees()[self._position]) if polynomial else -1


def _not_a_covariance() -> LowdegError:
    return LowdegError(
        "M is not positive semidefinite as d grows, so no random labels have these cumulants. "
        "Check the model's cumulant(), its noise and the moments of its inputs."
    )
