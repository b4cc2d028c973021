import pytest

from focibench.execution.clusters import cuda_devices


def test_a_local_gpu_is_found_and_fits_agree_with_the_cpu(bench):
    if not cuda_devices():
        pytest.skip("needs a CUDA device")
    grid = ("data=nonlinear_confounding", "data.n=2000", "confounder=vae", "replicates=8")
    grid += ("cluster.n_workers=4",)
    assert "fitted on the CPU" not in bench.run(*grid, "output=gpu")
    bench.run(*grid, "output=fewer", "replicates=3", "confounder.device=cuda")
    bench.run(*grid, "output=cpu", "confounder.device=cpu")

    def fits(output):
        return {
            path.name: path.read_bytes() for path in bench.folder.glob(f"{output}/store/fits/*/*")
        }

    assert len(fits("fewer")) == 3 and fits("fewer").items() <= fits("gpu").items()
    assert fits("gpu")["0.parquet"] != fits("cpu")["0.parquet"]
    gpu, cpu = (bench.summary(output).iloc[0] for output in ("gpu", "cpu"))
    assert gpu.recovery > 0.9
    assert gpu.recovery == pytest.approx(
        cpu.recovery, abs=4 * max(gpu.recovery_se, cpu.recovery_se)
    )
