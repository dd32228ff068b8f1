"""Estimators that run on data: low-degree polynomials, hierarchical spectral methods and baselines."""
