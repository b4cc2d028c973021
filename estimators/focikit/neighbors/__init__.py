"""Exact nearest neighbours, for many candidate columns at once."""
