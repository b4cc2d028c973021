"""The process in which methods run. It takes pickled jobs on stdin, and answers on stdout."""

import gc
import json
import os
import pickle
import queue
import sys
import threading
import time
from dataclasses import replace
from typing import IO, Any

from focibench.cell import is_path, locate
from focibench.errors import one_line
from focibench.execution.jobs import Job, Outcome, Stack
from focibench.execution.kernels import prepare_kernels
from focibench.planning.fingerprint import Fingerprint, mismatch

#: A runner that a killed driver left on a shared cluster ends after this many idle seconds.
IDLE_SECONDS = 120


def serve() -> None:
    """Answer jobs until the worker goes away."""
    answers = os.fdopen(os.dup(1), "wb")
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(2, 1)  # what a method prints must not reach the pipe
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    import_paths, files, code, targets, warm_up = pickle.load(requests)
    sys.path[:0] = import_paths
    inbox: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    gc.disable()  # imports make little garbage, and searching it would slow them
    _send(answers, attempt(_prepare, code, targets, warm_up))
    gc.freeze()
    gc.enable()
    while True:
        try:
            items = pickle.loads(inbox.get(timeout=IDLE_SECONDS))
        except queue.Empty:
            os._exit(0)
        for item in items:
            _send(answers, perform(item, files))


def perform(item: Job | Stack, files: dict[str, str]) -> Outcome:
    """Do a job or fit a stack. ``files`` maps the driver's paths to this machine's."""
    from focibench.trial import fit_ahead

    if isinstance(item, Stack):
        return attempt(fit_ahead, [make_trial(job, files) for job in item.jobs])
    trial = make_trial(item, files)
    if (generated := attempt(lambda: trial.data)).error:
        return generated
    if item.part is not None:
        return attempt(trial.run_part, item.part)
    outcome = attempt(lambda: encode(trial.run()))
    if outcome.error:
        return outcome
    text, failure = outcome.value
    return Outcome(text, failure, outcome.seconds)


def make_trial(job: Job, files: dict[str, str]) -> Any:
    """Return a job's Trial."""
    from focibench.trial import Trial

    cell = job.cell
    if cell.files and files:
        settings = {
            group: {k: files.get(v, v) if is_path(k) else v for k, v in values.items()}
            for group, values in cell.settings.items()
        }
        cell = replace(cell, settings=settings)
    return Trial(cell, job.replicate, job.stored, job.parts)


def encode(values: dict[str, Any]) -> tuple[str, str | None]:
    """Return a task's values as JSON, and the failure that it reports, if any."""
    values = dict(values)
    failure = values.pop("failure", None)
    return json.dumps(values, default=lambda value: value.tolist()), failure


def attempt(function: Any, *arguments: Any) -> Outcome:
    """Call a function, and turn whatever it raises into a result."""
    start = time.perf_counter()
    try:
        value, error = function(*arguments), None
    except (Exception, SystemExit) as raised:
        value, error = None, f"{type(raised).__name__}: {one_line(raised)}"[:500]
    return Outcome(value, error, time.perf_counter() - start)


def _prepare(code: Fingerprint, targets: list[str], warm_up: bool) -> None:
    """Import and compile ahead of the first job, whose time would include it."""
    if problem := mismatch(code, with_users=True):
        raise ImportError(f"it {problem}")
    for target in targets:
        locate(target)
    prepare_kernels(code, load=warm_up)


def _listen(requests: IO[bytes], inbox: queue.Queue[bytes]) -> None:
    """End the process as soon as the worker is gone, even in the middle of a job."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)


def _send(answers: IO[bytes], outcome: Outcome) -> None:
    answers.write(pickle.dumps(outcome))
    answers.flush()


if __name__ == "__main__":
    serve()
