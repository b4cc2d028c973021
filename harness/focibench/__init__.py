"""Sweeps of variable selectors and dependence methods over Dask, recorded in MLflow."""
