"""R and M by direct expansion: the plain recipe, sharing no code with the engine.

It runs on FLINT at one fixed d, or in SymPy's polynomial rings with d a symbol.
"""

import math
from fractions import Fraction
from functools import cache
from itertools import combinations, combinations_with_replacement, permutations

import flint
import sympy
from sympy.utilities.iterables import multiset_partitions


class FlintRing:
    """Polynomials in the q_ij, for one number d."""

    def __init__(self, points, d):
        self.pairs = list(combinations_with_replacement(range(points), 2))
        self.ring = flint.fmpq_mpoly_ctx.get([f"q{i}_{j}" for i, j in self.pairs], "lex")
        self.generators, self.one, self.d = self.ring.gens(), self.ring.constant(1), self.ring.constant(d)

    def number(self, value):
        return flint.fmpq(value.numerator, value.denominator)

    def derivative(self, f, k):
        return f.derivative(k)

    def put(self, f, k, value):
        return f.subs({k: value})

    def constant(self, f):
        return sympy.Rational(str(f))


class SympyRing:
    """Polynomials in the q_ij and d."""

    def __init__(self, points):
        self.pairs = list(combinations_with_replacement(range(points), 2))
        self.ring, *self.generators, self.d = sympy.ring([*(f"q{i}_{j}" for i, j in self.pairs), "d"], sympy.QQ)
        self.one = self.ring.one

    def number(self, value):
        return sympy.QQ(value.numerator, value.denominator)

    def derivative(self, f, k):
        return f.diff(self.generators[k])

    def put(self, f, k, value):
        return f.subs(self.generators[k], value)

    def constant(self, f):
        return f.as_expr()


class Oracle:
    """A two-layer network on the sphere with phi = sum of weights[k] He_k, and m = root_m^2."""

    def __init__(self, ring, weights, root_m, noise=0):
        self.ring, self.weights, self.root_m, self.noise = ring, weights, root_m, Fraction(noise)
        self.points = ring.pairs[-1][0] + 1
        self.cumulant, self.harmonic = cache(self._cumulant), cache(self._harmonic)

    def place(self, i, j):
        return self.ring.pairs.index((min(i, j), max(i, j)))

    def q(self, i, j):
        return self.ring.generators[self.place(i, j)]

    def laplacian(self, f, v, unit=False):
        result, others = 0 * self.ring.one, [j for j in range(self.points) if j != v]
        for j in others:
            if first := self.ring.derivative(f, self.place(v, j)):
                for k in others:
                    second = self.ring.derivative(first, self.place(v, k))
                    result += second if unit and j == k else second * self.q(j, k)
        return result

    def _harmonic(self, edges):
        """A numerator, and its denominator in d."""
        f, bottom = math.prod((self.q(i, j) ** count for i, j, count in edges), start=self.ring.one), self.ring.one
        for v in range(self.points):
            degree = sum(count for i, j, count in edges if v in (i, j))
            f = term = self.ring.put(f, self.place(v, v), 0)
            for s in range(1, degree // 2 + 1):
                term, factor = -self.laplacian(term, v) * self.q(v, v), 2 * s * (self.ring.d + 2 * degree - 2 - 2 * s)
                f, bottom = f * factor + term, bottom * factor
        for v in range(self.points):
            f = self.ring.put(f, self.place(v, v), 1)
        return f, bottom

    def mean(self, f, *graphs):
        """The mean of f times the harmonics of the graphs."""
        bottom = self.ring.one
        for top, divisor in map(self.harmonic, graphs):
            f, bottom = f * top, bottom * divisor
        for v in reversed(range(self.points)):
            result, s = 0 * self.ring.one, 0
            while f:
                part, factor = f, 2 * s * (self.ring.d + 2 * s - 2) if s else 1
                for j in range(v):
                    part = self.ring.put(part, self.place(v, j), 0)
                result, bottom = result * factor + part, bottom * factor
                f, s = self.laplacian(f, v, unit=True), s + 1
            f = result
        return self.ring.constant(f) / self.ring.constant(bottom)

    def _cumulant(self, labels):
        """The sum over connected multigraphs on the labels."""
        size, result = len(labels), 0 * self.ring.one
        for edges, degrees in _multigraphs(size, tuple(self.weights)):
            reached = {0}
            for _ in labels:
                reached |= {v for i, j, _ in edges if {i, j} & reached for v in (i, j)}
            if len(reached) == size:
                weight = math.prod(Fraction(self.weights[k]) * math.factorial(k) for k in degrees)
                weight /= math.prod(math.factorial(count) for _, _, count in edges) * self.root_m ** (size - 2)
                factors = (self.q(labels[i], labels[j]) ** count for i, j, count in edges if labels[i] != labels[j])
                result += math.prod(factors, start=self.ring.one) * self.ring.number(weight)
        return result + self.ring.number(self.noise) if size == 2 and labels[0] == labels[1] else result

    def covariance(self, left, right):
        labels, result = left + right, 0 * self.ring.one
        if not labels:
            return self.ring.one
        for partition in multiset_partitions(len(labels)):
            if all(min(block) < len(left) <= max(block) for block in partition):
                result += math.prod(self.cumulant(tuple(sorted(labels[k] for k in block))) for block in partition)
        return result

    def signal(self, diagram, n):
        labels = _labels(diagram, range(diagram.order + 1))
        if not labels:
            return sympy.S.Zero
        return sympy.ff(n, diagram.order) * self.mean(self.cumulant((0, *labels)), diagram.edges)

    def overlap(self, first, second, n):
        result = sympy.S.Zero
        for size in range(min(first.order, second.order) + 1):
            for mine in combinations(range(1, second.order + 1), size):
                for theirs in permutations(range(1, first.order + 1), size):
                    shared, fresh = dict(zip(mine, theirs, strict=True)), iter(range(first.order + 1, self.points))
                    names = [0, *(shared.get(v) or next(fresh) for v in range(1, second.order + 1))]
                    other = tuple((names[i], names[j], count) for i, j, count in second.edges)
                    labels = self.covariance(_labels(first, range(first.order + 1)), _labels(second, names))
                    ways = sympy.ff(n, first.order + second.order - size)
                    result += ways * self.mean(labels, first.edges, other)
        return result

    def matrices(self, diagrams, n):
        matrix = sympy.zeros(len(diagrams))
        for i, j in combinations_with_replacement(range(len(diagrams)), 2):
            if diagrams[i].degrees[0] == diagrams[j].degrees[0]:
                matrix[i, j] = matrix[j, i] = self.overlap(diagrams[i], diagrams[j], n)
        return sympy.Matrix([self.signal(diagram, n) for diagram in diagrams]), matrix


def _labels(diagram, names):
    return tuple(names[v] for v, power in enumerate(diagram.powers, 1) for _ in range(power))


@cache
def _multigraphs(size, modes):
    """Every loopless multigraph whose degrees are all modes, with those degrees."""
    graphs = [((), (0,) * size)]
    for i in range(size):
        for j in range(i + 1, size):
            graphs = [
                (
                    (*edges, (i, j, count)) if count else edges,
                    tuple(degree + count * (v in (i, j)) for v, degree in enumerate(degrees)),
                )
                for edges, degrees in graphs
                for count in range(max(modes) - max(degrees[i], degrees[j]) + 1)
            ]
        graphs = [(edges, degrees) for edges, degrees in graphs if degrees[i] in modes]
    return graphs
