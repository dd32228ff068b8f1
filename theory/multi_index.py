"""From the multi-index model to the Gaussian process: the step of H4 at order 2, for a width m = gamma d^E.

The doubled triangle has R^2 ~ n^4 / (m d^12) against M ~ n^2 / d^6, so it steps at 3 + E/2. From E = 2 on, that is no
better than the kernel's 4.
"""

import sympy

import lowdeg as ld

for exponent in map(sympy.Rational, ("0", "1/2", "1", "3/2", "2", "3")):
    (step,) = ld.thresholds("H4", order=2, width_exponent=exponent).steps
    print(f"m = gamma d^{exponent}: beta = {step.beta}, height {step.height}, from {step.diagram}")
    assert (step.beta, step.height) == (min(3 + exponent / 2, 4), 1)
