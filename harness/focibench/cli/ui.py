"""``focibench ui``."""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

from focibench.errors import Refused
from focibench.results.tracking import ENVIRONMENT, local_uri

HOST = "127.0.0.1"


def main(parser: argparse.ArgumentParser, arguments: list[str]) -> None:
    """Serve an output folder's MLflow database on loopback, until interrupted."""
    parser.add_argument("output", nargs="?", type=Path, default="results", help="default: results")
    parser.add_argument("--port", type=int, default=0, help="default: a free one")
    options = parser.parse_args(arguments)
    output = options.output.expanduser().absolute()
    if not (output / "mlflow.db").exists():
        raise Refused(f"there is no mlflow.db in {output}: run a sweep, or focibench export")
    port = _free_port(options.port)
    command = [
        sys.executable,
        "-P",
        "-m",
        "mlflow",
        "server",
        "--workers",
        "1",
        "--no-serve-artifacts",
    ]
    command += ["--backend-store-uri", local_uri(output), "--host", HOST, "--port", str(port)]
    command += ["--default-artifact-root", (output / "artifacts").as_uri()]
    command += ["--uvicorn-opts", "--log-level warning"]
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PYTHONWARNINGS": "ignore"}
    environment = ENVIRONMENT | quiet | os.environ
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            # Without workflowType, a fresh browser opens a view that shows no runs.
            page = (
                f"experiments/{_newest_experiment(server, port)}/runs?workflowType=machine_learning"
            )
            print(f"Open http://{HOST}:{port}/#/{page} (Ctrl-C stops it)", flush=True)
            server.wait()
        except KeyboardInterrupt:
            pass
        finally:
            server.terminate()


def _free_port(port: int) -> int:
    try:
        with socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise Refused(f"cannot listen on port {port}: {error}") from None


def _newest_experiment(server: subprocess.Popen[bytes], port: int) -> str:
    while server.poll() is None:
        connection = HTTPConnection(HOST, port)
        try:
            connection.request("GET", "/api/2.0/mlflow/experiments/search?max_results=1")
            return json.load(connection.getresponse())["experiments"][0]["experiment_id"]
        except ConnectionError:
            time.sleep(0.2)
        finally:
            connection.close()
    raise Refused("the MLflow server stopped while starting: see its message above")
