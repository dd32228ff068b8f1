"""The functions in which estimators are written, and the graphs that index them. Nothing here knows a model.

A low-degree estimator is a sum of basis functions, one for each diagram G. A diagram is a multigraph on the test input,
called the root, and some training samples. Its function is a sum over distinct samples of two factors: the harmonic
Y_G, a polynomial in the overlaps q_ij = x_i . x_j / d, and the Wick polynomial of the samples' labels.

For the theory, read in this order:
    _orthogonal   Hermite and Gegenbauer polynomials.
    _graphs       Multigraphs as edge lists: components, canonical order, and listing by degrees.
    _diagram      `Diagram`, a graph with a label power on each sample, and its text form.
    _space        Spaces: one diagram of each isomorphism class, up to a number of samples.
    _sphere       The mean of a polynomial in the overlaps over the sphere.
    _harmonics    Y_G.
    _wick         Moments, cumulants and Wick polynomials.

The other files compute on arrays of data, for the estimators:
    _monomials    Monomials in the coordinates of the inputs.
    _moment_sums  Their weighted sums over samples, with the large matrix products of `_strassen`.
    _features     Orthonormal Hermite features of the inputs, and fast products with them.
"""
