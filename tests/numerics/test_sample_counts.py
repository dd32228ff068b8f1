"""The hierarchical methods' sample counts, on teachers that neither the committed tables nor any tuning used."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

counts = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "numerics" / "sample_counts.py")))

# Overlap and error of Algorithm 1 in an independent prototype, for d = 30 and 40 and beta = 2.4, 2.8, 3.2 and 3.6.
PROTOTYPE = [
    (0.05, 1),
    (0.17, 0.97),
    (0.72, 0.53),
    (0.88, 0.26),
    (0.04, 1.02),
    (0.35, 0.94),
    (0.85, 0.32),
    (0.93, 0.18),
]


def medians(setting, method, seeds):
    return pd.DataFrame(counts.trial(setting, method, seed) for seed in range(10, 10 + seeds)).median(numeric_only=True)


@pytest.mark.slow
@pytest.mark.parametrize("cell", range(7))
def test_algorithm_one_agrees_with_the_prototype(cell):
    found = medians(counts.ALGORITHM_ONE[cell], "paper", 5)
    assert found.overlap == pytest.approx(PROTOTYPE[cell][0], abs=0.1)
    assert found.mse == pytest.approx(PROTOTYPE[cell][1], abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("setting", counts.GIVEN, ids=str)
def test_refinement_needs_a_few_samples_for_each_weight(setting):
    assert medians(setting, "refined", 3).mse < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("setting", counts.AUTOMATIC, ids=str)
def test_nothing_need_be_given(setting):
    found = medians(setting, "automatic", 3)
    assert found.degree == 2
    assert found.mse < 0.1
    assert found["rank"] == 5 or setting.spectrum == "goe"


def test_a_kernel_learns_little_where_refinement_is_exact():
    setting = counts.in_units(2, 12, "flat", "identity", 3)
    assert counts.trial(setting, "refined", 0)["mse"] < 0.01
    measured, predicted = (counts.trial(setting, method, 0)["mse"] for method in ("polynomial", "predicted-kernel"))
    assert np.min([measured, predicted]) > 0.3
