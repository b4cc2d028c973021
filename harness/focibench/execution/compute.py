"""Compute the rows that a sweep lacks, and store them as they arrive."""

import json
import time
from contextlib import ExitStack
from pathlib import Path

from focibench.errors import Refused
from focibench.execution.backlog import Backlog
from focibench.execution.clusters import Cluster, Pool
from focibench.execution.dispatch import Lane, dispatch
from focibench.execution.workspace import Workspace
from focibench.planning.fingerprint import targets_in
from focibench.planning.plan import RUNNER, Plan
from focibench.results.store import Row, Store
from focibench.results.tally import Tally
from focibench.terminal import notify, progress_bar


def compute(
    plan: Plan, tallies: dict[str, Tally], store: Store, cluster: Cluster, time_limit: float | None
) -> int:
    """Run every replicate that has not succeeded yet, and return their number."""
    backlog = Backlog(plan.entries, tallies, store)
    if backlog.total == 0:
        return 0
    writer = _Writer(plan, store)
    with ExitStack() as stack:
        lanes = []
        for pool in [cluster.cpu, cluster.gpu] if backlog.needs_gpu else [cluster.cpu]:
            lanes.append(lane := Lane(pool, _workspace(plan, pool, time_limit)))
            lane.open()
            stack.callback(lane.close)
        stack.callback(writer.flush)
        advance = stack.enter_context(progress_bar("replicates", backlog.total))
        for finished in dispatch(backlog, lanes, notify):
            for job, (values, error, seconds) in finished:
                seed = job.cell.data_seed(job.replicate)
                row = Row(job.cell.key, job.replicate, seed, error, seconds, values or "{}")
                tallies[row.cell].add(row)
                writer.rows.append(row)
            writer.flush_if_due()
            advance(len(finished))
    return backlog.total


def _workspace(plan: Plan, pool: Pool, time_limit: float | None) -> Workspace:
    cells = [entry.cell for entry in plan.entries]
    targets = sorted({RUNNER, *(target for cell in cells for target in targets_in(cell.settings))})
    paths = sorted({path for cell in cells for path in cell.files})
    return Workspace(plan.code, targets, paths, time_limit, not pool.is_local, pool.devices)


class _Writer:
    """Writes a part every second at first, and every 30 s after an hour, to keep parts few."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self.rows: list[Row] = []
        self._store, self._versions = store, plan.code.versions
        self._settings = {e.cell.key: json.dumps(e.cell.labels()) for e in plan.entries}
        self._inputs = {path: _stamp(path) for e in plan.entries for path in e.cell.files}
        self._started = self._written = time.monotonic()

    def flush_if_due(self) -> None:
        now = time.monotonic()
        if now - self._written >= min(max(1, (now - self._started) / 120), 30):
            self.flush()

    def flush(self) -> None:
        rows, self.rows = self.rows, []
        if not rows:
            return
        for path, stamp in self._inputs.items():
            if _stamp(path) != stamp:  # these rows may be of either content
                raise Refused(f"{path} changed during the sweep: run it again")
        self._store.add_rows(rows, self._settings, self._versions)
        self._written = time.monotonic()


def _stamp(path: str) -> int | None:
    return Path(path).stat().st_mtime_ns if Path(path).is_file() else None
