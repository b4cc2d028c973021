# A Dask scheduler that is already running
_target_: focibench.execution.clusters.external_cluster
address: ???
tls_ca_file: null
tls_cert: null
tls_key: null
