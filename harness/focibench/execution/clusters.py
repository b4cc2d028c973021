"""Start or reach the Dask workers that a ``cluster`` option describes."""

import logging
import os
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib import metadata
from typing import Any, Self

import dask
from distributed import Client, LocalCluster, Security

from focibench.cell import Settings, build
from focibench.errors import Refused, one_line
from focikit._checks import check_integer

GPU = {"GPU": 1}


def local_cluster(n_workers: int | None = None, resources: dict[str, int] | None = None) -> Any:
    """Return workers inside this process; the methods run in their child processes.

    They talk through memory. Only the health endpoints listen, and only on loopback.
    """
    if n_workers is not None:
        check_integer("n_workers", n_workers, 1)
    return LocalCluster(
        n_workers=n_workers or dask.system.CPU_COUNT,
        threads_per_worker=1,
        processes=False,
        worker_dashboard_address="127.0.0.1:0",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=None,
        silence_logs=logging.CRITICAL,
        resources=resources,
    )


def external_cluster(
    address: str, tls_ca_file: str | None, tls_cert: str | None, tls_key: str | None
) -> Client:
    """Connect to a running scheduler. Unset TLS files come from Dask's own configuration."""
    files = {"tls_ca_file": tls_ca_file, "tls_client_cert": tls_cert, "tls_client_key": tls_key}
    security = Security(**{name: path for name, path in files.items() if path})
    return Client(address, security=security, timeout=10, set_as_default=False)


@dataclass
class Pool:
    """Workers for one kind of work. ``ceiling`` is the size that an adaptive pool can reach."""

    client: Client
    for_fits: bool = False
    ceiling: int = 0
    devices: list[str] = field(default_factory=list)

    @property
    def is_local(self) -> bool:
        """Whether the workers run inside the driver."""
        return self.client.scheduler.address.startswith("inproc")

    def workers(self) -> tuple[dict[str, int], dict[str, Any]]:
        """Return the threads of each worker of this pool, and the options that route work to it."""
        everyone = self.client.scheduler_info(n_workers=-1)["workers"]
        gpus = {
            a: int(w["resources"]["GPU"]) for a, w in everyone.items() if w["resources"].get("GPU")
        }
        if self.for_fits:
            return gpus, {"resources": GPU}
        threads = {a: w["nthreads"] for a, w in everyone.items()}
        others = {a: n for a, n in threads.items() if a not in gpus}
        # Dask cannot ask for the absence of a resource, so the other workers are named.
        return (others, {"workers": list(others)}) if gpus and others else (threads, {})


class Cluster:
    """A CPU pool and perhaps a GPU pool, each started when it is first needed.

    Beside the arguments of its ``_target_``, a cluster option can have ``max_workers``, which makes
    it adaptive, and ``gpu``: the arguments that differ for a second cluster of GPU workers, or
    ``auto`` for one worker per CUDA device of this machine.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = dict(settings)
        self._gpu = self._settings.pop("gpu", None)
        self._exit = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        with suppress(OSError):  # a scheduler that has gone needs no goodbye
            self._exit.close()

    @cached_property
    def cpu(self) -> Pool:
        """The pool for everything but fits ahead."""
        return self._start(self._settings)

    @cached_property
    def gpu(self) -> Pool:
        """The pool for fits ahead. Use it only if ``gpu_kind`` says that there is one."""
        if self._gpu == "auto":
            devices = cuda_devices()
            pool = self._start(self._settings | {"n_workers": len(devices), "resources": GPU})
            return Pool(pool.client, True, devices=devices)
        pool = self._start(self._settings | self._gpu) if self._gpu else self.cpu
        return Pool(pool.client, True, pool.ceiling)

    def gpu_kind(self) -> str | None:
        """Return the device that GPU workers compute on, or None if there are none."""
        if self._gpu == "auto":
            return "cuda" if cuda_devices() else None
        if self._gpu:
            return "cuda" if self._gpu.get("max_workers", 1) else None
        if self._gpu is False or not (workers := list(self.gpu.workers()[0])):
            return None
        return "cuda" if all(self.cpu.client.run(cuda_devices, workers=workers).values()) else "cpu"

    def _start(self, settings: Settings) -> Pool:
        settings = dict(settings)
        ceiling = settings.pop("max_workers", None)
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            cluster = self._exit.enter_context(build(settings))
            if ceiling is not None:
                check_integer("max_workers", ceiling, 1)
                cluster.adapt(minimum=0, maximum=ceiling, wait_count=10)
            client = cluster
            if not isinstance(cluster, Client):
                client = self._exit.enter_context(Client(cluster, set_as_default=False))
        except Exception as error:
            raise Refused(f"cannot start or reach the cluster: {one_line(error)}") from None
        pool = Pool(client, ceiling=ceiling or 0)
        if not pool.is_local:
            _check_product(client)
        return pool


def cuda_devices() -> list[str]:
    """Return the CUDA devices that this process may use, as ``CUDA_VISIBLE_DEVICES`` names them."""
    import torch

    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(k) for k in range(count)]


def _check_product(client: Client) -> None:
    """Ask with a function of the standard library, which a worker without focibench can run."""
    ours = metadata.version("focibench")
    for address, theirs in client.run(metadata.version, "focibench", on_error="return").items():
        if theirs != ours:
            found = f"focibench {theirs}" if isinstance(theirs, str) else "no focibench"
            raise Refused(f"worker {address} has {found}, but the driver has focibench {ours}")
