"""MLflow as a view of the store: one flat run per cell, written by the driver."""

import hashlib
import math
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from focibench.errors import Refused, one_line
from focibench.results.record import Sweep
from focibench_dashboards.results import Results
from focibench_dashboards.tables import to_csv

#: MLflow reads these when it is imported. By default it retries a dead server for four minutes.
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
ATTACHED = ("report.html", "summary.csv")


def local_uri(output: Path) -> str:
    """Return the address of the database under an output folder."""
    return f"sqlite:///{quote(str(output / 'mlflow.db'))}"


def export(sweep: Sweep, results: Results, uri: str | None, experiment: str) -> int:
    """Make MLflow match a sweep's tables, and return the number of runs written.

    A run that is whole and current is left alone, so a repeated export duplicates nothing.
    """
    output = sweep.folder.parent
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI")
    try:
        # Processes that initialise one database at once leave it unusable.
        with FileLock(output / ".mlflow.lock"):
            client = _client(uri) if uri else _local_client(output)
            location = None if uri else (output / "artifacts").as_uri()
            return _Exporter(
                client, _experiment(client, experiment, location), sweep, results
            ).run()
    except Exception as error:
        reason = re.sub(r"://[^/@\s]*@", "://", one_line(error))[:200]
        raise Refused(f"MLflow is not up to date: {reason}") from None


def _client(uri: str) -> Any:
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    return MlflowClient(uri)


def _local_client(output: Path) -> Any:
    """A new database takes its name only once it is whole, since a killed migration ruins it."""
    if not (output / "mlflow.db").exists():
        draft = output / ".mlflow.db.new"
        for leftover in output.glob(f"{draft.name}*"):
            leftover.unlink()
        _client(f"sqlite:///{quote(str(draft))}").search_experiments()
        draft.replace(output / "mlflow.db")
    return _client(local_uri(output))


def _experiment(client: Any, name: str, location: str | None) -> str:
    found = client.get_experiment_by_name(name)
    if found is None:
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return client.create_experiment(name, location, kind)
    if found.lifecycle_stage != "active":
        raise Refused(f"the experiment {name} is deleted: restore it, or name another")
    return found.experiment_id


class _Exporter:
    def __init__(self, client: Any, experiment: str, sweep: Sweep, results: Results) -> None:
        self.client, self.experiment, self.sweep, self.results = client, experiment, sweep, results
        self.names = results.names()
        self.variables = dict(iter(results.variables.groupby("cell")))
        self.whole = hashlib.sha256(results.metrics.to_csv().encode()).hexdigest()[:16]

    def run(self) -> int:
        # MLflow's plots open on a run's first metric, so the main ones lead.
        order = dict.fromkeys([*self.results.main_metrics(), *self.results.metrics])
        metrics = self.results.metrics[list(order)].to_dict("index")
        states = {
            key: hashlib.sha256(repr(m).encode()).hexdigest()[:16] for key, m in metrics.items()
        }
        first = next(iter(states))
        states[first] = self.whole  # the first run carries the report, which shows every cell
        current: dict[str, str] = {}
        for run in list(self._runs()):
            key = run.data.tags.get("focibench.cell")
            is_whole = run.info.status in ("FINISHED", "FAILED") and key not in current
            if is_whole and run.data.tags.get("focibench.state") == states.get(key):
                current[key] = run.info.run_id
            else:
                self.client.delete_run(run.info.run_id)
        missing = [member for member in self.sweep.members if member.cell.key not in current]
        for member in missing:
            key = member.cell.key
            run_id = self._create(key, states[key], member.labels(), metrics[key])
            if key == first:
                for name in ATTACHED:
                    self.client.log_artifact(run_id, str(self.sweep.folder / name))
            self.client.set_terminated(run_id, "FAILED" if metrics[key]["n_failed"] else "FINISHED")
        return len(missing)

    def _runs(self) -> Iterator[Any]:
        query, token = f"tags.`focibench.sweep_id` = '{self._sweep_id}'", None
        while True:
            page = self.client.search_runs([self.experiment], query, page_token=token)
            yield from page
            if not (token := page.token):
                return

    @property
    def _sweep_id(self) -> str:
        return re.sub(r"\W", "", self.sweep.folder.name.rpartition("-")[2])

    def _create(
        self, key: str, state: str, labels: dict[str, Any], metrics: dict[str, float]
    ) -> str:
        from mlflow.entities import Metric, Param

        tags = {
            "focibench.sweep": self.sweep.folder.name,
            "focibench.sweep_id": self._sweep_id,
            "focibench.cell": key,
            "focibench.state": state,
            "focibench.versions": " ".join(f"{k}=={v}" for k, v in self.sweep.versions.items()),
        }
        if state == self.whole:
            tags["focibench.report"] = "true"
        name = self.names[key][:200]
        run_id = self.client.create_run(self.experiment, tags=tags, run_name=name).info.run_id
        now = int(time.time() * 1000)
        self.client.log_batch(
            run_id,
            [Metric(_portable(k), v, now, 0) for k, v in metrics.items() if math.isfinite(v)],
            [Param(_portable(k), str(v)) for k, v in labels.items()],
        )
        self.client.log_text(run_id, to_csv(self.results.replicate_table(key)), "replicates.csv")
        if key in self.variables:
            table = self.variables[key].drop(columns="cell")
            self.client.log_text(run_id, to_csv(table), "variables.csv")
        return run_id


def _portable(key: str) -> str:
    """Return a key in the characters that every MLflow store accepts."""
    safe = re.sub(r"[^A-Za-z0-9_. -]+|^\.+", "_", key)[:240]
    return key if safe == key else f"{safe}_{hashlib.sha256(key.encode()).hexdigest()[:6]}"
