# This machine: a worker per core, and one per GPU
_target_: focibench.execution.clusters.local_cluster
n_workers: null
gpu: auto
