"""Modes cooperate: beside H5, mode 6 is learnt at beta = 9/2, where either mode alone needs 5 at this order."""

import sympy

import lowdeg as ld

a, b, gamma = sympy.symbols("a b gamma")


def steps(activation):
    found = ld.thresholds(activation, order=2).steps
    for step in found:
        print(f"{activation}: mode {step.mode} at beta = {step.beta}, height {step.height}, from {step.diagram}")
    return [(step.mode, step.beta, step.height) for step in found]


assert steps("a H5") == [(5, 5, a**2)]
assert steps("b H6") == [(6, 5, b**2)]
# The talk states the step of mode 6. Mode 5 gains as much from the company.
assert steps("a H5 + b H6") == [(5, sympy.Rational(9, 2), a**2), (6, sympy.Rational(9, 2), b**2)]
# A mode can also be learnt in two parts.
assert steps("H3 + H4")[1:] == [(4, 3, 3 / (gamma + 3)), (4, sympy.Rational(7, 2), gamma / (gamma + 3))]
