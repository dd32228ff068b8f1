"""Two squared labels learn H12 at beta = 17/2, where two plain labels need (2 + 3k)/4 = 19/2.

The limit needs a width far above E H12^4, about 10^10, so no simulation can show it. The second route is the pruned
expansion, which must find the same leading terms of M as the full one. This takes about a minute.
"""

from fractions import Fraction

import sympy
from _pruned_terms import overlaps

import lowdeg as ld

n, d, gamma = sympy.symbols("n d gamma")
diagram = ld.Diagram("0-1:6 0-2:6 1-2:2 y1^2 y2^2")

(plain,) = ld.thresholds("He12", order=2, degrees=[12]).steps
(squared,) = ld.thresholds("He12", diagrams=[diagram]).steps
variance = sympy.factorial(12)
print(f"Plain labels:   beta = {plain.beta}")
print(f"Squared labels: beta = {squared.beta}, height {squared.height / variance} of the variance")
assert plain.beta == sympy.Rational(19, 2)
assert (squared.beta, squared.height) == (sympy.Rational(17, 2), variance)

full = {shared: squared.M.coeff(n, 4 - shared) for shared in range(3)}
pruned = overlaps(12, diagram, {shared: Fraction(str(term.as_coeff_exponent(d)[1])) for shared, term in full.items()})
for shared, term in full.items():
    print(f"M with {shared} shared samples: n^{4 - shared} * {term}")
    assert sympy.cancel(term / pruned[shared].subs({s: sympy.Symbol(s.name) for s in pruned[shared].free_symbols})) == 1
