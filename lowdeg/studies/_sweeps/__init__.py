"""The parts of a sweep: its spec, its cells, their store, the engines that run them, and the table of results."""
