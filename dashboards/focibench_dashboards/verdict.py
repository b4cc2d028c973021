"""Which method is best where, and whether Monte Carlo error could explain its lead."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from focibench_dashboards.results import Results
from focibench_dashboards.tables import metric_texts, with_error

LEVEL = 0.05


def verdicts(results: Results, metric: str) -> pd.DataFrame:
    """Return a row per problem that at least two methods tackled.

    The best mean is compared with each other method by a paired t test on the replicates that
    both have, at 5% after Bonferroni's correction. The true confounders are no method, so the
    oracle does not compete.
    """
    goals = results.main_metrics()
    sign = 1 if goals[metric] == "max" else -1
    cells = pd.DataFrame(
        {
            "problem": results.describe(results.problem_keys or ["data"]),
            "method": results.describe(results.method_keys),
            "score": sign * results.metrics[metric],
        }
    ).dropna()
    if "confounder" in results.settings:
        cells = cells[results.settings.loc[cells.index, "confounder"] != "oracle"]
    texts = {name: metric_texts(results, name) for name in (metric, *goals)}
    rows = []
    for problem, rivals in cells.groupby("problem", sort=False):
        best, *others = rivals.sort_values("score", ascending=False, kind="stable").index
        if not others:
            continue
        leads = [_lead(results, metric, best, other, LEVEL / len(others)) for other in others]
        rows.append(
            {
                "problem": problem,
                "best": cells.method[best],
                "verdict": _verdict([clear for *_, clear in leads]),
                "runner-up": cells.method[others[0]],
                "lead": with_error(*leads[0][:2]),
            }
            | {name: column[best] for name, column in texts.items()}
        )
    return pd.DataFrame(rows)


def comparable_metrics(results: Results) -> list[str]:
    """Return the metrics that have a better direction."""
    return [metric for metric, goal in results.main_metrics().items() if goal != "none"]


def _by_replicate(results: Results, cell: str, metric: str) -> np.ndarray:
    """Return values whose mean is the metric. A ratio of sums is linearised (the delta method)."""
    values = results.replicates[cell]
    if metric not in results.ratios[cell]:
        return values[metric]
    above, below = (values[name] for name in results.ratios[cell][metric])
    ratio = results.metrics.at[cell, metric]
    return ratio + (above - ratio * below) / np.nanmean(below)


def _lead(
    results: Results, metric: str, best: str, other: str, level: float
) -> tuple[float, float, bool | None]:
    a, b = (_by_replicate(results, cell, metric) for cell in (best, other))
    differences = a[: len(b)] - b[: len(a)]
    differences = differences[np.isfinite(differences)]
    if results.main_metrics()[metric] == "min":
        differences = 0 - differences
    if (n := len(differences)) < 2:
        return (differences[0] if n else np.nan), np.nan, None
    mean, error = differences.mean(), differences.std(ddof=1) / np.sqrt(n)
    return mean, error, bool(mean > stdtrit(n - 1, 1 - level / 2) * error)


def _verdict(clear: list[bool | None]) -> str:
    if None in clear:
        return "too few replicates"
    if all(clear):
        return "ahead of all"
    return f"level with {clear.count(False)} of {len(clear)}"
