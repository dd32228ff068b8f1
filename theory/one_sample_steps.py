"""With one sample a term, mode k is learnt at n = alpha d^k, as by a kernel (Mei, Misiakiewicz and Montanari, 2021).

The engine derives each step. The second route is the kernel's formula: the d^k / k! harmonics of degree k share the
variance phi_k^2, and all else is noise to them.
"""

import sympy

import lowdeg as ld

alpha = sympy.Symbol("alpha")
phi = dict(enumerate(sympy.symbols("a b c e"), 1))
result = ld.thresholds(ld.TwoLayer(phi, noise="v"), order=1)
print(result)

assert [(step.mode, step.beta) for step in result.steps] == [(k, k) for k in phi]
for step in result.steps:
    signal = phi[step.mode] ** 2
    per_harmonic = alpha * sympy.factorial(step.mode)
    assert step.height == signal
    assert sympy.cancel(step.shape - signal**2 * per_harmonic / (result.variance + signal * per_harmonic)) == 0
