"""Estimators of hidden confounders."""
