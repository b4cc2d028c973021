"""Measures and tests of conditional dependence."""
