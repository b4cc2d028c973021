"""How often a method finds which of two variables is the cause.

The method is a function of (a, b). It returns an object with ``score``, above 0 where a causes b,
and optionally a ``margin`` within which it is undecided.
"""

from typing import Any

import numpy as np

from focibench.trial import Trial

USES = ("method",)
GOALS = {"accuracy": "max", "reversed": "min", "undecided": "none", "forced_accuracy": "max"}
RATIOS = {"accuracy": ("credit", "weight"), "forced_accuracy": ("forced_credit", "weight")}


def run(trial: Trial) -> dict[str, Any]:
    """Return the verdict's weighted credit: 1 if right, ½ if undecided and 0 if reversed.

    ``forced_credit`` goes by the score's sign alone. ``score`` is signed so that right is positive.
    """
    data = trial.data
    result, weight = trial.build("method")(data.X, data.y), data.extra.get("weight", 1.0)
    score, margin = float(result.score * data.extra["sign"]), getattr(result, "margin", 0.0)
    right, wrong = score > margin, score < -margin
    return {
        "correct": right,
        "reversed": wrong,
        "undecided": not (right or wrong),
        "score": score,
        "weight": float(weight),
        "credit": float(weight * (1 + right - wrong) / 2),
        "forced_credit": float(weight * (1 + np.sign(score)) / 2),
    }


def check(trial: Trial) -> None:
    """Raise ValueError unless the data are a pair and the method's settings are possible."""
    if "sign" not in trial.data.extra:
        raise ValueError("the data must be a pair with a known cause, such as data=pairs")
    if not callable(method := trial.build("method")):
        raise ValueError("the method must be a function of two variables: method=direction")
    method(*np.random.default_rng(0).normal(size=(2, 50)))
