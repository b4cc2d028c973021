"""What a scenario returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Dataset:
    """One replicate's data, with as much of the truth as is known.

    Attributes:
        X: Predictors, an array or DataFrame of shape (n, p).
        y: Response, shape (n,).
        signals: Positions, from 0, of the columns of X that enter y's equation. None if unknown.
        Z: The hidden confounders, shape (n, q). None if unknown.
        given: Observed variables to condition on, shape (n, r).
        extra: Whatever else a task needs, by name.
        n_replicates: Set by a finite collection: the number of its members.
    """

    X: Any
    y: Any
    signals: Sequence[int] | None = None
    Z: np.ndarray | None = None
    given: Any = None
    extra: dict[str, Any] = field(default_factory=dict)
    n_replicates: int | None = None

    @property
    def names(self) -> list[str]:
        """The predictors' names: a table's own, or X1, X2, ... as in the thesis."""
        if hasattr(self.X, "columns"):
            return [str(name) for name in self.X.columns]
        return [f"X{j + 1}" for j in range(np.shape(self.X)[1])]
