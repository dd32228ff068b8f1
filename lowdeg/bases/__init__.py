"""Hermite, Gegenbauer and Wick polynomials, diagrams, multi-spherical harmonics and sphere means."""
