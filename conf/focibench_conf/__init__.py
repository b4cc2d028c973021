"""Hydra configuration: one YAML file per scenario, method, task, cluster and study."""
