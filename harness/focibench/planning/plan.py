"""Check points, and give each distinct cell its keys."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from focibench.cell import Cell, Settings, arguments, digest, is_path
from focibench.errors import Refused, one_line
from focibench.planning.checks import Checker, Facts, check_counts
from focibench.planning.fingerprint import Fingerprint, fingerprint, hash_path, targets_in
from focibench.planning.grid import Point

MAX_ROWS = 20_000_000
#: The harness's own part in every row.
RUNNER = "focibench.trial.Trial"


@dataclass
class Entry:
    """A cell of a sweep. ``limit`` is the size of a finite collection of data sets.

    Fits with equal ``stack`` go to a worker ``stack_size`` at a time, to a GPU one if ``on_gpu``.
    """

    cell: Cell
    replicates: int
    label: str | None = None
    limit: int | None = None
    stack: str = ""
    stack_size: int = 1
    on_gpu: bool = False


@dataclass(frozen=True)
class Plan:
    """The distinct cells of a sweep, and the code that they run."""

    entries: list[Entry]
    code: Fingerprint
    notices: list[str]


def make_plan(points: list[Point], gpu_kind: Callable[[], str | None]) -> Plan:
    """Return the plan.

    Args:
        gpu_kind: Returns the device that the cluster's GPU workers compute on, or None if it has
            none. It is called only if a cell could use one.
    """
    checker, hash_file, gpu_kind = Checker(), cache(_hash_input), cache(gpu_kind)
    checked = []
    for point in points:
        check_counts(point.replicates, point.cell.seed)
        cell = _with_files(point.cell, hash_file)
        checked.append((point, cell, checker.check(cell)))
    entries: dict[str, Entry] = {}
    notices: set[str] = set()
    for point, cell, facts in checked:
        notices.update(f"data={cell.names['data']}: {note}" for note in facts.notes)
        device = cell.settings["confounder"]["device"] if facts.fits_ahead else "cpu"
        kind = None if device == "cpu" else gpu_kind()
        if device != "cpu" and kind != "cuda":
            reason = (
                "the cluster has no GPU workers" if kind is None else "its GPU workers lack CUDA"
            )
            if device == "cuda":
                raise Refused(f"confounder.device=cuda, but {reason}. Use confounder.device=auto.")
            notices.add(f"confounder={cell.names['confounder']} is fitted on the CPU: {reason}.")
        entry = _entry(point, _with_keys(cell, facts, kind or "cpu"), facts, kind is not None)
        entry = entries.setdefault(entry.cell.key, entry)
        entry.replicates = max(entry.replicates, min(point.replicates, entry.limit or MAX_ROWS + 1))
    if sum(entry.replicates for entry in entries.values()) > MAX_ROWS:
        raise Refused(f"the sweep has more than {MAX_ROWS:,} replicates in all: split it")
    code = _code([entry.cell.settings for entry in entries.values()])
    return Plan(list(entries.values()), code, sorted(notices))


def _entry(point: Point, cell: Cell, facts: Facts, on_gpu: bool) -> Entry:
    size = facts.stack_sizes.get(cell.device, 1)
    return Entry(cell, 0, point.label, facts.n_replicates, facts.stack, size, on_gpu)


def _with_files(cell: Cell, hash_file: Callable[[str], str]) -> Cell:
    settings, files = {}, {}
    for group, values in cell.settings.items():
        settings[group] = dict(values)
        for name, value in values.items():
            if is_path(name) and value is not None:
                settings[group][name] = path = str(Path(str(value)).expanduser().absolute())
                files[path] = hash_file(path)
    return replace(cell, settings=settings, files=files)


def _hash_input(path: str) -> str:
    try:
        return hash_path(Path(path))
    except OSError as error:
        raise Refused(f"cannot read {path}: {error.strerror}") from None


def _with_keys(cell: Cell, facts: Facts, device: str) -> Cell:
    """A file stands in a key by its content, and a device by its kind."""
    meaning: dict[str, Settings] = {
        group: {k: cell.files.get(v, v) if is_path(k) else v for k, v in values.items()}
        for group, values in cell.settings.items()
    }
    if "device" in meaning.get("confounder", {}):
        meaning["confounder"]["device"] = device
    data_key = digest(cell.names["data"], arguments(meaning["data"]))
    fit_key = ""
    if facts.fits_ahead:
        fit = {group: meaning[group] for group in ("data", "confounder")}
        fit_key = digest(data_key, fit, cell.seed, _code_digest(fit))
    key = digest(cell.names, meaning, cell.seed, _code_digest(meaning))
    return replace(
        cell, key=key, data_key=data_key, fit_key=fit_key, device=device, n_parts=facts.n_parts
    )


def _code(settings: list[Any]) -> Fingerprint:
    targets = {target for group in settings for target in targets_in(group)}
    try:
        return fingerprint(frozenset({RUNNER, *targets}))
    except SyntaxError as error:
        raise Refused(f"a module that the sweep imports is broken: {one_line(error)}") from None


def _code_digest(settings: Any) -> str:
    return _code([settings]).digest
