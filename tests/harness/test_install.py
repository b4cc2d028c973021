"""The product as it is installed, with its dependencies borrowed from this environment."""

import re
import shlex
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


def wheel(folder):
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(command, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_documented_method_runs_from_an_install(tmp_path, source):
    home = tmp_path / "venv"
    venv.create(home)
    site = Path(sysconfig.get_path("purelib", vars={"base": home}))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = home / "bin/python"
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed", "--quiet"]
    subprocess.run([python, "-m", "pip", "install", *options, source(tmp_path)], check=True)
    where = [python, "-P", "-c", "import focikit; print(focikit.__file__)"]
    assert subprocess.check_output(where, text=True).startswith(str(site))

    manual = (ROOT / "docs/your-method.md").read_text()
    example = re.findall(r"^`(mine/\S+)`:\n\n```\w+\n(.*?)```", manual, re.DOTALL | re.MULTILINE)
    assert len(example) == 2 and sum(text.count("\n") for _, text in example) < 30
    for name, text in example:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    program, *arguments = shlex.split(re.search(r"```sh\n(.*)\n", manual)[1])
    if source is git_url:  # one cold compile of the kernels is enough
        arguments += ["selector=rank_screen", "tracking=false"]
    subprocess.run([home / "bin" / program, *arguments], cwd=tmp_path, check=True)
    summary = pd.read_csv(next(tmp_path.glob("results/*/summary.csv")))
    screens = summary[summary.selector == "rank_screen"]
    assert list(screens.recall) == [1, 1] and (screens.fdp > 0.9).all()
    assert len(summary) == (3 if source is wheel else 2)


def test_workers_on_a_new_install_compile_each_search_kernel_once(bench):
    cache = str(bench.folder / "cache")
    settings = "replicates=12", "cluster.n_workers=3", "tracking=false"
    fresh = {"NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": cache, "NUMBA_DEBUG_CACHE": "1"}
    log = bench.run(*settings, **fresh)
    saved = re.findall(r"data saved to \S*neighbors\S*/(\S+)", log)
    assert len(saved) == len(set(saved)) > 10
