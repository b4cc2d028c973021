"""Causal direction, conditional expectation and causal effects."""
