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
            {"problem": problem, "best": cells.method[best]}
            | {name: column[best] for name, column in texts.items()}
            | {"runner-up": cells.method[others[0]], "lead": with_error(*leads[0][:2])}
            | {"verdict": _verdict([clear for *_, clear in leads])}
        )
    return pd.DataFrame(rows)


def comparable_metrics(results: Results) -> list[str]:
    """Return the metrics that have a better direction and a value per replicate."""
    return [
        metric
        for metric, goal in results.main_metrics().items()
        if goal != "none" and any(metric in results.replicates[c] for c in results.settings.index)
    ]


def _lead(
    results: Results, metric: str, best: str, other: str, level: float
) -> tuple[float, float, bool | None]:
    a, b = results.replicates[best][metric], results.replicates[other][metric]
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
        return "too few replicates to tell"
    if all(clear):
        return "ahead of all others, beyond Monte Carlo error"
    return f"within Monte Carlo error of {clear.count(False)} of {len(clear)} others"
