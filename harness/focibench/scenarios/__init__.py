"""Data sets with a known truth. A scenario is a function from a generator to a Dataset."""
