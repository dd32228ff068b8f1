"""The exponent that `learn` expects as d grows."""

import math
from fractions import Fraction

import pytest

import lowdeg as ld
from lowdeg.models._adapter import adapt
from lowdeg.studies.learning._expected import expected, first_layer_exponent, step_below, target_kernel_exponent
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
    assert first_layer_exponent(ld.Compositional(link=link), "paper", 0.5) is None
    assert first_layer_exponent(ld.Compositional(link=f"z + {link}"), "paper", 0.5) == Fraction(5, 2)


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
    assert first_layer_exponent(steep, "spectral", 0.5) is None
    assert first_layer_exponent(steep, "paper", 0.5, auto=True) is None
    assert first_layer_exponent(gentle, "spectral", 0.5) == Fraction(5, 2)
    result = ld.hierarchical(d=6, n=200, spectrum="power", power=1, method="paper")
    assert "so steep a spectrum" in str(result)


def theory_of(model, method, sizes, level):
    """The limit, and the predicted slope between two sizes."""
    model = adapt(model)
    found = expected([chosen(Task(model, model.sizes(d)), method)[method] for d in sizes], level, {})
    small, large = sizes
    return found.limit, (found.log_n[large] - found.log_n[small]) / math.log(large / small)


@pytest.mark.parametrize(
    ("activation", "level", "limit", "slope"), [("H1 + H2", 0.42, None, 1), ("H1 + H2", 0.1, 2, 2), ("H3", 0.5, 3, 3)]
)
def test_off_the_sphere_the_known_mean_is_part_of_the_unit(activation, level, limit, slope):
    """E[y|x] holds a third of the variance of H1 + H2, so its first step ends at 1/3 and not at 1/2."""
    found = theory_of(ld.TwoLayer(activation, inputs="gaussian"), "order-1", (1000, 10000), level)
    assert found == (limit, pytest.approx(slope, abs=0.05))


def test_a_fixed_width_is_never_taken_for_another():
    """With m neurons, mode 2 falls by 1/m at beta = 1. That leaves 3/8 of the variance for m = 4, and 1/4 for m = 2."""
    plain, halved = (adapt(ld.Network([ld.Dense("H1 + H2", width=width)])) for width in ("gamma*d", "gamma*d/2"))
    assert step_below(0.3, plain, {"order": 2}, {"m": 4}, force=False) == Fraction(3, 2)
    assert step_below(0.3, halved, {"order": 2}, {"m": 4}, force=False) is None


@pytest.mark.parametrize(
    ("options", "level", "limits"),
    [
        ({"scale": "authors"}, 0.5, (Fraction(5, 2), 4)),
        ({"scale": "authors", "link": "tanh"}, 0.5, (Fraction(5, 2), None)),
        ({"scale": "authors", "noise": "1/20"}, 0.5, (None, None)),
        ({"scale": "authors", "link": "z^2 + z^3"}, 0.5, (None, None)),
        ({"noise": 1}, 0.5, (None, None)),
        ({"noise": 1}, 0.51, (Fraction(5, 2), 4)),
        ({"noise": 1, "link": "2z"}, 0.19, (None, None)),
        ({"noise": 1, "link": "2z"}, 0.21, (Fraction(5, 2), None)),
    ],
)
def test_a_level_that_leaves_the_signals_reach_has_no_limit(options, level, limits):
    target = ld.Compositional(**options)
    assert (first_layer_exponent(target, "refined", level), target_kernel_exponent(target, level)) == limits


@pytest.mark.slow
def test_a_link_that_is_flat_at_0_needs_more_samples_at_the_authors_scale():
    target = ld.Compositional(k=1, scale="authors", link="z^2 + z^3", spectrum="flat")
    assert theory_of(target, "paper", (200**2, 800**2), 0.8) == (None, pytest.approx(2, abs=0.05))


def test_the_thresholds_are_not_claimed_for_a_fading_signal():
    noisy, clean = (ld.hierarchical(d=4, n=50, scale="authors", noise=noise, method="polynomial") for noise in (1, 0))
    assert "scale" in noisy.assumptions
    assert "scale" not in clean.assumptions


def test_algorithm_one_has_no_limit_where_it_cannot_find_the_rank():
    assert first_layer_exponent(ld.Compositional(spectrum="goe"), "paper", 0.5, auto=True) is None
    assert first_layer_exponent(ld.Compositional(spectrum="flat"), "paper", 0.5, auto=True) == Fraction(5, 2)
