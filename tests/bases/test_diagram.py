import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import reference

import lowdeg as ld
from lowdeg.bases._graphs import labelled_graphs, log10_graph_count, reordered


def counts(start):
    (values,) = (values for name, values in reference("bases")["counts"].items() if name.startswith(start))
    return values


def unrooted(edges, points):
    """A graph as a diagram with an isolated root."""
    return ld.Diagram._from_edges([(i + 1, j + 1, count) for i, j, count in edges], [1] * points)


@pytest.mark.parametrize("k", [2, 3, 4])
def test_default_spaces_have_the_reference_sizes(k):
    sizes = [len(ld.diagrams(f"H{k}", order=order)) for order in (1, 2, 3, 4)]
    assert sizes == counts(f"size of the default space of H{k}")


@pytest.mark.slow
def test_regular_graphs_match_the_published_counts():
    assert [len(list(labelled_graphs([2] * points))) for points in range(8)] == counts("labelled 2-regular")
    graphs = [list(labelled_graphs([k] * 6)) for k in (1, 2, 3, 4)]
    assert list(map(len, graphs)) == counts("labelled k-regular")
    assert [len({unrooted(edges, 6) for edges in found}) for found in graphs] == counts("unlabelled")
    assert all(abs(log10_graph_count([k] * 6) - np.log10(len(found))) < 0.4 for k, found in enumerate(graphs, 1))


@pytest.mark.parametrize("most", [6, pytest.param(8, marks=pytest.mark.slow)])
def test_multigraphs_by_edges_match_the_published_counts(most):
    level, found = {ld.Diagram("0")}, [1]
    for _ in range(most):
        level = {
            ld.Diagram(f"{diagram} {i}-{j}")
            for diagram in level
            for j in range(2, diagram.order + 3)
            for i in range(1, j)
            if j <= diagram.order + 1 or i == j - 1
        }
        found.append(len(level))
    assert found == counts("loopless multigraphs")[: most + 1]


@st.composite
def diagrams(draw, order=4):
    edges = [(i, j, draw(st.integers(0, 2))) for j in range(order + 1) for i in range(j)]
    return ld.Diagram._from_edges(edges, [draw(st.integers(0, 2)) for _ in range(order)])


@given(diagrams(), st.permutations([1, 2, 3, 4]))
def test_renumbering_and_both_forms_keep_a_diagram(diagram, order):
    moved = ld.Diagram._from_edges(reordered(diagram.edges, [0, *order]), [diagram.powers[v - 1] for v in order])
    assert moved == diagram
    assert str(moved.canonical()) == str(diagram.canonical())
    for copy in (ld.Diagram(str(diagram)), ld.Diagram(diagram.to_networkx())):
        assert (copy.edges, copy.powers) == (diagram.edges, diagram.powers)


def test_a_space_holds_each_isomorphism_class_once():
    graphs = [diagram.to_networkx() for diagram in ld.diagrams(order=3, degrees=[0, 2], label_powers=[0, 1])]
    for k, graph in enumerate(graphs):
        assert not any(networkx.is_isomorphic(graph, other, node_match=dict.__eq__) for other in graphs[:k])
    assert ld.Diagram("0 1") in map(ld.Diagram, graphs)


def test_multiplicities_root_and_labels_all_count():
    assert ld.Diagram("0-1:3 1-2 2-3") != ld.Diagram("0-1:2 1-2:2 2-3")
    assert ld.Diagram("0-1 1-2") != ld.Diagram("0-1 0-2")
    assert ld.Diagram("0-1 1-2 y1^0") != ld.Diagram("0-1 1-2 y2^0")
    assert ld.Diagram(networkx.from_numpy_array(np.array([[0, 3], [3, 0]]))) == ld.Diagram("0-1 1-0:2")


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("0-1 1-1", "self-loop"),
        (networkx.MultiGraph([(0, 1), (1, 1)]), "self-loop"),
        ("0-1 0=2", "column 5"),
        ("0-2", "no vertex 1"),
        ("0-1 y2^2", "samples are 1 to 1"),
        ("", "empty"),
        (networkx.DiGraph([(0, 1)]), "directed"),
        (networkx.Graph([("a", "b")]), "not a whole number"),
        (3, "not a diagram"),
    ],
)
def test_a_bad_diagram_is_explained(graph, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.Diagram(graph)


def test_a_space_too_large_to_list_is_refused():
    with pytest.raises(ld.TooLargeError, match=r"about 10\^\d+ graphs.*--force"):
        ld.diagrams("H4", order=12)
