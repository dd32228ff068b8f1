"""Plain data to tables, LaTeX, drawings, plots and HTML. This layer knows none of the mathematics."""
