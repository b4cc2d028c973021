"""The harness, timed through its command line.

python benchmarks/harness.py [waiting] [planning] [scale] [workers] [exp7] [select]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from timing import best_of, duration, header, row

FOCIBENCH = str(Path(sys.executable).parent / "focibench")
GRID = ["data.n=range(100,200)", "confounder.dim=range(1,11)", "magnitude=weak,equal"]
STOCK = """
import time, hydra
from hydra._internal.core_plugins.basic_launcher import BasicLauncher

def stop(*_, **__):  # the stock sweeper has composed every cell once it launches the first
    raise SystemExit

BasicLauncher.launch = stop
hydra.main("pkg://focibench_conf", "config", "1.3")(lambda config: None)()
"""


def timed(*command, folder=None):
    """Return a command's wall time, and the CPU time and peak memory of its own process."""
    start, memory, cpu = time.perf_counter(), 0, 0.0
    with psutil.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as p:
        while p.poll() is None:
            with suppress(psutil.NoSuchProcess):
                memory, cpu = max(memory, p.memory_info().rss), max(cpu, sum(p.cpu_times()[:2]))
            time.sleep(0.01)
    assert p.returncode == 0, command
    return time.perf_counter() - start, cpu, memory


def sweep(folder, *overrides):
    return timed(FOCIBENCH, "run", *overrides, folder=folder)


def busy_seconds(output):
    return sum(pd.read_parquet(part).seconds.sum() for part in output.glob("store/rows/*.parquet"))


def waiting(folder):
    header("Command", "Time", "Against `import sklearn`")
    commands = {
        f"import {m}": [sys.executable, "-c", f"import {m}"] for m in ("sklearn", "focikit")
    }
    first = "import focikit; focikit.foci([1, 2, 3], [[1, 2], [2, 1], [4, 4]], stop=False)"
    commands["the first `foci` of a process"] = [sys.executable, "-c", first]
    commands |= {f"focibench {a}": [FOCIBENCH, *a.split()] for a in ("--help", "run --help")}
    times = {name: best_of(lambda c=c: timed(*c), 3, 5)[1] for name, c in commands.items()}
    for name, seconds in times.items():
        row(name, duration(seconds), f"{seconds / times['import sklearn']:.2f}")


def planning(folder):
    header("2,000 cells: planned", "Hydra's stock sweeper", "Share")
    ours = sweep(folder, *GRID, "dry_run=true")[0]
    (folder / "stock.py").write_text(STOCK)
    stock = timed(sys.executable, "stock.py", "-m", "hydra/sweeper=basic", *GRID, folder=folder)[0]
    row(duration(ours), duration(stock), f"{ours / stock:.3f}")


def scale(folder):
    header("Small replicates", "Wall time", "Driver CPU", "Driver's peak memory")
    small = ["data=interaction", "data.n=30", "data.p=3", "confounder=none", "tracking=false"]
    for count in (10_000, 100_000):
        wall, cpu, memory = sweep(folder, *small, f"replicates={count}", f"output={count}")
        row(f"{count:,}", duration(wall), duration(cpu), f"{memory / 1e6:.0f} MB")


def workers(folder, sizes=(20, 60)):
    header("`thesis_exp5`: replicates", "Workers", "Wall time", "Busy in methods", "Driver CPU")
    for replicates, count in product(sizes, (1, 2)):
        output = folder / f"w{replicates}-{count}"
        settings = [f"replicates={replicates}", f"cluster.n_workers={count}", f"output={output}"]
        wall, cpu, _ = sweep(folder, "study=thesis_exp5", "tracking=false", *settings)
        busy = busy_seconds(output) / count / wall
        row(replicates, count, duration(wall), f"{busy:.0%}", duration(cpu))


def one_peer_run(case):
    from threadpoolctl import threadpool_limits

    from foci import problem
    from foci_peers import peers_for
    from focibench.scenarios.thesis import nonlinear_response

    n, q, magnitude = case

    def scenario(rng, **shape):
        return nonlinear_response(rng, **shape, magnitude=magnitude)

    with threadpool_limits(1):
        arguments, peers = problem(scenario, n, 20, q, seed=q), peers_for(q).values()
        for peer in peers:
            peer(*problem(scenario, 50, 20, q))
        return min(best_of(lambda peer=peer: peer(*arguments), most=1)[1] for peer in peers)


def exp7(folder):
    """The peer's time is the fastest one's on each run of a sample, two processes at a time."""
    header("`thesis_exp7`", "Time")
    grid = ["study=thesis_exp7", "output=exp7"]
    wall = sweep(folder, *grid, "confounder=pca", "tracking=false")[0]
    row("the 2,520 FOCI runs with PCA, from start to exit", duration(wall))
    magnitudes = [(0, 0.01), (0, 1), (10, 20)]
    cases = [(n, q, magnitudes[k % 3]) for n in (250, 5000) for k, q in enumerate(range(1, 21, 3))]
    with ProcessPoolExecutor(2) as processes:
        other = np.mean(list(processes.map(one_peer_run, cases))) * 2520 / 2
    row(
        f"the same with the fastest peer, from {len(cases)} runs",
        f"{other:.0f} s: {other / wall:.0f} times",
    )
    row("the whole study, from an empty store", duration(sweep(folder, grid[0], "output=whole")[0]))
    row("the same command again", duration(sweep(folder, grid[0], "output=whole")[0]))
    for command in ("report", "export"):
        (folder / "whole/mlflow.db").unlink(missing_ok=True)
        row(f"`{command}`", duration(timed(FOCIBENCH, command, "whole", folder=folder)[0]))


def select(folder):
    header("`select`: rows", "Columns", "Method", "Time", "Peak memory")
    for n, p in [(1000, 10), (71, 4088), (1_000_000, 20)]:
        rng = np.random.default_rng(0)
        X = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1))).round(4)
        table = (
            pd.DataFrame(X)
            .add_prefix("x")
            .assign(y=X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=n))
        )
        table.to_csv(folder / "table.csv", index=False)
        for method in ("calibrated", "foci"):
            command = FOCIBENCH, "select", "table.csv", "--target", "y", "--method", method
            wall, _, memory = timed(*command, folder=folder)
            row(f"{n:,}", f"{p:,}", method, duration(wall), f"{memory / 1e6:,.0f} MB")


def main():
    parts = {part.__name__: part for part in (waiting, planning, scale, workers, exp7, select)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--keep", type=Path, help="work in this empty folder, and keep the results")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts:
            parts[name](options.keep or Path(folder))


if __name__ == "__main__":
    main()
