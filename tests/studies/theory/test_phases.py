import json
from fractions import Fraction

import pytest
import sympy
from sympy import Rational

import lowdeg as ld
from lowdeg.bases._space import by_root_degree
from lowdeg.cli._app import main
from lowdeg.predictions.counting._formulas import threshold_formulas
from lowdeg.predictions.counting._search import counted_steps
from lowdeg.predictions.exact._problem import pose
from lowdeg.predictions.phases._full import WIDTH, full_pieces
from lowdeg.predictions.phases._series import series_pieces
from lowdeg.predictions.series._limit import Series
from lowdeg.studies._claim import STANDINGS

E, EPSILON, K = sympy.symbols("E epsilon k")


def table(result):
    return [(piece.mode, piece.start, piece.end, piece.beta, piece.height) for piece in result.pieces]


def test_the_command_gives_the_pieces_of_h4(tmp_path, capsys):
    assert not main(["phases", "H4", "--over", "width-exponent", "--between", "0,3", "--json", "--out", str(tmp_path)])
    found = json.loads(capsys.readouterr().out)
    assert [[piece[key] for key in ("start", "end", "beta", "diagram", "method")] for piece in found["pieces"]] == [
        ["0", "2", "E/2 + 3", "0-1:2 0-2:2 1-2:2", "exact"],
        ["2", "3", "4", "0-1:4", "exact"],
    ]
    assert found["breakpoints"] == ["2"]
    assert ld.load(tmp_path) == ld.phases("H4")


@pytest.mark.parametrize(
    ("model", "space"),
    [
        ("H2", {}),
        pytest.param("H3 + H4", {}, marks=pytest.mark.slow),
        ("H1 + H2 + H3", {}),
        pytest.param("H3", {"order": 3, "degrees": [3]}, marks=pytest.mark.slow),
        ("H2", {"label_powers": [0, 1]}),
        pytest.param("H5", {"degrees": [4, 5], "label_powers": [1, 2]}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_the_series_and_the_full_matrix_give_the_same_pieces(model, space):
    problem, within = pose(model, **space), (Fraction(0), Fraction(5, 2))
    series = Series.of(problem, problem.model.scaling)
    for diagrams in by_root_degree(problem.diagrams(large_d=True)).values():
        expected = full_pieces(problem.model, diagrams, {"m": WIDTH}, within)
        assert series_pieces(series, diagrams, within) == (expected, "exact")


@pytest.mark.parametrize(
    "model", ["relu", ld.TwoLayer("H4", estimand="H2"), ld.TwoLayer("H2", inputs="gaussian")], ids=str
)
def test_the_pieces_hold_at_exponents_that_were_not_used(model):
    pieces = ld.phases(model).pieces
    for exponent in (Rational(3, 17), Rational(12, 11), Rational(20, 7)):
        steps = [(s.mode, s.beta, s.height) for s in ld.thresholds(model, width_exponent=exponent).steps]
        inside = [(p.mode, p.beta.subs(E, exponent), p.height) for p in pieces if p.start < exponent < p.end]
        assert set(inside) == set(steps) != set()


def test_a_range_with_fine_ends_is_cut_there():
    found = ld.phases("H4", between=("1.999", "2.001"))
    assert table(found) == [(4, Rational("1.999"), 2, 3 + E / 2, 1), (4, 2, Rational("2.001"), 4, 1)]
    (piece,) = ld.phases(ld.TwoLayer("H2", inputs="gaussian"), order=1, between=("0.999", "1.001")).pieces
    assert (piece.start, piece.end, piece.beta) == (Rational("0.999"), Rational("1.001"), 2)


def test_one_piece_takes_a_diagram_that_serves_all_of_it():
    small, complete = "0-1:2 0-2 0-3 1-2 1-3", "0-1:2 0-2 0-3 1-2 1-3 2-3:2"
    assert ld.thresholds("H4", diagrams=[small, complete], width_exponent="1/3").steps[0].diagram == ld.Diagram(small)
    (piece,) = ld.phases("H4", diagrams=[small, complete], between=(0, 2)).pieces
    assert (piece.beta, piece.diagram) == ((8 + 2 * E) / 3, ld.Diagram(complete))


def test_a_deep_network_has_pieces_where_its_variance_is_finite():
    deep = ld.Network(["H2", "He2"])
    assert table(ld.phases(deep, between=(1, 3))) == [(4, 1, 3, Rational(7, 2), 2)]
    with pytest.raises(ld.LowdegError, match=r"grows without bound.*--between 1,3"):
        ld.phases(deep)


def test_the_ring_of_the_compositional_target():
    model = ld.Compositional(k=1, inputs="sphere", first_layer="iid")
    assert table(ld.phases(model, over="epsilon", between=("1/10", 1), order=3)) == [
        (2, Rational(1, 10), 1, (4 + 2 * EPSILON) / 3, Rational(4, 5)),
        (2, Rational(1, 10), 1, 2, Rational(1, 5)),
    ]


def test_the_figure_shades_up_to_the_lower_bound():
    (shade,) = ld.phases("H4").plot().collections[0].get_paths()
    assert [shade.contains_point(point) for point in ((1, 3.45), (1, 3.55), (2.5, 3.9))] == [True, False, True]


def test_two_samples_give_the_talks_formula_for_even_k():
    even, odd = ld.phases(over="k", order=2).pieces
    assert (even.residue, even.modulus, even.start, even.end, even.method) == (0, 2, 2, None, "counting")
    assert sympy.expand(even.beta - (2 + 3 * K) / 4) == 0
    assert (odd.residue, odd.beta) == (1, K)
    assert {2, 4, 6, 8} <= set(even.confirmed)


@pytest.mark.parametrize("order", range(1, 8))
def test_the_formulas_give_what_the_search_over_all_diagrams_finds(order):
    for k in range(1, 10):
        (formula,) = [formula for formula in threshold_formulas(order) if formula.covers(k)]
        assert [step.beta for step in counted_steps([k], order)] == [formula.beta.subs(K, k)]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (None, {}, "needs a model"),
        ("H4", {"over": "k"}, "only --order"),
        ("H4", {"over": "gamma"}, "over="),
        ("H4", {"over": "epsilon"}, "use --over width-exponent"),
        (ld.Compositional(inputs="sphere", first_layer="iid"), {}, "Use --over epsilon"),
        ("H4", {"between": (2, 1)}, "no range"),
        ("H4", {"between": "1"}, "no range"),
        ("H4", {"between": (0, "10^400")}, "no range"),
        ("H4", {"order": 9}, "--force"),
        (None, {"over": "k", "order": 40}, "at most 16"),
    ],
)
def test_a_request_without_pieces_is_refused(model, options, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.phases(model, **options)


@pytest.mark.parametrize(
    ("model", "standing"),
    [("H3", "exact"), (ld.TwoLayer("H3", first_layer="rademacher"), "approximate"), (lambda z: z**3, "numerical")],
)
def test_the_result_says_how_the_pieces_stand(model, standing):
    result = ld.phases(model, order=1)
    assert result.standing == standing
    headline, rest = (" ".join(part.split()) for part in str(result).split("\n\n", 2)[1:])
    assert headline.endswith("if its first layer were Gaussian.") == (standing == "approximate")
    assert f"These formulas are {STANDINGS[standing]}." in rest
