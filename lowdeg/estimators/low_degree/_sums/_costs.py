"""The prices by which routes are compared, in seconds on one core.

They are constants and not measurements, so that a plan, and with it every rounding, is the same on each run. They
are finer than the shared rules of `_budget`, since a wrong choice between two routes costs real time.
"""

MULTIPLY_ADD = 7e-11
"""Inside a matrix product."""
ELEMENT = 1e-9
"""One entry written by an elementwise operation or a copy."""
LOOKUP = 5e-9
"""One entry fetched through a table of indices."""
CALL = 3e-6
"""One NumPy call."""
SINGLE = 1 / 2
"""What is left of a price in single precision."""

BLOCK = 3_000_000
"""The most entries in a temporary array, unless it is cut from a large moment tensor."""
LARGE_BLOCK = 20_000_000
"""The most entries in one that is."""
TABLE = 1 << 30
"""The most entries in a table of 32-bit indices, which bounds the symmetric tensors that can be used."""
