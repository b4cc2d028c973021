"""The sizes of the terms in y's equation (Geng 2021, Figures 4.6 to 4.8)."""

from typing import Any

import numpy as np

from focibench.tasks.curves import curve, density
from focibench.trial import Trial

GOALS = {"confounder_share": "none"}


def run(trial: Trial) -> dict[str, Any]:
    """Return the confounders' share of y's variance, and the density of each term."""
    extra = trial.data.extra
    terms = {f"signal {k}": term for k, term in enumerate(extra["terms"].T, start=1)}
    curves = []
    for name, values in (terms | {"confounders": extra["confounding"]}).items():
        grid = np.linspace(np.quantile(values, 0.001), np.quantile(values, 0.999), 120)
        heights = density(values, grid)
        figure = "Density of the terms of y"
        curves.append(curve(figure, "density / its peak", name, grid, heights / heights.max()))
    return {"confounder_share": extra["confounding"].var() / trial.data.y.var(), "curves": curves}


def check(trial: Trial) -> None:
    """Raise ValueError unless y is a sum of known terms."""
    if "terms" not in trial.data.extra:
        raise ValueError("it needs a scenario whose y is a sum of known terms")
