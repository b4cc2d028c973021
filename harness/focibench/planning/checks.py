"""Refuse impossible cells before any work starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from focibench.cell import Cell, build, digest
from focibench.confounding import Oracle, validate
from focibench.errors import Refused, one_line
from focibench.scenarios.dataset import Dataset
from focibench.trial import Trial, generate
from focikit._checks import check_choice, check_integer, check_number
from focikit._inputs import numeric_columns

PROBE_ROWS = 50
MAX_VALUES = 2_000_000_000
UNKNOWN_SIZE = 10**9


@dataclass(frozen=True)
class Facts:
    """What checking a cell finds out. ``stack`` is equal for fits that can train together."""

    n_parts: int
    n_replicates: int | None
    fits_ahead: bool
    stack: str
    stack_sizes: dict[str, int]
    notes: list[str]


class Checker:
    """Checks cells against a small sample of their data. Each distinct question is asked once."""

    def __init__(self) -> None:
        self._probes: dict[str, Dataset | None] = {}
        self._passed: set[str] = set()

    def check(self, cell: Cell) -> Facts:
        """Raise Refused, naming the option, if the cell cannot work."""
        with _blame(cell, "magnitude"):
            if magnitude := cell.settings.get("magnitude"):
                check_number("low", magnitude["low"], float("-inf"))
                check_number("high", magnitude["high"], magnitude["low"])
        with _blame(cell, "data"):
            probe_key, probe = self._probe(cell)
            n, p = _shape(cell, probe)
        trial = Trial(cell, 0)
        for group in cell.names.keys() & {"selector", "method"}:
            with _blame(cell, group):
                validate(trial.build(group), n, p)
        with _blame(cell, "task"):
            build(cell.settings["task"] | {"_partial_": True})
            count_parts = cell.hook("count_parts", lambda *_, **__: 0)
            n_parts = count_parts(trial, **trial.task_settings)
            if probe is not None:
                self._ask_task(cell, probe, probe_key)
        with _blame(cell, "confounder"):
            ahead, stack, sizes = _check_confounder(trial, probe, (n, p), n_parts)
        limit, notes = (probe.n_replicates, probe.extra.get("notes", [])) if probe else (None, [])
        return Facts(n_parts, limit, ahead, stack, sizes, notes)

    def _probe(self, cell: Cell) -> tuple[str, Dataset | None]:
        """Generate a few rows of a built-in scenario. A user's own runs on workers only."""
        settings = cell.settings["data"]
        smaller = {}
        if isinstance(n := settings.get("n"), int) and n > PROBE_ROWS:
            smaller = {"n": PROBE_ROWS}
            if isinstance(p := settings.get("p"), int) and max(n, 1000) * p > MAX_VALUES:
                raise ValueError(f"n·p is past the limit of {MAX_VALUES:,} values")
        key = digest(settings | smaller)
        if key not in self._probes:
            build(settings | {"_partial_": True})
            is_ours = settings["_target_"].startswith("focibench.")
            self._probes[key] = generate(cell, 0, **smaller) if is_ours else None
        return key, self._probes[key]

    def _ask_task(self, cell: Cell, probe: Dataset, probe_key: str) -> None:
        key = digest(cell.settings | {"data": probe_key, "magnitude": None})
        if (check := cell.hook("check")) and key not in self._passed:
            trial = Trial(replace(cell, data_key="probe"), 0)
            trial.data = probe
            check(trial, **trial.task_settings)
            self._passed.add(key)


def check_counts(replicates: Any, seed: Any) -> None:
    """Raise Refused unless these are a number of replicates and a root seed."""
    try:
        check_integer("replicates", replicates, 1)
        check_integer("seed", seed, 0)
    except ValueError as error:
        raise Refused(str(error)) from None


def _shape(cell: Cell, probe: Dataset | None) -> tuple[int, int]:
    settings = cell.settings["data"]
    if probe is None:
        return settings.get("n") or UNKNOWN_SIZE, settings.get("p") or UNKNOWN_SIZE
    return settings.get("n") or len(probe.y), probe.X.shape[1] if probe.X.ndim == 2 else 1


def _check_confounder(
    trial: Trial, probe: Dataset | None, shape: tuple[int, int], n_parts: int
) -> tuple[bool, str, dict[str, int]]:
    settings = trial.cell.settings.get("confounder", {})
    if "_target_" not in settings:
        return False, "", {}
    estimator = trial.new_confounder()
    if probe is not None and isinstance(estimator, Oracle):
        estimator.reveal(probe)
    elif probe is not None and hasattr(probe.X, "columns"):
        shape = shape[0], numeric_columns(probe.X.head(PROBE_ROWS)).shape[1]
    validate(estimator, *shape)
    if "device" not in settings:
        return False, "", {}
    check_choice("device", settings["device"], ("auto", "cpu", "cuda"))
    on_all_rows = n_parts == 0 or settings.get("refit", "dataset") == "dataset"
    ahead = on_all_rows and trial.cell.hook("FITS_ON_ALL_ROWS", False)
    if not ahead and settings["device"] == "cuda":
        raise ValueError("device=cuda needs one fit per data set, and this cell refits on the CPU")
    if not hasattr(estimator, "fit_many"):
        return ahead, settings["_target_"], {"cpu": 1, "cuda": 1}
    sizes = {kind: estimator.stack_size(kind) for kind in ("cpu", "cuda")}
    return ahead, repr((settings["_target_"], estimator.stack_key(*shape))), sizes


@contextmanager
def _blame(cell: Cell, group: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise Refused(f"{group}={cell.names.get(group)}: {one_line(error)}") from None
