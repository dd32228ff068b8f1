"""Exact arithmetic: numbers, polynomials in the overlaps, fields, solves and limits."""
