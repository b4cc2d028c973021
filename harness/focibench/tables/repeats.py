"""Find repeated records that chance cannot explain.

A copied row is its own nearest neighbour, which inflates CODEC and leaks across a split. In
discrete data, though, equal rows are the signal.
"""

import numpy as np
import pandas as pd


def unexplained_repeats(table: pd.DataFrame) -> np.ndarray:
    """Return a mask of the rows to drop: all later copies, or none.

    Repeats count as copies if all of these hold:
    - there are at least 20 distinct rows, so that they are not the cells of a small design;
    - independent columns would give under a hundredth as many equal pairs;
    - rows that agree in all columns but one are rare beside them, as they would not be if the
      repeats came from strongly dependent discrete columns.
    """
    hashes = np.array(
        [
            pd.util.hash_array(pd.factorize(c)[0] * table.shape[1] + k)
            for k, (_, c) in enumerate(table.items())
        ]
    )
    whole = hashes.sum(axis=0)
    nothing, equal = np.zeros(len(table), dtype=bool), _equal_pairs(whole)
    if equal == 0:
        return nothing
    pairs = len(table) * (len(table) - 1) / 2
    # Each column's chance of a tie is taken among distinct rows, where copies cannot raise it.
    first = ~pd.Series(whole).duplicated().to_numpy()
    n = int(first.sum())
    tie_rates = [_equal_pairs(column[first]) / max(n * (n - 1) / 2, 1) for column in hashes]
    nearly_equal = sum(_equal_pairs(whole - column) - equal for column in hashes)
    if pairs * np.prod(tie_rates) > equal / 100 or nearly_equal > equal / 2 or n < 20:
        return nothing
    return ~first


def _equal_pairs(values: np.ndarray) -> int:
    counts = np.bincount(pd.factorize(values)[0])
    return int(counts @ (counts - 1)) // 2
