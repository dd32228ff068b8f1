"""One pass over a stream, which gives the training sets of several sizes. It stores no sample."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, takewhile

from lowdeg._arrays import Array, Floats, in_threads, is_accelerator, using
from lowdeg.bases._features import pieces, tile_width
from lowdeg.bases._moment_sums import MomentSum
from lowdeg.bases._monomials import count
from lowdeg.estimators._stream import Chunks
from lowdeg.estimators.low_degree._sums._plan import SumPlan
from lowdeg.estimators.low_degree._sums._sweeps import SweepSums
from lowdeg.estimators.low_degree._sums._symmetric import moment_chunk
from lowdeg.estimators.low_degree._sums._terms import Tensor
from lowdeg.estimators.low_degree._sums._training_set import TrainingSet, tile_of


def training_sets(
    plans: Sequence[SumPlan], chunks: Chunks, tests: Floats | None = None, device: str | None = None
) -> Iterator[TrainingSet]:
    """For each of some plans of one precision, by rising n, the first n samples with what it needs of them.

    Moment tensors add up over the samples, so each set starts from the one before. So do the sweeps over one sample,
    if the `tests` are known.
    """
    blank = TrainingSet(chunks, plans[0].d, 0, tests=tests, dtype=plans[0].dtype, device=device)
    moments = {tensor: MomentSum(tensor[1]) for plan in plans for tensor in plan.tensors}
    growing = {graph: sweep for plan in plans for graph, sweep in plan.sweeps.items() if not sweep.tensors}
    sweeps = SweepSums(growing, tests, blank) if growing and tests is not None else None
    for number, stretch in groupby(_cut(chunks, [plan.n for plan in plans]), key=lambda numbered: numbered[0]):
        plan, later = plans[number], plans[number:]
        moments = {tensor: each for tensor, each in moments.items() if any(tensor in rest.tensors for rest in later)}
        with using(device):
            _add((chunk for _, chunk in stretch), moments, sweeps, blank)
            made = {tensor: moments[tensor].total().astype(blank.dtype, copy=False) for tensor in plan.tensors}
            swept = sweeps.total() if sweeps else {}
        yield replace(blank, chunks=_First(chunks, plan.n), n=plan.n, moments=made, swept=swept)


def _add(chunks: Chunks, moments: dict[Tensor, MomentSum], sweeps: SweepSums | None, blank: TrainingSet) -> None:
    """Add some samples to the moment tensors and to the sweeps."""
    sums: list[MomentSum | SweepSums] = [*moments.values(), *([sweeps] if sweeps else [])]

    def shares(piece: tuple[Array, ...]) -> list[list[Array]]:
        tile = tile_of(piece[0], piece[1], blank.dtype, blank.device)
        found = [each.share(tile.points, tile.weights(weight)) for (weight, _), each in moments.items()]
        return [*found, sweeps.share(tile)] if sweeps else found

    def add(found: list[list[Array]]) -> None:
        for each, share in zip(sums, found, strict=True):
            each.add(share)

    degree = max((degree for _, degree in moments), default=1)
    width = moment_chunk(blank.d, degree)
    if is_accelerator(blank.device):  # A tile's overlaps with the test points must fit as well.
        width = tile_width(max(count(blank.d, degree - degree // 2), 16_000), blank.device)
    if sums:
        # A thread holds the halves of the monomials at its tile, and its share of the largest tensor.
        entries = width * count(blank.d, degree // 2) + count(blank.d, degree)
        in_threads(shares, pieces(chunks, width), add, blank.device, bytes_each=8 * entries)


def _cut(chunks: Chunks, counts: Sequence[int]) -> Iterator[tuple[int, tuple[Floats, Floats]]]:
    """The chunks, cut after each of some rising numbers of samples. Each comes with the number of cuts before it."""
    start = 0
    for inputs, labels in chunks:
        stop = start + len(labels)
        for first, last in pairwise([start, *(n for n in counts if start < n < stop), stop]):
            rows = slice(first - start, last - start)
            yield bisect_right(counts, first), (inputs[rows], labels[rows])
        start = stop


@dataclass(frozen=True)
class _First:
    """The first n samples of a stream."""

    chunks: Chunks
    n: int

    def __iter__(self) -> Iterator[tuple[Floats, Floats]]:
        return (chunk for _, chunk in takewhile(lambda numbered: numbered[0] == 0, _cut(self.chunks, [self.n])))
