"""Squared labels break the talk's bound (2 + k)/2: three of them learn H12 at beta = 20/3, below 7.

The full M is out of reach, with cumulants of twelve labels. R is exact, and each term of M is found at the order that
matters with a proved remainder (see _pruned_terms.py). This takes half a minute.
"""

from fractions import Fraction

import sympy
from _pruned_terms import d, overlaps, signal

import lowdeg as ld

alpha = sympy.Symbol("alpha", positive=True)
diagram, beta = ld.Diagram("0-1:4 0-2:4 0-3:4 1-2 1-3 2-3 y1^2 y2^2 y3^2"), Fraction(20, 3)

R = signal(12, diagram)
print(f"R = n^3 * {R}")
# With s shared samples a term of M has n^(6 - s), so it competes with R^2 if it is of order R^2 d^(s beta).
order = 2 * Fraction(str(R.as_coeff_exponent(d)[1]))
terms = overlaps(12, diagram, {shared: order + shared * beta for shared in range(4)})
for shared, term in sorted(terms.items()):
    print(f"M with {shared} shared samples: n^{6 - shared} * {term or 'a lower order'}")

n = alpha * d ** sympy.Rational(beta)
shape = sympy.factor(R**2 / sum(term / n**shared for shared, term in terms.items()) / sympy.factorial(12))
print(f"At n = alpha d^{beta}, the gain for H12 tends to {shape}")
assert not shape.has(d)
assert (shape.subs(alpha, 0), sympy.limit(shape, alpha, sympy.oo)) == (0, 1)
assert beta < Fraction(2 + 12, 2)
