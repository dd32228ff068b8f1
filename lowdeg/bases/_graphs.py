"""Loopless multigraphs as edge lists: components, canonical order, listing by degrees, and how many to expect."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

Edges: TypeAlias = tuple[tuple[int, int, int], ...]
"""Each (i, j, c), with i < j, is an edge of multiplicity c. It stands for the factor q_ij^c."""
Colour: TypeAlias = int | tuple[object, ...]
_Matrix: TypeAlias = list[list[int]]


def degrees_of(edges: Edges, points: int) -> tuple[int, ...]:
    degrees = [0] * points
    for i, j, count in edges:
        degrees[i] += count
        degrees[j] += count
    return tuple(degrees)


def reordered(edges: Edges, order: Sequence[int]) -> Edges:
    """The same graph, with vertex `order[k]` renamed k."""
    name = {old: new for new, old in enumerate(order)}
    return tuple(sorted((min(name[i], name[j]), max(name[i], name[j]), count) for i, j, count in edges))


def components(edges: Iterable[Sequence[int]], vertices: Iterable[int]) -> list[list[int]]:
    """The connected components of the subgraph on `vertices`. An edge is read by its first two entries, its ends.

    >>> components([(0, 1, 2), (0, 2, 1), (2, 3, 1)], vertices=[1, 2, 3])
    [[1], [2, 3]]
    """
    component_of = {v: [v] for v in vertices}
    for edge in edges:
        first, second = component_of.get(edge[0]), component_of.get(edge[1])
        if first and second and first is not second:
            first += second
            for v in second:
                component_of[v] = first
    return [component for v, component in component_of.items() if component[0] == v]


def labelled_graphs(degrees: Sequence[int], colours: Sequence[object] | None = None) -> Iterator[Edges]:
    """Every loopless multigraph in which vertex i has degree `degrees[i]`.

    With `colours`, graphs that differ by a renumbering within each run of equal colours come once or a few times.
    """
    if sum(degrees) % 2 == 0:
        alike = [bool(colours and v and colours[v] == colours[v - 1]) for v in range(len(degrees))]
        yield from _fill(list(degrees), alike, 0, 1, 0)


def _fill(left: list[int], alike: list[bool], i: int, j: int, previous: int) -> Iterator[Edges]:
    """A vertex that nothing has told apart from the one before takes at most that one's `previous` edges from i."""
    while i < len(left) and (j == len(left) or j == i + 1) and left[i] == 0:
        i, j = i + 1, i + 2
    if i == len(left):
        yield ()
    elif j < len(left):
        tied = alike[j] and j > i + 1
        most = min(left[i], left[j], previous) if tied else min(left[i], left[j])
        for count in range(most, max(0, left[i] - sum(left[j + 1 :])) - 1, -1):
            rest = left.copy()
            rest[i] -= count
            rest[j] -= count
            for tail in _fill(rest, [*alike[:j], tied and count == previous, *alike[j + 1 :]], i, j + 1, count):
                yield ((i, j, count), *tail) if count else tail


def log10_graph_count(degrees: Sequence[float]) -> float:
    """Estimate log10 of the number of `labelled_graphs`, to within a small factor, at any size.

    It treats the degrees as independent among all ways to place the edges, as is usual for contingency tables.
    """
    degrees = [min(degree, 1e9) for degree in degrees]
    points, edges = len(degrees), sum(degrees) / 2
    if points < 4:
        return 0.0
    pairs = points * (points - 1) / 2
    count = _log_multisets(pairs, edges) - _log_multisets(2 * pairs, 2 * edges)
    count += sum(_log_multisets(points - 1, degree) for degree in degrees)
    return max(0.0, (count + math.log(2)) / math.log(10))


def _log_multisets(kinds: float, size: float) -> float:
    return math.lgamma(kinds + size) - math.lgamma(kinds) - math.lgamma(size + 1)


def canonical_order(edges: Edges, colours: Sequence[Colour]) -> list[int]:
    """Order the vertices, root first, so that isomorphic graphs get the same edges and colours.

    `colours` holds one for each vertex after the root, such as its label power. Sorting the result by colour, with a
    stable sort, gives another such order.
    """
    matrix = _adjacency(edges, len(colours) + 1)
    traits = {v: (-matrix[0][v], -sum(matrix[v]), colour) for v, colour in enumerate(colours, 1)}
    forms = []
    for part in components(edges, range(1, len(matrix))):
        # Each component is put in order alone: of the orders that refinement leaves, that with the least matrix.
        cells = [[v for v in part if traits[v] == trait] for trait in sorted({traits[v] for v in part})]
        candidates = (([-matrix[v][w] for v in order for w in order], order) for order in _orders(matrix, cells))
        links, order = min(candidates)
        forms.append(([traits[v] for v in order], links, order))
    return [0, *(v for _, _, order in sorted(forms) for v in order)]


def automorphisms(edges: Edges, colours: Sequence[Colour]) -> int:
    """Count the renumberings that keep the root, the edges and the colours."""
    matrix = _adjacency(edges, len(colours) + 1)
    looks = [None, *((colour, sorted(row)) for colour, row in zip(colours, matrix[1:], strict=True))]

    def completions(images: list[int]) -> int:
        if (v := len(images)) == len(matrix):
            return 1
        free = (w for w, look in enumerate(looks) if look == looks[v] and w not in images)
        return sum(completions([*images, w]) for w in free if [matrix[w][u] for u in images] == matrix[v][:v])

    return completions([0])


def _adjacency(edges: Edges, points: int) -> _Matrix:
    matrix = [[0] * points for _ in range(points)]
    for i, j, count in edges:
        matrix[i][j] = matrix[j][i] = count
    return matrix


def _orders(matrix: _Matrix, cells: list[list[int]]) -> Iterable[list[int]]:
    """Colour refinement, branching on each vertex of the first cell that it cannot split."""
    while True:
        refined = []
        for cell in cells:
            views = {v: [sorted(-matrix[v][w] for w in other) for other in cells] for v in cell}
            distinct = sorted(view for k, view in enumerate(views.values()) if view not in [*views.values()][:k])
            refined += [[v for v in cell if views[v] == view] for view in distinct]
        if len(refined) == len(cells):
            break
        cells = refined
    position = next((k for k, cell in enumerate(cells) if len(cell) > 1), None)
    if position is None:
        yield [cell[0] for cell in cells]
        return
    cell = cells[position]
    for k, v in enumerate(cell):
        # Swapping twins is an automorphism, so one of them is enough.
        if not any(all(matrix[v][u] == matrix[w][u] for u in range(len(matrix)) if u not in (v, w)) for w in cell[:k]):
            yield from _orders(matrix, [*cells[:position], [v], cell[:k] + cell[k + 1 :], *cells[position + 1 :]])
