"""A worker thread's runner process.

Methods run in a child process of the Dask worker. A crash is then pinned on the replicate that
caused it, a time limit can be enforced, thread limits hold on any cluster, and a long-lived
worker never serves a stale copy of a user's module.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

from focibench.errors import Refused
from focibench.execution.jobs import Job, Outcome, Stack

ONE_THREAD = dict.fromkeys(
    [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")]
    + ["VECLIB_MAXIMUM_THREADS", "LOKY_MAX_CPU_COUNT"],
    "1",
)


class Sandbox:
    """Runs items in a child process, and replaces the child when it dies.

    Args:
        greeting: The first message to a new child; see ``runner.serve``.
        environment: Added to the child's environment.
    """

    def __init__(
        self, greeting: Any, environment: dict[str, str], time_limit: float | None
    ) -> None:
        self.greeting, self.environment, self.time_limit = greeting, environment, time_limit
        self._process: subprocess.Popen[bytes] | None = None
        self._answers: queue.Queue[Outcome | None] = queue.Queue()
        self._closed = False

    def run(self, items: list[Job | Stack]) -> list[Outcome]:
        """Return an outcome for each item.

        An item fails if its process dies twice: once may be the system's doing.
        """
        outcomes: list[Outcome] = []
        suspect = None
        while len(outcomes) < len(items):
            self._ensure_started()
            self._send(pickle.dumps(items[len(outcomes) :]))
            for item in items[len(outcomes) :]:
                size = len(item.jobs) if isinstance(item, Stack) else 1
                limit = self.time_limit and self.time_limit * size
                try:
                    outcome = self._answers.get(timeout=limit)
                except queue.Empty:
                    self._stop()
                    outcomes.append(
                        Outcome(None, f"passed the time limit of {limit:g} s", limit or 0)
                    )
                    break
                if outcome is None:
                    status = self._stop()
                    if suspect is item:
                        outcomes.append(Outcome(None, f"its process died with status {status}", 0))
                    suspect = item
                    break
                outcomes.append(outcome)
        return outcomes

    def close(self) -> None:
        """End the child for good."""
        self._closed = True
        if process := self._process:
            process.kill()

    def _ensure_started(self) -> None:
        for _ in range(3):
            if self._closed:
                raise ConnectionAbortedError("the worker is closing")
            if self._process is not None and self._process.poll() is None:
                return
            self._stop()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "focibench.execution.runner"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | ONE_THREAD | self.environment,
                start_new_session=True,  # Ctrl-C is the driver's to handle
            )
            self._answers = queue.Queue()
            pipe = self._process.stdout
            threading.Thread(target=_listen, args=(pipe, self._answers), daemon=True).start()
            self._send(self.greeting)
            ready = self._answers.get()
            if ready is None:
                self._stop()
            elif ready.error:
                raise Refused(f"a worker cannot run this sweep: {ready.error}")
            else:
                return
        raise Refused("a worker cannot start its runner process: see the worker's log")

    def _send(self, message: Any) -> None:
        assert self._process is not None and self._process.stdin is not None
        with suppress(BrokenPipeError):  # the listener reports the death
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def _stop(self) -> int | None:
        if (process := self._process) is None:
            return None
        self._process = None
        process.kill()
        with suppress(BrokenPipeError):
            assert process.stdin is not None
            process.stdin.close()
        return process.wait()


def _listen(pipe: IO[bytes], answers: queue.Queue[Outcome | None]) -> None:
    try:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                answers.put(pickle.load(pipe))
    finally:
        answers.put(None)
