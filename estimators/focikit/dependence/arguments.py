"""The arguments that all tests of x ⊥ y | given share."""

from typing import Any

import numpy as np

from focikit._inputs import as_variables
from focikit.regression.scales import varying

MIN_ROWS = 10


def read_triple(x: Any, y: Any, given: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return x, y and given standardised, as (variables, rows), without their constant columns."""
    first = as_variables(x, "x").values
    n = len(first)
    if n < MIN_ROWS:
        raise ValueError(f"x has {n} rows, but a test of independence needs at least {MIN_ROWS}")
    second = as_variables(y, "y", n).values
    third = np.empty((n, 0)) if given is None else as_variables(given, "given", n).values
    X, Y, Z = (varying(values.T) for values in (first, second, third))
    for name, values in (("x", X), ("y", Y)):
        if not len(values):
            raise ValueError(f"{name} is constant, so its dependence cannot be tested")
    return X, Y, Z
