"""The work that a sweep still has to do, handed out in units of a useful size."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from focibench.cell import Cell
from focibench.errors import Refused
from focibench.execution.jobs import Job, Outcome, Stack
from focibench.planning.plan import Entry
from focibench.results.store import Store
from focibench.results.tally import DONE, Tally

#: A unit aims at this many seconds, next to which the milliseconds of a Dask task vanish.
UNIT_SECONDS = 0.5
#: On a large cluster, units grow so that the driver gets at most this many a second.
UNITS_PER_SECOND = 50
#: While there is plenty to do, a unit takes up to this long to keep one data set's jobs together.
GROUP_SECONDS = 30.0
MAX_UNIT = 1000

Finished = list[tuple[Job, Outcome]]


class Backlog:
    """Yields jobs replicate by replicate, so nothing is held for those not yet begun.

    A job whose Ẑ is fitted ahead waits until that is stored. When jobs are too few to fill the
    workers, they are split into their parts.
    """

    def __init__(self, entries: list[Entry], tallies: dict[str, Tally], store: Store) -> None:
        self.entries, self.store = entries, store
        self._todo = {e.cell.key: tallies[e.cell.key].status != DONE for e in entries}
        self.total = self._unsent = sum(int(todo.sum()) for todo in self._todo.values())
        self._users: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            self._users[entry.cell.fit_key].append(entry)
        self._unfitted = self._find_unfitted()
        self.needs_gpu = any(self._users[key][0].on_gpu for key, _ in self._unfitted)
        self._stacks = {on_gpu: self._make_stacks(on_gpu) for on_gpu in (False, True)}
        self._fresh = self._fresh_jobs()
        self._ready: deque[Job] = deque()
        self._retries: dict[bool, deque[Job | Stack]] = {False: deque(), True: deque()}
        self._parts: dict[tuple[str, int], dict[int, Outcome]] = defaultdict(dict)
        self._part_seconds: dict[tuple[str, int], float] = {}
        self._cost: dict[str, float] = {}

    def next_unit(self, on_gpu: bool, threads: int) -> list[Job | Stack]:
        """Return the next unit for a pool of ``threads`` threads; empty if none is ready."""
        if self._retries[on_gpu]:
            return [self._retries[on_gpu].popleft()]
        if stack := next(self._stacks[on_gpu], None):
            return [stack]
        return [] if on_gpu else list(self._take_jobs(threads))

    def retry(self, item: Job | Stack, on_gpu: bool) -> None:
        """Hand out an item again, in a unit of its own."""
        self._retries[on_gpu].append(item)

    def finish(self, item: Job | Stack, outcome: Outcome, on_gpu: bool) -> Finished:
        """Take in a result, and return the replicates that it completes."""
        if isinstance(item, Stack):
            return self._finish_stack(item, outcome, on_gpu)
        key = item.cell.key, item.replicate
        if item.part is None:
            outcome = outcome._replace(seconds=outcome.seconds + self._part_seconds.pop(key, 0))
            self._cost[item.cell.key] = outcome.seconds + 2e-4
            return [(item, outcome)]
        self._parts[key][item.part] = outcome
        if len(self._parts[key]) < item.cell.n_parts:
            return []
        parts = [part for _, part in sorted(self._parts.pop(key).items())]
        if failed := [part for part in parts if part.error]:
            return [(item, failed[0])]
        self._part_seconds[key] = sum(part.seconds for part in parts)
        self.retry(replace(item, part=None, parts=[part.value for part in parts]), False)
        return []

    def _find_unfitted(self) -> dict[tuple[str, int], None]:
        return {
            (key, replicate): None
            for key, users in self._users.items()
            if key
            for replicate in range(max(user.replicates for user in users))
            if self._waiting(key, replicate) and self.store.fit(key, replicate) is None
        }

    def _waiting(self, fit_key: str, replicate: int) -> list[Job]:
        return [Job(e.cell, replicate) for e in self._users[fit_key] if self._is_due(e, replicate)]

    def _is_due(self, entry: Entry, replicate: int) -> bool:
        return replicate < entry.replicates and self._todo[entry.cell.key][replicate]

    def _make_stacks(self, on_gpu: bool) -> Iterator[Stack]:
        alike: dict[tuple[str, int], list[Job]] = defaultdict(list)
        for key, replicate in sorted(self._unfitted, key=lambda fit: fit[1]):
            if (entry := self._users[key][0]).on_gpu == on_gpu:
                alike[entry.stack, entry.stack_size].append(Job(entry.cell, replicate))
        for (_, size), jobs in alike.items():
            for start in range(0, len(jobs), size):
                yield Stack(jobs[start : start + size])

    def _finish_stack(self, stack: Stack, outcome: Outcome, on_gpu: bool) -> Finished:
        if outcome.error and len(stack.jobs) > 1:  # find out which fit is at fault
            self._retries[on_gpu].extend(Stack([job]) for job in stack.jobs)
            return []
        waiting = [w for job in stack.jobs for w in self._waiting(job.cell.fit_key, job.replicate)]
        if outcome.error:
            self._unsent -= len(waiting)
            return [(job, outcome) for job in waiting]
        for job, estimate in zip(stack.jobs, outcome.value, strict=True):
            self.store.add_fit(job.cell.fit_key, job.replicate, estimate)
        self._ready.extend(waiting)
        return []

    def _fresh_jobs(self) -> Iterator[Job]:
        """Yield the jobs that wait for no fit, those of one data set in a row."""
        entries = sorted(
            self.entries, key=lambda e: (_data_set(e.cell), e.cell.names.get("magnitude", ""))
        )
        replicate = 0
        while entries := [entry for entry in entries if replicate < entry.replicates]:
            for entry in entries:
                waits = (entry.cell.fit_key, replicate) in self._unfitted
                if self._is_due(entry, replicate) and not waits:
                    yield Job(entry.cell, replicate)
            replicate += 1

    def _peek(self) -> Job | None:
        if not self._ready:
            self._ready.extend(islice(self._fresh, 1))
        return self._ready[0] if self._ready else None

    def _take_jobs(self, threads: int) -> Iterator[Job]:
        seconds, last = 0.0, None
        aim = max(UNIT_SECONDS, threads / UNITS_PER_SECOND)
        plenty = self._unsent > 4 * threads * len(self.entries)
        for _ in range(min(MAX_UNIT, max(1, self._unsent // (2 * threads)))):
            if (job := self._peek()) is None:
                return
            data_set = _data_set(job.cell), job.replicate
            if seconds >= max(aim, GROUP_SECONDS * (plenty and data_set == last)):
                return
            self._ready.popleft()
            self._unsent -= 1
            if job.cell.fit_key:
                job = replace(job, stored=self._stored(job))
            cost = self._cost.get(job.cell.key, aim)
            if (
                last is None
                and job.cell.n_parts
                and self._unsent < threads
                and cost >= UNIT_SECONDS
            ):
                first, *rest = (replace(job, part=k) for k in range(job.cell.n_parts))
                self._retries[False].extend(rest)
                yield first
                return
            seconds, last = seconds + cost, data_set
            yield job

    def _stored(self, job: Job) -> object:
        if (estimate := self.store.fit(job.cell.fit_key, job.replicate)) is None:
            raise Refused("a stored confounder fit vanished during the sweep: run it again")
        return estimate


def _data_set(cell: Cell) -> tuple[str, int]:
    return cell.data_key, cell.seed
