import json
import sqlite3
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from commands import TOY
from focibench import load_replicates
from focibench.results.tracking import local_uri
from focibench.scenarios.thesis import dense_linear
from focikit import FOCISelector, PCAConfounder

SMALL = ("data.n=200", "data.p=12", "data.signals=[3,10]")


def test_a_sweep_reports_what_the_library_finds(bench):
    from mlflow import MlflowClient

    output = bench.folder / "out, é (1)"
    arguments = (*SMALL, "confounder.dim=0,2", "replicates=8", "tracking=true", f"output={output}")
    assert "2 cells, 16 replicates, 0 already stored" in bench.run(*arguments)
    summary = bench.summary(output).set_index("confounder.dim")
    rows = load_replicates(output)
    for dim, cell in rows.groupby("confounder.dim"):
        tp, size = np.zeros(8), np.zeros(8)
        for k, seed in enumerate(cell.replicate_seed):
            data = dense_linear(np.random.default_rng(seed), n=200, p=12, signals=[3, 10])
            support = FOCISelector(PCAConfounder(dim)).fit(data.X, data.y).get_support()
            tp[k], size[k] = support[[2, 9]].sum(), support.sum()
        fdp = (size - tp) / np.maximum(size, 1)
        expected = {"precision": tp.sum() / size.sum(), "fdp": fdp.mean(), "recall": tp.mean() / 2}
        expected |= {"fdp_se": fdp.std(ddof=1) / np.sqrt(8), "n_replicates": 8, "n_failed": 0}
        assert summary.loc[dim, list(expected)].to_dict() == pytest.approx(expected)

    assert "16 already stored" in bench.run(*arguments)
    client = MlflowClient(local_uri(output))
    runs = client.search_runs(
        [client.get_experiment_by_name("focibench").experiment_id], run_view_type=3
    )
    assert sorted(run.info.run_name for run in runs) == ["pca", "unadjusted"]
    for run in runs:
        assert run.data.metrics["fdp"] == pytest.approx(
            summary.fdp[int(run.data.params["confounder.dim"])]
        )
        assert "numpy==" in run.data.tags["focibench.versions"]
    artifacts = {file.path for run in runs for file in client.list_artifacts(run.info.run_id)}
    assert artifacts == {"report.html", "summary.csv", "variables.csv", "replicates.csv"}
    assert sqlite3.connect(output / "mlflow.db").execute(
        "select count(*) from runs"
    ).fetchone() == (2,)
    assert sorted(path.name for path in bench.folder.iterdir()) == ["lab", "log", output.name]


def test_workers_and_batches_change_no_number(bench):
    grid = (*SMALL, "selector=foci,stability", "selector.n_subsamples=3", "replicates=2")
    grid += ("confounder=pca,vae,svd", "confounder.max_epochs=2", "magnitude=weak,dominant")
    printed = bench.run(*grid, "cluster.n_workers=1", "output=one")
    bench.run(*grid, "cluster.n_workers=3", "output=three")
    assert bench.summary_text("one") == bench.summary_text("three")
    assert "confounder=vae is fitted on the CPU" in printed
    assert len(list(bench.folder.glob("one/store/fits/*/*.parquet"))) == 2
    assert bench.summary("one").query("confounder == 'vae'").active_units.notna().all()


def test_subsamples_of_one_data_set_spread_over_workers(bench):
    (bench.folder / "lab/selector/voting.yaml").write_text(
        "_target_: focikit.StabilitySelector\n"
        "estimator: {_target_: lab_methods.Screen, seconds: 0.3}"
    )
    bench.run(*TOY, "selector=voting", "replicates=1", "cluster.n_workers=2")
    assert len(bench.logged()) == 20
    assert len({pid for _, pid, *_ in bench.logged()}) == 2
    assert len({seed for _, _, seed, _ in bench.logged()}) == 20


def test_only_what_is_new_or_changed_is_computed(bench):
    def computed(*overrides):
        bench.log.write_text("")
        bench.run(*TOY, *overrides)
        return len(bench.logged()), len(bench.logged("fit"))

    assert computed("confounder=mean", "replicates=3") == (3, 3)
    before = bench.summary().fp[0]
    assert computed("confounder=none,mean", "replicates=5") == (7, 2)
    (bench.folder / "lab/lab_settings.py").write_text("CUT = 0.0\n")
    assert computed("confounder=mean", "replicates=3") == (3, 3)
    assert bench.summary().fp[0] == 5 > before
    assert len(load_replicates(bench.folder / "results")) == 3 + 7 + 3


def test_a_data_file_counts_by_its_content(bench):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["=a", "b", "y"])
    table.assign(y=table["=a"]).to_csv(bench.folder / "my data, é.csv", index=False)
    grid = (*TOY, "data=file", "data.target=Y", "replicates=2")
    bench.run(*grid, "data.path=my data, é.csv")
    assert ",'=a," in (bench.sweep() / "variables.csv").read_text()
    path = (bench.folder / "my data, é.csv").rename(bench.folder / "moved.csv")
    assert "2 already stored" in bench.run(*grid, "data.path=moved.csv", "dry_run=true")
    table.to_csv(path, index=False)
    assert "0 already stored" in bench.run(*grid, "data.path=moved.csv", "dry_run=true")
    assert len(bench.logged()) == 2


def test_target_se_adds_replicates_until_the_error_is_small(bench):
    grid = (*TOY, "data.n=20,400", "target_se=0.015")
    bench.run(*grid)
    summary = bench.summary()
    assert (summary.fdp_se <= 0.015).all()
    assert summary.n_replicates[0] > 200 and summary.n_replicates[1] == 100
    bench.run(*grid, "max_replicates=150")
    assert list(bench.summary().n_replicates) == [150, 100]


def test_failures_are_counted_and_tried_again(bench):
    grid = (*TOY, "selector.fault=null,raise,crash,hang", "replicates=4", "time_limit=3", "seed=1")
    assert "replicates failed" in bench.run(*grid, status=1)
    bad = len({seed for _, _, seed, _ in bench.logged() if int(seed) % 4 == 0})
    assert 0 < bad < 4
    assert list(bench.summary().n_failed) == [0, bad, bad, bad]
    assert list(bench.summary().n_replicates) == [4] * 4
    assert list(pd.read_csv(bench.sweep() / "failures.csv").error.unique()) == [
        "ZeroDivisionError: a bad seed",
        "its process died with status -6",
        "passed the time limit of 3 s",
    ]
    assert 'lab_methods.py", line' in bench.call("replay", bench.sweep(), status=1)
    bench.log.write_text("")
    bench.run(*grid, LAB_MENDED="1")
    assert len(bench.logged()) == 3 * bad
    assert bench.summary().fdp.nunique() == 1
    assert not (bench.sweep() / "failures.csv").exists()


def test_replay_gives_the_stored_row(bench):
    bench.run(*SMALL, "replicates=2")
    row = load_replicates(bench.folder / "results").iloc[1]
    printed = bench.call("replay", "results", "--cell", row.cell[:6], "--replicate", 1)
    assert json.loads(printed.splitlines()[0])["joint_codec"] == row.joint_codec


def test_a_fit_is_not_shared_with_another_x(bench):
    bench.run(
        *TOY, "data=leaky", "confounder=mean", "magnitude=weak,equal", "replicates=1", status=1
    )
    assert "X differs" in (bench.sweep() / "failures.csv").read_text()


def test_the_command_line_is_hydras(bench):
    assert "dim: 7" in bench.call("run", "confounder.dim=7", "--cfg", "job")
    listing = bench.call("run", "--help", "--config-dir", "lab")
    assert all(text in listing for text in ("thesis_exp7", "dense_linear", "Correlation screening"))
    assert len(bench.run("confounder.dim=101", status=2).splitlines()) == 1
    assert not (bench.folder / "results").exists()
    (bench.folder / "lab/selector/foci.yaml").touch()
    assert "built-in option" in bench.run(status=2)


def test_heavy_libraries_load_only_when_needed():
    program = """
import sys, focikit, focibench.cli.main
assert not {"numba", "sklearn", "pandas"} & set(sys.modules)
focikit.VAEConfounder(), focikit.FOCISelector()
import focibench.execution.runner, focibench.tasks.selection
print(sorted({"torch", "mlflow", "distributed", "hydra"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
