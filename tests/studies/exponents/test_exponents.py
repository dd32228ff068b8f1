import json
import math
import pickle

import numpy as np
import pytest

import lowdeg as ld
from lowdeg.cli._app import main
from lowdeg.models.activations._activation import Activation
from lowdeg.studies.exponents._invisible import level_correlations, on_level_sets

KNOWN = {
    "H3": (3, 1, 3),
    "H4": (4, 2, 2),
    "sign": (1, 1, 1),
    "abs": (2, 2, 1),
    "z^2 exp(-z^2)": (4, 4, 1),
    "H3 + H4": (3, 1, 2),
    "H6 + 10^12": (6, 2, 2),
    "relu - z/2": (2, 2, 1),
    "tanh(|z| exp(-z^2/2))": (4, 4, 1),
    "sin(z) - z exp(-1/2)": (3, 1, 3),
}


@pytest.mark.parametrize("link", KNOWN)
def test_known_exponents_are_proved(link):
    found = ld.exponents(link)
    assert (found.information, found.generative, found.label_power) == KNOWN[link]
    assert found.proved


@pytest.mark.parametrize("link", KNOWN)
def test_level_sets_give_the_same_generative_exponent_as_powers(link):
    generative = KNOWN[link][1]
    hidden = [on_level_sets(Activation(link), k) for k in range(1, generative + 1)]
    assert hidden == [True] * (generative - 1) + [False]


def test_a_level_sets_correlation_is_the_gaussian_density():
    assert level_correlations(Activation("step(z - 1)"), 1) == pytest.approx([math.exp(-0.5) / math.sqrt(2 * math.pi)])


def test_each_zero_has_its_reason():
    zeros = {(zero.degree, zero.power): zero.reason for zero in ld.exponents("z^2 exp(-z^2)").zeros}
    assert zeros == {(1, None): "parity", (2, None): "substitution", (3, None): "parity"}
    zeros = {(zero.degree, zero.power): zero.reason for zero in ld.exponents("H3").zeros}
    assert zeros == {(1, 1): "closed form", (2, 1): "parity", (1, 2): "parity"}


@pytest.mark.slow
def test_a_small_float_is_no_proof_and_a_small_closed_form_is_no_zero():
    found = ld.exponents(lambda z: z**2 * np.exp(-(z**2)))
    assert (found.information, found.generative, found.proved) == (4, 4, False)
    assert "numerical zero" in str(found)
    assert not ld.exponents("log(cosh(z)) + tanh(z)/10^20").proved
    assert ld.exponents("abs + sign/10^20").information == 1


def test_a_link_whose_powers_diverge_is_judged_by_its_level_sets():
    found = ld.exponents("z exp(z^2/5) - z (5/3)^(3/2)")
    assert (found.information, found.generative, found.label_power) == (3, 1, None)


def test_the_command_saves_a_result_that_loads(tmp_path, capsys):
    assert main(["exponents", "H4", "--json", "--out", str(tmp_path)]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [printed[key] for key in ("information", "generative", "label_power", "proved")] == [4, 2, 2, True]
    assert ld.load(tmp_path) == ld.exponents("h_4") == pickle.loads(pickle.dumps(ld.exponents("H4")))


def test_symbols_are_refused():
    with pytest.raises(ld.LowdegError, match="Put numbers for a"):
        ld.exponents("a H3 + H4")


@pytest.mark.parametrize(
    "link", ["H2 + (abs(z-1) < 1e-17)", "H2 + (abs(z+2) < 1e-20)", "abs(z) + (z > 1) - (z > 1 + 1e-18)"]
)
def test_a_bump_narrower_than_rounding_is_not_proved_away(link):
    found = ld.exponents(link)
    assert found.information == 1 or (found.proved, found.standing) == (False, "numerical")
    assert all(zero.reason != "parity" for zero in found.zeros)
