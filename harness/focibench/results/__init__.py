"""The store, and the views of it: summaries and MLflow."""
