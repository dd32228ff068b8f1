"""Choose the cheapest route for every term, so that time and memory are known before any data is touched."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lowdeg._budget import MAX_BYTES, MAX_SECONDS, check_deadline
from lowdeg.bases._monomials import count
from lowdeg.estimators.low_degree._sums._contraction import Contraction, contractions
from lowdeg.estimators.low_degree._sums._costs import BLOCK, SINGLE
from lowdeg.estimators.low_degree._sums._fitted import FittedPolynomial, Product
from lowdeg.estimators.low_degree._sums._pairs import grouped, is_lazy, is_pair, pairs_cost
from lowdeg.estimators.low_degree._sums._sweeps import Sweep, sweep_of, sweeps_cost
from lowdeg.estimators.low_degree._sums._symmetric import CACHE_BYTES, evaluating_cost, moments_cost
from lowdeg.estimators.low_degree._sums._terms import Graph, SumTerm, Tensor
from lowdeg.estimators.low_degree._sums._training_set import TrainingSet

TESTS = 1000
"""Plans are made for this many test points."""
_SWEPT_TESTS = 4 * TESTS  # A sweep takes a pass for each prediction, so it must win by a margin.
_HELD = (
    1 << 20
)  # Past so many entries in the inputs, a plan that holds them must be twice as fast as one that does not.


@dataclass(frozen=True)
class SumPlan:
    """The routes for n samples in dimension d, and the precision of their products.

    The terms in `pairs` take tiles. Each graph of the others has one of the `contractions` or of the `sweeps`.
    """

    d: int
    n: int
    contractions: dict[Graph, Contraction]
    pairs: tuple[SumTerm, ...] = ()
    sweeps: dict[Graph, Sweep] = field(default_factory=dict)
    dtype: str = "float64"

    def fit(self, terms: Mapping[SumTerm, float], training: TrainingSet) -> FittedPolynomial:
        """The sum of some of the planned terms, each times its coefficient, on a training set."""
        # Once glibc has freed one large block, it reuses smaller ones and stops mapping fresh pages for each.
        np.empty(BLOCK + 1)
        paired = {term: terms[term] for term in self.pairs if term in terms}
        products = [Product(terms[term], term.root_power, term.factors) for term in terms if term not in paired]
        early_pairs, lazy_pairs = {}, {}
        for group, kernel in grouped(paired).items():
            products.append(Product(1.0, group.root_power, (group,)))  # Its coefficients are in its kernel.
            if is_lazy(group, self.d, self.n, TESTS):
                lazy_pairs[group] = kernel
            else:
                early_pairs[group] = kernel
        return FittedPolynomial(products, training, self.contractions, self.sweeps, early_pairs, lazy_pairs, TESTS)

    def serving(self, terms: Collection[SumTerm]) -> "SumPlan":
        """The same plan, less the routes that these terms do not need."""
        pairs = tuple(term for term in self.pairs if term in terms)
        graphs = _graphs_of(set(terms) - set(pairs))
        return replace(
            self,
            contractions={graph: self.contractions[graph] for graph in graphs if graph in self.contractions},
            pairs=pairs,
            sweeps={graph: self.sweeps[graph] for graph in graphs if graph in self.sweeps},
        )

    @property
    def streams(self) -> bool:
        """Whether it never holds the samples."""
        return not self.pairs and all(contraction.streams for contraction in self.contractions.values())

    @cached_property
    def tensors(self) -> list[Tensor]:
        """The moment tensors that some route needs."""
        return sorted(_tensors_of(self.contractions).union(*(sweep.tensors for sweep in self.sweeps.values())))

    def seconds(self, tests: int = TESTS) -> float:
        """The time to fit, and to predict at so many points, on one core."""
        total = sum(_price(graph, contraction, tests) for graph, contraction in self.contractions.items())
        total += sum(moments_cost(self.d, degree, self.n) for _, degree in self.tensors)
        total += pairs_cost(grouped(dict.fromkeys(self.pairs, 1.0)), self.d, self.n, tests)
        for second_pass in (False, True):
            sweeps = [sweep for sweep in self.sweeps.values() if bool(sweep.tensors) == second_pass]
            total += sweeps_cost(sweeps, self.d, self.n, tests)
        return total * (SINGLE if self.dtype == "float32" else 1)

    @property
    def bytes(self) -> int:
        """The memory that a fit adds to the samples, estimated from above."""
        block = max((contraction.block for contraction in self.contractions.values()), default=BLOCK)
        held = 0 if self.streams else self.n * (self.d + 8)
        lookups = sum(contraction.lookups for contraction in self.contractions.values())
        index_tables = min(CACHE_BYTES, 4 * lookups) + 24 * self.stored
        return 8 * (held + 2 * self.stored) + 8 * block * np.dtype(self.dtype).itemsize + index_tables

    @property
    def stored(self) -> int:
        """The number of entries in the moment tensors, in the sweeps' matrices and in the fitted polynomials."""
        degrees = [degree for _, degree in self.tensors]
        degrees += [graph.degree(0) for graph, contraction in self.contractions.items() if not contraction.lazy]
        matrices = {sweep.unfolding for sweep in self.sweeps.values() if sweep.unfolding}
        return sum(count(self.d, degree) for degree in degrees) + sum(each.entries(self.d) for each in matrices)


def plan(terms: Collection[SumTerm], d: int, n: int, *, single: bool = False) -> SumPlan:
    """The fastest of the candidate plans within the limits of time and memory, or else the one least past them.

    With `single`, a plan that streams takes single precision, unless some sample has no label. Sums over such samples
    are large, and nearly cancel.
    """
    found = candidates(terms, d, n)
    if single and all(label_power for graph in _graphs_of(terms) for label_power, _ in graph.weights):
        found = [replace(candidate, dtype="float32") if candidate.streams else candidate for candidate in found]

    def rank(candidate: SumPlan) -> tuple[float, float]:
        # Half of the memory is left to the samples and their teacher.
        excess = max(1, candidate.seconds() / MAX_SECONDS, 2 * candidate.bytes / MAX_BYTES)
        if n * d <= _HELD:
            return excess, candidate.seconds()
        return excess, candidate.seconds(_SWEPT_TESTS) * (1 if candidate.streams else 2)

    return min(found, key=rank)


def candidates(terms: Collection[SumTerm], d: int, n: int) -> list[SumPlan]:
    """The plans that are worth comparing.

    Terms share their moment tensors, so no term can choose its route alone. Instead, each plan has a cap on the degree
    of moment tensors, and takes those under it as free. A pair with a sample of a higher degree needs the Gram matrix.
    One plan sends all such pairs through shared tiles, and another contracts them one by one. A third lists no
    sample, and sweeps what has no moment tensor.
    """
    graphs = _graphs_of(terms)
    options = {}
    for graph in graphs:
        check_deadline()
        options[graph] = contractions(graph.edges, len(graph.weights), d, n, TESTS)
    degrees = {graph: [graph.degree(sample) for sample in graph.samples] for graph in graphs}
    pairs = sorted(filter(is_pair, terms))

    found = []
    for cap in sorted({0}.union(*degrees.values())):
        check_deadline()
        best = {graph: _cheapest(graph, options[graph], cap) for graph in graphs}
        past_the_cap = tuple(term for term in pairs if max(degrees[term.factors[0]]) > cap)
        if past_the_cap:
            rest = _graphs_of(set(terms) - set(past_the_cap))
            found.append(SumPlan(d, n, {graph: best[graph] for graph in rest}, pairs=past_the_cap))
        found.append(SumPlan(d, n, best))
        if streaming := _streaming(options, cap, d, n):
            found.append(streaming)
    return found


def _streaming(options: Mapping[Graph, Sequence[Contraction]], cap: int, d: int, n: int) -> SumPlan | None:
    """The plan that never holds the samples, with moment tensors up to the degree `cap`, if there is one."""
    chosen: dict[Graph, Contraction] = {}
    sweeps: dict[Graph, Sweep] = {}
    # One sample alone comes last. It takes a moment tensor that others need, or else whichever route is cheaper.
    for graph in sorted(options, key=lambda graph: -len(graph.weights)):
        degrees, sweep = sorted(map(graph.degree, graph.samples)), sweep_of(graph, d)
        unlisted = [option for option in options[graph] if option.streams and degrees[-1] <= cap]
        if unlisted and sweep and not sweep.tensors and (sweep.weight, sweep.a) not in _tensors_of(chosen):
            by_tensor = moments_cost(d, sweep.a, n) + _price(graph, _cheapest(graph, unlisted, cap))
            if sweeps_cost([sweep], d, n, _SWEPT_TESTS) < by_tensor:
                unlisted = []
        if unlisted:
            chosen[graph] = _cheapest(graph, unlisted, cap)
        elif sweep and all(degree <= cap for _, degree in sweep.tensors):
            sweeps[graph] = sweep
        else:
            return None
    return SumPlan(d, n, chosen, sweeps=sweeps)


def _tensors_of(routes: Mapping[Graph, Contraction]) -> set[Tensor]:
    return {
        (graph.weight(sample), degree)
        for graph, contraction in routes.items()
        for sample, degree in contraction.moment_degrees.items()
    }


def _graphs_of(terms: Iterable[SumTerm]) -> list[Graph]:
    return sorted({graph for term in terms for graph in term.factors})


def _cheapest(graph: Graph, options: Sequence[Contraction], cap: int) -> Contraction:
    """The cheapest contraction whose moment tensors have a degree of at most `cap`."""
    allowed = [option for option in options if max(option.moment_degrees.values(), default=0) <= cap]
    return min(allowed, key=lambda option: _price(graph, option))


def _price(graph: Graph, contraction: Contraction, tests: int = TESTS) -> float:
    """The seconds that a contraction takes to give values at the test points, given its moment tensors."""
    if contraction.lazy:
        return contraction.seconds * tests / TESTS
    return contraction.seconds + evaluating_cost(contraction.d, graph.degree(0), tests)
