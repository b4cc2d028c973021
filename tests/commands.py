"""Run focibench as users do: as a process, in a folder outside the checkout."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil

BIN = Path(sys.executable).parent
LAB = Path(__file__).parent / "lab"
#: A quick sweep of a user's own scenario and selector. It takes `replicates`.
TOY = ("data=toy", "confounder=none", "selector=screen")


class Bench:
    """A working folder with a copy of the lab's methods, which log to `log`."""

    def __init__(self, folder):
        self.folder, self.log = folder, folder / "log"
        shutil.copytree(LAB, folder / "lab", ignore=shutil.ignore_patterns("__pycache__"))
        self.log.touch()
        self.env = os.environ | {"LAB_LOG": str(self.log)}

    def start(self, *arguments, **env):
        return subprocess.Popen(
            [BIN / "focibench", *map(str, arguments)],
            cwd=self.folder,
            env=self.env | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def call(self, *arguments, status=0, **env):
        return finish(self.start(*arguments, **env), status)

    def start_run(self, *overrides, **env):
        return self.start("run", "--config-dir", "lab", "-m", "tracking=false", *overrides, **env)

    def run(self, *overrides, status=0, **env):
        return finish(self.start_run(*overrides, **env), status)

    def sweep(self, output="results"):
        manifests = (self.folder / output).glob("*/sweep.json")
        return max(manifests, key=lambda path: path.stat().st_mtime_ns).parent

    def summary_text(self, output="results"):
        return (self.sweep(output) / "summary.csv").read_text()

    def summary(self, output="results"):
        return pd.read_csv(self.sweep(output) / "summary.csv")

    def logged(self, kind="select"):
        lines = [line.split() for line in self.log.read_text().splitlines()]
        return [line[1:] for line in lines if line and line[0] == kind]

    def parts(self, output="results"):
        return sorted((self.folder / output).glob("store/rows/*.parquet"))


def finish(process, status=0):
    """Wait for a command, check its exit status, and return all that it printed."""
    try:
        process.out, process.err = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == status, process.out + process.err
    return process.out + process.err


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for member in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def background(command, cwd, **env):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(list(map(str, command)), cwd=cwd, env=os.environ | env, **quiet)
    try:
        yield process
    finally:
        if process.poll() is None:
            kill_tree(process)
