"""Error and coverage of the average causal effect. The method is the outcome's regressor."""

from typing import Any

from focibench.trial import Trial
from focikit._checks import check_choice, check_number
from focikit.causal.effect import average_causal_effect

USES = ("method",)
GOALS = {"error": "min", "plug_in_error": "min", "covered": "none", "effect": "none"}


def run(trial: Trial, adjust: bool, level: float) -> dict[str, Any]:
    """Return the estimates with and without debiasing, and their absolute errors."""
    data = trial.data
    result = average_causal_effect(
        data.X,
        data.y,
        data.given if adjust else None,
        estimator=trial.build("method"),
        level=level,
        random_state=trial.seed("folds"),
    )
    truth, (low, high) = data.extra["effect"], result.interval
    return {
        "effect": result.estimate,
        "error": abs(result.estimate - truth),
        "plug_in": result.plug_in,
        "plug_in_error": abs(result.plug_in - truth),
        "covered": low <= truth <= high,
        "width": high - low,
    }


def check(trial: Trial, adjust: bool, level: float) -> None:
    """Raise ValueError for impossible settings."""
    check_choice("adjust", adjust, (False, True))
    check_number("level", level, 0, 1, strict=True)
    if "effect" not in trial.data.extra:
        raise ValueError("the data must have a known effect, such as data=treatment")
    if not hasattr(trial.build("method"), "fit"):
        raise ValueError("the method must be a regressor, such as method=expectation")
