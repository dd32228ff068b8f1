"""R and M, the MMSE, thresholds, power counting and published curves."""
