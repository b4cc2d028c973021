"""CODEC, the coefficient of conditional dependence of Azadkia and Chatterjee (2021)."""

from functools import partial
from typing import Any

import numpy as np
from numba import njit

from focikit._checks import Seed, check_integer
from focikit._inputs import Response, Variables, as_response, as_variables
from focikit.neighbors.search import Neighbors, NeighborSearch
from focikit.neighbors.threads import Threads


def codec(
    y: Any, x: Any, given: Any = None, *, random_state: Seed = None, n_jobs: int = 1
) -> float:
    """Return T(y, x | given), on the columns as they are.

    With R_i = #{j: y_j ≤ y_i}, and N(i) and M(i) the nearest rows to i in ``given`` and in
    (``given``, x),

        T = Σ [min(R_i, R_M(i)) − min(R_i, R_N(i))] / Σ [R_i − min(R_i, R_N(i))].

    Without ``given``, T = Σ [n·min(R_i, R_M(i)) − L_i²] / Σ L_i·(n − L_i), where
    L_i = #{j: y_j ≥ y_i}. T tends to 0 if y is independent of x given ``given``, and to 1 if y
    is a function of both. In a finite sample it can be negative.

    Args:
        y: Shape (n,). For text or unordered categories, agreement replaces the lower rank.
        x: Shape (n,) or (n, p). Text and categorical columns enter as indicators.
        given: Shape (n,) or (n, q), or None.
        random_state: Seeds the uniform choice among equally near rows.
        n_jobs: Threads. The result does not depend on it.
    """
    response = as_response(y)
    variables, conditions = read_columns(x, "x", given, len(response.values))
    search = joint_search(conditions, variables, (False, False), random_state, n_jobs)
    agreement = Agreement(response)
    columns, q = np.arange(search.values.shape[1]), conditions.values.shape[1]
    start = agreement.total(search.nearest(columns[:q])) if q else agreement.chance
    if start == agreement.perfect:
        raise ValueError("given already determines y in this sample, so T(y, x | given) is 0/0")
    return agreement.coefficient(agreement.total(search.nearest(columns)), start)


class Agreement:
    """How well neighbours agree on y, in whole numbers that cannot overflow.

    A total is n·Σ min(R_i, R_M(i)), or n·#{i: y_i = y_M(i)} for a nominal y. ``chance`` is its
    value for uninformative neighbours, and ``perfect`` its largest.
    """

    def __init__(self, response: Response) -> None:
        self.n, self.nominal = len(response.values), response.nominal
        self.ranks = np.empty(self.n, np.int32)
        pairs, high, low, total = _rank(response.values, response.values.argsort(), self.ranks)
        self.chance = pairs if self.nominal else (high << 31) + low
        self.perfect = self.n * (self.n if self.nominal else total)

    def totals(self, neighbors: Neighbors, threads: Threads) -> dict[int, int]:
        """Return the total of each candidate."""
        columns, order, found = neighbors
        summed = partial(_sum_agreement, self.ranks.take(order), found, len(columns), self.nominal)
        sums = np.sum(threads.over_rows(summed, self.n), axis=0).tolist()
        return {
            column: self.n * value for column, value in zip(columns.tolist(), sums, strict=True)
        }

    def total(self, nearest: np.ndarray) -> int:
        """Return the total for the nearest rows, shape (n,), or the sum of totals for (n, k)."""
        found = nearest.reshape(self.n, -1)
        sums = _sum_agreement(self.ranks, found, found.shape[1], self.nominal, 0, self.n)
        return self.n * sum(sums.tolist())

    def coefficient(self, total: float, start: float) -> float:
        """Return T: the share of the way from the total ``start`` to perfect agreement."""
        return (total - start) / (self.perfect - start) if start != self.perfect else np.nan


def read_columns(x: Any, name: str, given: Any, n: int) -> tuple[Variables, Variables]:
    """Check the predictors and the conditioning set, which may be absent."""
    variables = as_variables(x, name, n)
    if len(variables) == 0:
        raise ValueError(f"{name} has no columns")
    return variables, as_variables(np.empty((n, 0)) if given is None else given, "given", n)


def joint_search(
    given: Variables, X: Variables, standardize: tuple[bool, bool], seed: Seed, n_jobs: int
) -> NeighborSearch:
    """Return a search over the columns of (given, X), each standardised if asked.

    Indicators are never standardised: two rows of different categories are √2 apart, the root
    mean square distance between two values of a standardised number.
    """
    check_integer("n_jobs", n_jobs, 1)
    values = np.hstack([given.values, X.values]) if len(given) else X.values
    values = np.require(values, requirements=["C", "A", "W"])  # one layout, so one compiled kernel
    mask = [~v.nominal[v.owner] & asked for v, asked in zip((given, X), standardize, strict=True)]
    draws = np.random.default_rng(seed).random(len(values))
    return NeighborSearch(values, draws, np.concatenate(mask), n_jobs)


@njit(cache=True, nogil=True)
def _rank(y: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> tuple[int, int, int, int]:
    """Fill in R. Return the pairs with equal y, Σ L² as its high and low 31 bits, and Σ R."""
    n, start = len(y), 0
    pairs = high = low = total = 0
    for stop in range(1, n + 1):
        if stop == n or y[order[stop]] != y[order[start]]:
            for position in range(start, stop):
                ranks[order[position]] = stop
            count, square = stop - start, (n - start) ** 2
            pairs, total = pairs + count * count, total + count * stop
            high, low = high + count * (square >> 31), low + count * (square & 0x7FFF_FFFF)
            start = stop
    return pairs, high, low, total


@njit(cache=True, nogil=True)
def _sum_agreement(
    ranks: np.ndarray, found: np.ndarray, count: int, nominal: bool, start: int, stop: int
) -> np.ndarray:
    sums = np.zeros(count, np.int64)
    for row in range(start, stop):
        own = ranks[row]
        for j in range(count):
            other = ranks[np.uint32(found[row, j])]
            sums[j] += (own == other) if nominal else min(own, other)
    return sums
