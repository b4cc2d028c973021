"""How close an estimate of E[y | X] comes to the truth. The method is a regressor."""

from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from focibench.trial import Trial

USES = ("method",)
GOALS = {"r2": "max", "accuracy": "max"}


def run(trial: Trial) -> dict[str, Any]:
    """Return R² at the scenario's queries, floored at 0 as in the Because blog, or the accuracy."""
    data, model = trial.data, trial.build("method")
    queries, truth = data.extra["queries"], data.extra["truth"]
    if data.extra.get("discrete"):
        predictions = model.fit(data.X, data.y.astype(str)).predict(queries)
        return {"accuracy": float(np.mean(predictions == truth.astype(str)))}
    return {"r2": max(0.0, r2_score(truth, model.fit(data.X, data.y).predict(queries)))}


def check(trial: Trial) -> None:
    """Raise ValueError unless the truth is known and the method can be fitted."""
    if "truth" not in trial.data.extra:
        raise ValueError("the data must have a known expectation, such as data=dimensions")
    if not hasattr(trial.build("method"), "fit"):
        raise ValueError("the method must be a regressor, such as method=expectation")
