"""Real `dask scheduler` and `dask worker` processes over TLS, apart from the driver's folder."""

import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, Security

import focikit
from commands import BIN, TOY, background, finish, free_port, is_listening, kill_tree, wait_until

CAN_HIDE = shutil.which("unshare") and not subprocess.run(["unshare", "--mount", "true"]).returncode


class Remote:
    def __init__(self, stack, folder, bench):
        self.stack, self.folder, self.bench = stack, folder, bench
        self.security, port = Security.temporary(), free_port()
        (folder / "cert").write_text(self.security.tls_ca_file)
        (folder / "key").write_text(self.security.tls_client_key)
        self.address = f"tls://127.0.0.1:{port}"
        self.settings = ["cluster=external", f"cluster.address={self.address}"]
        self.settings += [f"cluster.tls_{k}={folder / 'cert'}" for k in ("ca_file", "cert")]
        self.settings += [f"cluster.tls_key={folder / 'key'}"]
        self.scheduler = self._start("scheduler", "--protocol", "tls", "--port", port)
        wait_until(lambda: is_listening(port))
        bench.log = folder / "log"
        bench.log.touch()

    def worker(self, name, *options, **env):
        options += ("--nthreads", 1, "--no-nanny", "--name", name)
        env |= {"LAB_WORKER": name, "LAB_LOG": str(self.bench.log)}
        return self._start("worker", self.address, *options, **env)

    def await_workers(self, count):
        with Client(self.address, security=self.security) as client:
            client.wait_for_workers(count, timeout=120)

    def _start(self, *arguments, **env):
        command = [BIN / "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        command += ["--tls-ca-file", "cert", "--tls-cert", "cert", "--tls-key", "key"]
        if CAN_HIDE:  # an empty disk covers the driver's folder
            hide = 'mount -t tmpfs tmpfs "$0" && exec "$@"'
            command = ["unshare", "--mount", "sh", "-c", hide, self.bench.folder, *command]
        return self.stack.enter_context(background(command, self.folder, **env))


@pytest.fixture
def remote(tmp_path_factory, bench):
    with ExitStack() as stack:
        yield Remote(stack, tmp_path_factory.mktemp("remote"), bench)


def test_workers_die_and_join_and_the_scheduler_goes_away(bench, remote, undisturbed):
    grid, expected = undisturbed
    first = remote.worker("first")
    remote.worker("gpu", "--resources", "GPU=1")  # so that units are bound to the others by name
    remote.await_workers(2)
    driver = bench.start_run(*grid, *remote.settings)
    wait_until(bench.parts)
    remote.worker("second")
    kill_tree(first)
    wait_until(lambda: sum(where == "second" for where, *_ in bench.logged()) > 10)
    kill_tree(remote.scheduler)
    assert "lost the Dask scheduler" in finish(driver, 2)
    assert " 0 already stored" not in bench.run(*grid)
    assert bench.summary_text() == expected


def test_fits_go_to_gpu_workers_and_files_travel(bench, remote):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=list("abcy"))
    table.to_csv(bench.folder / "table.csv", index=False)
    grid = (*TOY, "data=file", "data.path=table.csv", "data.target=y", "confounder=mean")
    remote.worker("cpu")
    remote.await_workers(1)
    refusal = bench.run(*grid, *remote.settings, "confounder.device=cuda", status=2)
    assert "the cluster has no GPU workers" in refusal

    remote.worker("gpu", "--resources", "GPU=1")
    remote.await_workers(2)
    bench.run(*grid, *remote.settings, "selector.seconds=0.1")
    assert [where for where, *_ in bench.logged("fit")] == ["gpu"] * 20
    assert [where for where, *_ in bench.logged()] == ["cpu"] * 20

    arguments = ("select", "table.csv", "--target", "y", "--method", "foci", "--json")
    answers = [bench.call(*arguments, *more) for more in ((), ("--cluster", *remote.settings))]
    assert answers[0].splitlines()[0] == answers[1].splitlines()[0]


def test_a_worker_with_other_code_is_refused_before_any_work(bench, remote):
    copy = shutil.copytree(Path(focikit.__file__).parent, remote.folder / "other" / "focikit")
    with (copy / "_inputs.py").open("a") as module:
        module.write("# changed\n")
    remote.worker("other", PYTHONPATH=str(copy.parent))
    remote.await_workers(1)
    assert "another version of focikit._inputs" in bench.run(*TOY, *remote.settings, status=2)
    assert bench.logged() == []


def test_any_cluster_class_works_by_its_target(bench):
    (bench.folder / "lab/cluster").mkdir()
    (bench.folder / "lab/cluster/mine.yaml").write_text(
        "_target_: distributed.LocalCluster\nn_workers: 0\nthreads_per_worker: 1\nmax_workers: 1\n"
        "host: 127.0.0.1\ndashboard_address: 127.0.0.1:0\n"
    )
    bench.run(*TOY, "cluster=mine", "replicates=3")
    assert list(bench.summary().n_replicates) == [3]


def test_an_absent_scheduler_is_named(bench):
    address = f"cluster.address=tcp://127.0.0.1:{free_port()}"
    assert "cannot start or reach" in bench.run(*TOY, "cluster=external", address, status=2)
