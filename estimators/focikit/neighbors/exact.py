"""The definition of the nearest neighbour, which every search must reproduce.

The squared distance is Σ ((a_c − b_c)·w_c)² in float64, summed in column order. Subtracting
before weighting keeps a lattice's equal gaps equal, and makes offsets harmless. Among m tied
rows, row i takes the ⌊u_i·m⌋-th by row number, for its uniform draw u_i. The answer is thus
the same whichever search finds it, on any number of threads.
"""

import numpy as np

from focikit.neighbors._simd import kernel


@kernel(inline="always")
def add_gap(total: float, gap: float, weight: float) -> float:
    """Add one column's term to a squared distance."""
    weighted = gap * weight
    return total + weighted * weighted


@kernel
def draw_row(members: np.ndarray, spans: np.ndarray, n_spans: int, draw: float) -> int:
    """Draw from the union of the sorted runs ``members[spans[s, 0]:spans[s, 1]]``."""
    size, low, high = 0, len(members), 0
    for s in range(n_spans):
        size += spans[s, 1] - spans[s, 0]
        low, high = min(low, members[spans[s, 0]]), max(high, members[spans[s, 1] - 1])
    rank = int(draw * size)
    if n_spans == 1:
        return members[spans[0, 0] + rank]
    if rank == 0 or rank == size - 1:
        return low if rank == 0 else high
    # Bisecting on the row number keeps the cost free of the runs' lengths.
    while low < high:
        middle, count = (low + high) // 2, 0
        for s in range(n_spans):
            count += _count_up_to(members, spans[s, 0], spans[s, 1], middle)
        low, high = (low, middle) if count > rank else (middle + 1, high)
    return low


@kernel
def draw_among_copies(
    members: np.ndarray, start: int, stop: int, draws: np.ndarray, found: np.ndarray
) -> None:
    """Give each of the identical rows ``members[start:stop]`` another of them as neighbour."""
    for position in range(start, stop):
        row = members[position]
        other = start + int(draws[row] * (stop - start - 1))
        found[row] = members[other + (other >= position)]


@kernel(inline="always")
def _count_up_to(members: np.ndarray, start: int, stop: int, row: int) -> int:
    low, high = start, stop
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if members[middle] <= row else (low, middle)
    return low - start
