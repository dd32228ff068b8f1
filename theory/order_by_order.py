"""For H2 at n = alpha d^2, order P reproduces the Bayes error of Maillard et al. (2024) through alpha^P.

It takes samples without a label (label power 0), which make the corrections that message passing makes.
"""

import sympy

import lowdeg as ld

alpha, gamma = sympy.symbols("alpha gamma")
BAYES = 1 - 2 * alpha - 4 * alpha**2 / gamma + 8 * (1 - 1 / gamma) * alpha**3 / gamma
NEXT_TERM = 16 * (4 - 1 / gamma) * alpha**4 / gamma**2
ADDED = {
    1: ["0-1:2"],
    2: ["0-1 0-2 1-2", "0-1:2 1-2:2 y1^0"],
    3: ["0-1 1-2 2-3 0-3", "0-1:2 1-2:2 2-3:2 y1^0 y2^0", "0-1:2 1-2 1-3 2-3 y1^0", "0-1 0-2 1-2 2-3:2 y2^0"],
}

# The series is that of the Bayes curve, solved numerically: what is left of the curve is the next term.
for width in (0.5, 2):
    at = {alpha: 0.004, gamma: width}
    (row,) = ld.bayes("H2", beta=2, gamma=width, alpha=[at[alpha]]).rows
    assert abs((row.mmse - BAYES.subs(at)) / NEXT_TERM.subs(at) - 1) < 0.1
print("Bayes:  ", sympy.collect(sympy.expand(BAYES + NEXT_TERM), alpha), "+ ...")

diagrams = []
for order, added in ADDED.items():
    diagrams += added
    (step,) = ld.thresholds("H2", diagrams=diagrams).steps
    series = sympy.series(1 - step.shape, alpha, 0, order + 2).removeO()
    print(f"Order {order}:", sympy.collect(sympy.expand(series), alpha), "+ ...")
    gap = sympy.expand(series - BAYES - NEXT_TERM)
    assert [gap.coeff(alpha, power) == 0 for power in range(order + 2)] == [True] * (order + 1) + [False]
