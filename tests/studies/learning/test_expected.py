"""The exponent that `learn` expects as d grows."""

import math
from fractions import Fraction

import pytest

import lowdeg as ld
from lowdeg.models._adapter import adapt
from lowdeg.studies.learning._expected import expected, first_layer_exponent, step_below
from lowdeg.studies.learning._task import Task
from lowdeg.studies.learning.methods._choice import chosen


@pytest.mark.parametrize(
    ("model", "order", "plateau", "steps"),
    [
        ("H1 + H2", 1, 1 / 2, (1, 2)),
        (ld.TwoLayer("H1 + H3", noise=1), 1, 2 / 3, (1, 3)),
        (ld.TwoLayer("H4", second_layer="j^(-1/5)"), 2, 1 / 4, (Fraction(7, 2), 4)),
    ],
)
def test_a_level_on_a_plateau_has_no_limit(model, order, plateau, steps):
    levels = plateau + 0.01, plateau, plateau - 0.01
    found = [step_below(level, adapt(model), {"order": order}, {}, force=False) for level in levels]
    assert found == [steps[0], None, steps[1]]


def test_a_plateau_is_crossed_between_its_steps():
    d = 10**8
    before, after = (ld.mmse("H1 + H2", order=1, d=d, beta=beta).rows[0].exact for beta in ("5/4", "7/4"))
    assert before > 1 > after


@pytest.mark.parametrize("link", ["z^2", "abs(z)", "H3"])
def test_a_link_with_no_linear_part_has_no_limit(link):
    assert first_layer_exponent(ld.Compositional(link=link), "paper") is None
    assert first_layer_exponent(ld.Compositional(link=f"z + {link}"), "paper") == Fraction(5, 2)


@pytest.mark.slow
@pytest.mark.parametrize("power", [0.25, 0.5, 1, 2])
def test_the_limit_of_algorithm_one_is_the_slope_of_its_predicted_curve(power):
    """The strongest directions of a steep spectrum show at beta = 1, but the noise of the others hides them."""
    model = adapt(ld.Compositional(k=1, spectrum="power", power=power))
    small, large = 200**2, 800**2
    methods = [chosen(Task(model, model.sizes(d)), "paper")["paper"] for d in (small, large)]
    found = expected(methods, 0.5, {})
    assert found.limit == Fraction(3, 2)
    assert (found.log_n[large] - found.log_n[small]) / math.log(large / small) == pytest.approx(1.5, abs=0.05)


def test_a_steep_spectrum_leaves_the_other_methods_without_a_limit():
    steep, gentle = (ld.Compositional(spectrum="power", power=power) for power in (0.5, 0.4))
    assert first_layer_exponent(steep, "spectral") is None
    assert first_layer_exponent(steep, "paper", auto=True) is None
    assert first_layer_exponent(gentle, "spectral") == Fraction(5, 2)
    result = ld.hierarchical(d=6, n=200, spectrum="power", power=1, method="paper")
    assert "so steep a spectrum" in str(result)
