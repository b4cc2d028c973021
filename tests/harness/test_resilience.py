import os
import signal
import subprocess

import psutil
import pyarrow.parquet as pq
import pytest

from commands import (
    BIN,
    TOY,
    background,
    finish,
    free_port,
    is_gone,
    is_listening,
    kill_tree,
    wait_until,
)
from focibench.results.tracking import local_uri


def all_runs(uri):
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    return client.search_runs([client.get_experiment_by_name("focibench").experiment_id])


@pytest.mark.parametrize("sent, status", [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_driver_resumes_and_leaves_no_worker(bench, undisturbed, sent, status):
    grid, expected = undisturbed
    driver = bench.start_run(*grid)
    wait_until(bench.parts)
    children = [child.pid for child in psutil.Process(driver.pid).children(recursive=True)]
    driver.send_signal(sent)
    assert "Traceback" not in finish(driver, status)
    assert children
    wait_until(lambda: all(map(is_gone, children)), seconds=10)
    stored = sum(pq.read_metadata(part).num_rows for part in bench.parts())
    bench.log.write_text("")
    bench.run(*grid)
    assert 0 < len(bench.logged()) == 160 - stored
    assert bench.summary_text() == expected


def test_a_local_cluster_survives_killed_runners_and_listens_on_loopback(bench, undisturbed):
    grid, expected = undisturbed
    driver = bench.start_run(*grid, OPENBLAS_NUM_THREADS="8")
    wait_until(bench.parts)
    process = psutil.Process(driver.pid)
    sockets = [c for p in (process, *process.children()) for c in p.net_connections()]
    assert {c.laddr.ip for c in sockets if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    for child in process.children():
        child.kill()
    finish(driver)
    assert bench.summary_text() == expected
    assert {threads for *_, threads in bench.logged()} == {"1"}


def test_two_sweeps_start_at_once_on_a_new_folder(bench, undisturbed):
    grid, expected = undisturbed
    for driver in [bench.start_run(*grid, "tracking=true") for _ in range(2)]:
        assert "MLflow" not in finish(driver)
    assert bench.summary_text() == expected
    assert len(all_runs(local_uri(bench.folder / "results"))) == 1


def test_damaged_parts_are_named_and_computed_again(bench):
    grid = (*TOY, "confounder=mean", "replicates=4")
    bench.run(*grid)
    expected, fit = bench.summary_text(), next(bench.folder.glob("results/store/fits/*/0.parquet"))
    for path in (*bench.parts(), fit):
        path.write_bytes(path.read_bytes()[:-100])
    bench.log.write_text("")
    assert f"{fit} is damaged" in bench.run(*grid)
    assert (len(bench.logged()), len(bench.logged("fit"))) == (4, 1)
    assert bench.summary_text() == expected


def test_a_full_disk_is_named_and_a_rerun_repairs_it(bench, undisturbed):
    grid, expected = undisturbed
    (output := bench.folder / "results").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", output]).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        driver = bench.start_run(*grid)
        wait_until(bench.parts)
        with pytest.raises(OSError), (output / "ballast").open("wb", buffering=0) as ballast:
            while True:
                ballast.write(os.urandom(4096))
        assert "No space left on device" in finish(driver, 2)
        (output / "ballast").unlink()
        assert " 0 already stored" not in bench.run(*grid)
        assert bench.summary_text() == expected
    finally:
        subprocess.run(["umount", "--lazy", output])


def test_mlflow_can_be_down_or_die_and_be_filled_later(bench):
    port = free_port()
    uri = f"http://127.0.0.1:{port}"
    command = [BIN / "mlflow", "server", "--port", port, "--workers", 1, "--host", "127.0.0.1"]
    command += ["--backend-store-uri", "sqlite:///server.db"]
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    grid = (*TOY, "data.n=range(20,50)", "replicates=2", "tracking=true")
    assert "focibench export" in bench.run(*grid, MLFLOW_TRACKING_URI=uri)
    expected = bench.summary_text()
    assert list(bench.summary().n_replicates) == [2] * 30

    with background(command, bench.folder, **quiet) as server:
        wait_until(lambda: is_listening(port))
        driver = bench.start_run(*grid, f"tracking_uri={uri}")
        wait_until(lambda: len(list(bench.folder.glob("mlartifacts/*/*"))) >= 3)
        kill_tree(server)
        assert "focibench export" in finish(driver)
    assert bench.summary_text() == expected

    with background(command, bench.folder, **quiet):
        wait_until(lambda: is_listening(port))
        assert "wrote 30 of" not in bench.call("export", "--tracking-uri", uri)
        assert "wrote 0 of 30" in bench.call("export", "--tracking-uri", uri)
        runs = all_runs(uri)
    assert sorted(int(run.data.params["data.n"]) for run in runs) == list(range(20, 50))
    assert {run.info.status for run in runs} == {"FINISHED"}
