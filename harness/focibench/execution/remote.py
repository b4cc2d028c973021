"""Run functions of one value on any cluster, outside a sweep."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dask import delayed

from focibench.errors import Refused
from focibench.execution.clusters import Cluster
from focibench.planning.options import Options, hydra_loader
from focibench.planning.overrides import quote_text, read_axes
from focibench.planning.request import read_cluster


@contextmanager
def remote_submitter(
    overrides: list[str], config_dir: Path | None, value: Any
) -> Iterator[Callable[..., Any]]:
    """Yield a function that starts ``function(value, *arguments)`` and returns its future."""
    with hydra_loader(config_dir) as loader:
        axes = read_axes(map(quote_text, overrides), loader)
        settings = read_cluster(axes, Options(loader), "local")
    if axes:
        raise Refused(f"--cluster takes cluster settings only, not {', '.join(axes)}")
    with Cluster(settings) as cluster:
        client = cluster.cpu.client
        shared = client.compute(delayed(value, traverse=False))
        executor = client.get_executor(pure=False, **cluster.cpu.workers()[1])
        yield lambda function, *arguments: executor.submit(function, shared, *arguments)
