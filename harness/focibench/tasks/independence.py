"""Level and power of a test of x ⊥ y | given.

The method is a function of (x, y, given). It returns an object with ``pvalue``, or else a score
that is read as dependence from 0.5 up.
"""

from typing import Any

import numpy as np

from focibench.trial import Trial
from focikit._checks import check_number

USES = ("method",)
GOALS = {"accuracy": "max", "level": "min", "power": "max", "effect_size": "none"}


def run(trial: Trial, alpha: float, sensitivity: float | None) -> dict[str, Any]:
    """Return the decision: as ``level`` where the null is true, as ``power`` where it is false.

    Args:
        sensitivity: If given, RCoT's score at this sensitivity decides in place of its p-value.
    """
    data, row = trial.data, {}
    result = trial.build("method")(data.X, data.y, data.given)
    if hasattr(result, "effect_size"):
        row["effect_size"] = result.effect_size
        row["scaled_statistic"] = result.statistic / result.n_features**2
    if sensitivity is not None:
        rejected = result.score(sensitivity) >= 0.5
    else:
        rejected = result.pvalue <= alpha if hasattr(result, "pvalue") else result >= 0.5
    row["rejected"] = rejected = bool(rejected)
    if (dependent := data.extra.get("dependent")) is not None:
        row |= {"power" if dependent else "level": rejected, "accuracy": rejected == dependent}
    return row


def check(trial: Trial, alpha: float, sensitivity: float | None) -> None:
    """Raise ValueError for impossible settings, the method's included."""
    check_number("alpha", alpha, 0, 1, strict=True)
    if not callable(method := trial.build("method")):
        raise ValueError("the method must be a test, such as method=rcot")
    result = method(*np.random.default_rng(0).normal(size=(2, 50)), None)
    if sensitivity is not None:
        check_number("sensitivity", sensitivity, 1, 10)
        if not hasattr(result, "effect_size"):
            raise ValueError("sensitivity applies to RCoT only")
