"""The parts of a threshold measurement: curves from a table, the statistics of their crossings, and the theory."""
