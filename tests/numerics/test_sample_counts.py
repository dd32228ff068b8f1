"""The hierarchical methods' sample counts, on teachers that neither the committed tables nor any tuning used."""

import math

import numpy as np
import pandas as pd
import pytest
import sample_counts as counts

import lowdeg as ld
from lowdeg.estimators.baselines._methods import candidates
from lowdeg.predictions.kernels._compositional import kernel_curve

# By d and beta, the overlap and the error of Algorithm 1 in an independent prototype.
PROTOTYPE = {
    (30, 2.4): (0.05, 1),
    (30, 2.8): (0.17, 0.97),
    (30, 3.2): (0.72, 0.53),
    (30, 3.6): (0.88, 0.26),
    (40, 2.4): (0.04, 1.02),
    (40, 2.8): (0.35, 0.94),
    (40, 3.2): (0.85, 0.32),
}


def trials(setting, method, seeds):
    return pd.DataFrame(counts.trial(setting, method, seed) for seed in range(10, 10 + seeds))


def two_of_three(setting, method, succeeds):
    """Whether most of three teachers succeed. The third is needed only if the first two disagree."""
    first, second = (succeeds(counts.trial(setting, method, seed)) for seed in (10, 11))
    return first if first == second else succeeds(counts.trial(setting, method, 12))


@pytest.mark.slow
@pytest.mark.parametrize(("d", "beta"), PROTOTYPE)
def test_algorithm_one_agrees_with_the_prototype(d, beta):
    setting = counts.Setting(2, d, "flat", "identity", round(d**beta))
    found = trials(setting, "paper", 5)[["overlap", "mse"]]
    # The prototype's figure may rest on one seed, so it scatters as one of ours does. It has two decimals.
    allowed = 4 * found.std() * math.sqrt(1 + 1 / len(found)) + 0.005
    # Where the prototype does worse than the mean, lowdeg predicts the mean.
    expected = np.minimum(PROTOTYPE[d, beta], 1)
    assert ((found.mean() - expected).abs() < allowed).all()


@pytest.mark.slow
@pytest.mark.parametrize("setting", counts.GIVEN, ids=str)
def test_refinement_needs_a_few_samples_for_each_weight(setting):
    assert two_of_three(setting, "refined", lambda found: found["mse"] < 0.1)


@pytest.mark.slow
@pytest.mark.parametrize("setting", counts.AUTOMATIC, ids=str)
def test_nothing_need_be_given(setting):
    def succeeds(found):
        has_the_rank = found["rank"] == 5 or setting.spectrum == "goe"
        return found["degree"] == 2 and has_the_rank and found["mse"] < 0.1

    assert two_of_three(setting, "automatic", succeeds)


def test_a_kernel_learns_little_where_refinement_is_exact():
    setting = counts.in_units(2, 12, "flat", "identity", 3)
    assert counts.trial(setting, "refined", 0)["mse"] < 0.01
    (row,) = ld.hierarchical(d=12, n=setting.n, spectrum="flat", method="polynomial").rows
    assert np.min([row.mse, row.predicted]) > 0.3


@pytest.mark.parametrize("d", [30, 40])
def test_the_predicted_kernel_overtakes_algorithm_one_between_two_exponents(d):
    (kernel,) = candidates("polynomial", d)
    curve = kernel_curve(ld.Compositional(spectrum="flat").teacher(d), kernel.gram)
    assert curve.best_error(round(d**3.2)) < 0.02 < 0.85 < curve.best_error(round(d**2.8))
