"""Running cells on Dask workers."""
