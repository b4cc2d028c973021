"""CODEC under maps of the conditioning set (Geng 2021, Experiment 4).

An isometry keeps every nearest neighbour, so CODEC must not change at all. Under other
invertible maps only its limit is the same.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from focibench.scenarios.thesis import signal_positions
from focibench.tasks.maps import rotation, stretch
from focibench.trial import Trial
from focikit.dependence.codec import codec

USES = ("confounder",)
FITS_ON_ALL_ROWS = True
GOALS = {"invertible_gap": "none", "isometry_passed": "none"}


def run(trial: Trial, columns: Sequence[int]) -> dict[str, Any]:
    """Compare T(y, X[columns] | Ẑ) with its value under both kinds of map. Columns count from 1."""
    data, Z = trial.data, trial.confounders().Z
    x = np.asarray(data.X)[:, signal_positions(columns, data.X.shape[1])]
    rng, k = np.random.default_rng(trial.seed("maps")), Z.shape[1]
    original, moved, stretched = (
        codec(data.y, x, given, random_state=trial.seed("ties"))
        for given in (Z, Z @ rotation(rng, k) + rng.standard_normal(k), Z @ stretch(rng, k))
    )
    row = {
        "codec": original,
        "isometry_passed": moved == original,
        "invertible_gap": abs(stretched - original),
    }
    if moved != original:
        return row | {"failure": f"an isometry changed CODEC from {original} to {moved}"}
    return row


def check(trial: Trial, columns: Sequence[int]) -> None:
    """Raise ValueError unless there is a conditioning set to map, and these columns exist."""
    if trial.new_confounder() is None:
        raise ValueError("it needs a confounder estimate to transform, so not confounder=none")
    signal_positions(columns, trial.data.X.shape[1])
