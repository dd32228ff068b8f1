"""Turn a sum over distinct samples into unrestricted sums, by Moebius inversion on the partitions of the samples.

For two samples, the sum over i != j is the sum over all i and j, less the sum over i = j. In general there is one
unrestricted sum for each partition of the samples into blocks, in which the samples of a block are set equal. Its
coefficient is the product over the blocks of (-1)^(size - 1) (size - 1)!.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

import sympy
from sympy.utilities.iterables import multiset_partitions

from lowdeg.bases._graphs import Edges, canonical_order, components, reordered

Weight: TypeAlias = tuple[int, int]
"""(r, s) stands for the factor y_i^r q_ii^s of one sample."""
Tensor: TypeAlias = tuple[Weight, int]
"""The name of a moment tensor: its weight and its degree."""

_ROUNDING = 1e-14


class Graph(NamedTuple):
    """A monomial: the product of its edges, and of one weight for each of the samples 1..p. Vertex 0 is the root."""

    weights: tuple[Weight, ...]
    edges: Edges

    @property
    def samples(self) -> range:
        """The vertices other than the root."""
        return range(1, len(self.weights) + 1)

    def weight(self, sample: int) -> Weight:
        return self.weights[sample - 1]

    def degree(self, vertex: int) -> int:
        return degree_of(vertex, self.edges)


class SumTerm(NamedTuple):
    """q_00^root_power times the unrestricted sums of some graphs, each connected without the root."""

    root_power: int
    factors: tuple[Graph, ...]


def degree_of(vertex: int, edges: Edges) -> int:
    """The number of edges at a vertex, counted with their multiplicities."""
    return sum(multiplicity for i, j, multiplicity in edges if vertex in (i, j))


def unrestricted(monomials: Mapping[tuple[int, Graph], float], *, sphere: bool) -> dict[SumTerm, float]:
    """The terms, with their coefficients, that add up to the sum of a polynomial over distinct samples.

    The polynomial is given as {(power of q_00, graph): coefficient}. On the `sphere`, every q_ii is 1. Here the sum of
    y_i y_j over i != j becomes (sum_i y_i)^2 - sum_i y_i^2:

    >>> pair = Graph(weights=((1, 0), (1, 0)), edges=())
    >>> for term, coefficient in unrestricted({(0, pair): 1.0}, sphere=True).items():
    ...     print(coefficient, [graph.weights for graph in term.factors])
    -1.0 [((2, 0),)]
    1.0 [((1, 0),), ((1, 0),)]
    """
    contributions: dict[SumTerm, list[float]] = defaultdict(list)
    for (root_power, graph), coefficient in monomials.items():
        for moebius, block_of in _partitions(len(graph.weights)):
            factors = _factors(_merged(graph, block_of, sphere=sphere))
            contributions[SumTerm(root_power, factors)].append(moebius * coefficient)

    terms = {}
    for term, values in contributions.items():
        total = math.fsum(values)
        # Wick centring cancels some terms exactly. What rounding leaves of them is not worth a contraction.
        if abs(total) > _ROUNDING * max(map(abs, values)):
            terms[term] = total
    return terms


@cache
def partition_count(size: int) -> int:
    """The Bell number: how many unrestricted sums one monomial in `size` samples becomes."""
    return int(sympy.bell(size))


@cache
def _partitions(size: int) -> list[tuple[int, dict[int, int]]]:
    """Each partition of the samples 1..size, as its Moebius coefficient and the number of each vertex's block.

    The root is alone in block 0.
    """
    if size == 0:
        return [(1, {0: 0})]
    found = []
    for blocks in multiset_partitions(list(range(1, size + 1))):
        moebius, block_of = 1, {0: 0}
        for number, block in enumerate(blocks, start=1):
            moebius *= (-1) ** (len(block) - 1) * math.factorial(len(block) - 1)
            block_of.update(dict.fromkeys(block, number))
        found.append((moebius, block_of))
    return found


def _merged(graph: Graph, block_of: Mapping[int, int], *, sphere: bool) -> Graph:
    """The monomial once the samples of each block are equal: a graph with one vertex for each block."""
    blocks = max(block_of.values())
    label_powers, norm_powers = [0] * (blocks + 1), [0] * (blocks + 1)
    for sample, (label_power, norm_power) in enumerate(graph.weights, start=1):
        label_powers[block_of[sample]] += label_power
        norm_powers[block_of[sample]] += norm_power

    multiplicities: Counter[tuple[int, int]] = Counter()
    for i, j, multiplicity in graph.edges:
        first, second = block_of[i], block_of[j]
        if first != second:
            multiplicities[min(first, second), max(first, second)] += multiplicity
        elif not sphere:  # An edge inside a block is a power of q_ii.
            norm_powers[first] += multiplicity

    weights = tuple(zip(label_powers[1:], norm_powers[1:], strict=True))
    edges = tuple(sorted((i, j, multiplicity) for (i, j), multiplicity in multiplicities.items()))
    return Graph(weights, edges)


@lru_cache(maxsize=1 << 16)
def _factors(graph: Graph) -> tuple[Graph, ...]:
    """The parts of a graph that meet only at the root. Its unrestricted sum is the product of theirs.

    Each is numbered canonically, so that equal sums are found equal and computed once.
    """
    order = canonical_order(graph.edges, graph.weights)
    factors = []
    for component in components(graph.edges, graph.samples):
        samples = [vertex for vertex in order if vertex in component]
        edges = tuple((i, j, multiplicity) for i, j, multiplicity in graph.edges if j in component)
        factors.append(Graph(tuple(map(graph.weight, samples)), reordered(edges, [0, *samples])))
    return tuple(sorted(factors))
