"""Feed a backlog to the pools, a few units per worker at a time."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from distributed import KilledWorker

from focibench.errors import Refused, one_line
from focibench.execution.backlog import Backlog, Finished
from focibench.execution.clusters import Pool
from focibench.execution.jobs import Job, Outcome, Stack
from focibench.execution.workspace import Unit, Workspace, run_unit
from focibench.planning.fingerprint import mismatch

#: An item fails once it has lost this many workers' worth of attempts, each of which Dask repeats.
MAX_LOSSES = 3
LOST = "lost the Dask scheduler. What is finished is stored, and the same command resumes."


@dataclass
class Lane:
    """A pool, and the units in flight on it."""

    pool: Pool
    workspace: Workspace
    in_flight: dict[Future[Any], list[Job | Stack]] = field(default_factory=dict)
    threads: int = 0
    routing: dict[str, Any] = field(default_factory=dict)
    bound: WeakKeyDictionary[Future[Any], list[str]] = field(default_factory=WeakKeyDictionary)

    def open(self) -> None:
        """Check the workers that are there, and send the workspace."""
        client = self.pool.client
        if not self.pool.is_local:
            for address, problem in client.run(mismatch, self.workspace.code).items():
                if problem:
                    raise Refused(f"worker {address} {problem}")
        client.register_plugin(self.workspace)

    def close(self) -> None:
        """Withdraw the workspace, which ends its runners."""
        if self.pool.client.status == "running":
            with suppress(OSError):
                self.pool.client.unregister_worker_plugin(self.workspace.name)

    def refresh(self, backlog: Backlog) -> None:
        """Take note of workers that joined or left, and take back units that none may run."""
        if self.pool.client.status != "running":
            raise Refused(LOST)
        workers, self.routing = self.pool.workers()
        self.threads = sum(workers.values())
        for future in list(self.in_flight):
            if (allowed := self.bound[future]) and not workers.keys() & allowed and future.cancel():
                for item in self.in_flight.pop(future):
                    backlog.retry(item, self.pool.for_fits)

    def fill(self, backlog: Backlog) -> None:
        """Keep one unit running and one waiting per thread, and ask an adaptive pool to grow."""
        threads = max(self.threads, self.pool.ceiling, 1)
        while len(self.in_flight) < 2 * threads:
            if not (items := backlog.next_unit(self.pool.for_fits, threads)):
                return
            executor = self.pool.client.get_executor(pure=False, **self.routing)
            future = executor.submit(run_unit, self.workspace.name, Unit(items))
            self.in_flight[future], self.bound[future] = items, self.routing.get("workers", [])


def dispatch(
    backlog: Backlog, lanes: list[Lane], notify: Callable[[str], None]
) -> Iterator[Finished]:
    """Run the backlog. Yield finished replicates, or none, at least twice a second."""
    losses: Counter[Any] = Counter()
    refreshed, waiting = 0.0, False
    try:
        while True:
            if time.monotonic() - refreshed > 1:
                for lane in lanes:
                    lane.refresh(backlog)
                refreshed = time.monotonic()
            for lane in lanes:
                lane.fill(backlog)
            starved = any(lane.in_flight and not lane.threads for lane in lanes)
            if starved and not waiting:
                notify("Waiting for workers to join the cluster.")
            waiting = starved
            if not (futures := [future for lane in lanes for future in lane.in_flight]):
                return
            wait(futures, timeout=0.5, return_when=FIRST_COMPLETED)
            yield []
            for lane in lanes:
                for future in [future for future in lane.in_flight if future.done()]:
                    yield _collect(lane, future, backlog, losses)
    except (OSError, CancelledError) as error:
        raise Refused(f"{LOST} ({one_line(error)})") from None


def _collect(lane: Lane, future: Future[Any], backlog: Backlog, losses: Counter[Any]) -> Finished:
    items, on_gpu = lane.in_flight.pop(future), lane.pool.for_fits
    finished: Finished = []
    if not isinstance(future.exception(), KilledWorker | ConnectionAbortedError):
        for item, outcome in zip(items, future.result(), strict=True):
            finished += backlog.finish(item, outcome, on_gpu)
        return finished
    for item in items:
        job = item.jobs[0] if isinstance(item, Stack) else item
        key = job.cell.key, job.replicate, job.part
        losses[key] += 1
        if losses[key] < MAX_LOSSES:
            backlog.retry(item, on_gpu)
        else:
            finished += backlog.finish(item, Outcome(None, "its workers kept dying", 0), on_gpu)
    return finished
