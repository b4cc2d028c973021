"""Opt in with: scripts/one-node-slurm.sh .venv/bin/pytest tests/harness/test_slurm.py"""

import os
import subprocess

import pytest

from commands import TOY, finish, wait_until

pytestmark = pytest.mark.skipif("FOCIBENCH_SLURM" not in os.environ, reason="needs SLURM")
SLURM = ("cluster=slurm", "cluster.cores=1", "cluster.max_workers=2", "cluster.interface=lo")


def jobs():
    return subprocess.check_output(["squeue", "--noheader", "--format=%i"], text=True).split()


def test_jobs_use_tls_and_can_expire_mid_sweep(bench, undisturbed):
    grid, expected = undisturbed
    driver = bench.start_run(*grid, *SLURM)
    wait_until(bench.parts)
    script = subprocess.check_output(
        ["scontrol", "write", "batch_script", jobs()[0], "-"], text=True
    )
    assert "tls://127.0.0.1" in script
    subprocess.run(["scancel", *jobs()], check=True)
    finish(driver)
    assert bench.summary_text() == expected
    wait_until(lambda: not jobs(), seconds=30)


def test_fits_run_in_the_gpu_pool(bench):
    pool = (
        "cluster.gpu.max_workers=1",
        "cluster.gpu.queue=gpu",
        "cluster.gpu.job_extra_directives=[]",
    )
    bench.run(*TOY, "confounder=mean", "replicates=5", *SLURM, *pool)
    assert [(where, device) for where, _, device in bench.logged("fit")] == [("gpu", "cuda")] * 5
    assert [where for where, *_ in bench.logged()] == ["cpu"] * 5
