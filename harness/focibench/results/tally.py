"""A cell's rows, reduced as they arrive. The outcome does not depend on their order."""

import json
import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from focibench.results.store import Row

MISSING, FAILED, DONE = 0, 1, 2
# Per-variable sums are kept in fixed point, where addition is associative.
_ONE = 2**48


class Tally:
    """Keeps eight bytes per number of a row, so a long sweep's driver stays small.

    A row's numbers are metrics. Its dictionaries hold a number per variable. Its lists are
    curves, which are kept for replicate 0 as an example.
    """

    def __init__(self, replicates: int) -> None:
        self.status = np.zeros(replicates, np.int8)
        self.failures: dict[int, Row] = {}
        self.example: dict[str, list[Any]] = {}
        self._metrics: dict[str, np.ndarray] = {}
        self._sums: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, row: Row) -> None:
        """Count a row once. A success supersedes a failure."""
        if row.replicate >= len(self.status) or self.status[row.replicate] == DONE:
            return
        self.failures.pop(row.replicate, None)
        for column in self._metrics.values() if self.status[row.replicate] else ():
            column[row.replicate] = np.nan
        self.status[row.replicate] = DONE if row.error is None else FAILED
        values = json.loads(row.values)
        if row.error is None:
            values["seconds"] = row.seconds
            self._add_variables(values)
        else:
            self.failures[row.replicate] = row
        for name, value in values.items():
            if isinstance(value, int | float):
                if name not in self._metrics:
                    self._metrics[name] = np.full(len(self.status), np.nan)
                self._metrics[name][row.replicate] = value
            elif isinstance(value, list) and row.replicate == 0:
                self.example[name] = value

    def metrics(self) -> dict[str, np.ndarray]:
        """Return each metric by replicate, with NaN where it is absent."""
        return dict(sorted(self._metrics.items()))

    def summary(self, ratios: dict[str, list[str]]) -> dict[str, float]:
        """Return the counts, and each metric's mean with its Monte Carlo standard error."""
        result: dict[str, float] = {
            "n_replicates": int(np.count_nonzero(self.status)),
            "n_failed": len(self.failures),
        }
        metrics = self.metrics()
        for name, (above, below) in ratios.items():
            if above in metrics and below in metrics:
                result[name], result[f"{name}_se"] = _ratio(metrics[above], metrics[below])
        for name, values in metrics.items():
            result[name], result[f"{name}_se"] = _ratio(values, np.ones_like(values))
        return result

    def variables(self) -> list[dict[str, Any]]:
        """Return per-variable means.

        ``frequency`` and ``signal`` count as 0 where a row omits a variable. The other values
        are averaged over the selections, that is, weighted by frequency.
        """
        n, sums = int((self.status == DONE).sum()) * _ONE, dict(self._sums)
        frequency = sums.pop("frequency", Counter())
        signal = sums.pop("signal", Counter())
        return [
            {"variable": name, "signal": signal[name] / n, "frequency": frequency[name] / n}
            | {key: s[name] / frequency[name] for key, s in sorted(sums.items()) if name in s}
            for name in sorted(frequency.keys() | signal.keys(), key=lambda v: (len(v), v))
        ]

    def _add_variables(self, values: dict[str, Any]) -> None:
        for key, by_variable in values.items():
            if not isinstance(by_variable, dict):
                continue
            for name, value in by_variable.items():
                is_share = key in ("frequency", "signal")
                weight = 1 if is_share else values.get("frequency", {}).get(name, 0)
                if weight and math.isfinite(value):
                    self._sums[key][name] += round(value * weight * _ONE)


def _ratio(above: np.ndarray, below: np.ndarray) -> tuple[float, float]:
    """Return Σ above / Σ below, and its standard error by the delta method."""
    present = ~np.isnan(above + below)
    above, below, n = above[present], below[present], int(present.sum())
    if below.sum() == 0:
        return math.nan, math.nan
    with np.errstate(invalid="ignore"):
        ratio = float(above.sum() / below.sum())
        variance = ((above - ratio * below) ** 2).sum() / (n * (n - 1)) if n > 1 else math.nan
    return ratio, float(math.sqrt(variance) / below.mean())
