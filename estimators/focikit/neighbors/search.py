"""Choose the search for a question, and spread it over threads."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit

from focikit.neighbors._simd import LANES
from focikit.neighbors.ball import round_base
from focikit.neighbors.line import line_neighbors
from focikit.neighbors.problem import Problem, round_candidates
from focikit.neighbors.shared import search_rows
from focikit.neighbors.single import tree_neighbors
from focikit.neighbors.threads import Threads
from focikit.neighbors.tree import build_tree

Columns = Sequence[int] | np.ndarray

# Candidates are searched this many at a time, which keeps their values in the cache.
SLAB = 128
# Values sorted together, for the same reason.
SORT_BLOCK = 2**16


class Neighbors(NamedTuple):
    """In candidate ``candidates[j]``, row ``order[i]`` has neighbour ``order[found[i, j]]``."""

    candidates: np.ndarray
    order: np.ndarray
    found: np.ndarray


class NeighborSearch:
    """Exact nearest neighbours in weighted subsets of a matrix's columns.

    Args:
        values: C-contiguous, writeable float64 of shape (n, m), with n ≥ 2.
        draws: One uniform number per row, which breaks that row's ties in every search.
        standardize: Mask of the columns to weigh by the inverse of their deviation.
        n_threads: Threads to use. The answers do not depend on it.
    """

    def __init__(
        self, values: np.ndarray, draws: np.ndarray, standardize: np.ndarray, n_threads: int = 1
    ) -> None:
        self.values, self.draws, self.threads = values, draws, Threads(n_threads)
        self.rows = np.arange(len(values), dtype=np.int32)
        sample = np.sort(values[:: max(1, len(values) // 32)], axis=0)
        self.centres = sample[len(sample) // 2]
        extents, deviations = _spreads(values, self.centres)
        if not np.isfinite(extents).all():
            raise ValueError("the values span more than float64 can hold: rescale them")
        self.varies = extents > 0
        weights = 1 / np.where(standardize & self.varies, deviations, 1.0)
        # A power of two changes no comparison, and keeps every square from overflowing.
        self.weights = np.ldexp(weights, -np.frexp((extents * weights).max())[1])

    def nearest(self, columns: Columns) -> np.ndarray:
        """Return each row's nearest other row in ``columns``, shape (n,)."""
        if len(columns) in (2, 3):
            return self._by_tree(columns)
        *_, (_, order, found) = self.extend(columns[:-1], columns[-1:])
        nearest = np.empty_like(order)
        nearest[order] = order[found[:, 0]]
        return nearest

    def several_nearest(self, columns: Columns, k: int) -> np.ndarray:
        """Return each row's k nearest other rows, shape (n, k), from SciPy's tree.

        Ties follow one random order of the rows, so they are unbiased but not independent.
        """
        from scipy.spatial import cKDTree

        order = np.argsort(self.draws)
        centred = self.values.take(columns, axis=1) - self.centres.take(columns)
        points = centred * self.weights.take(columns)
        found = order[cKDTree(points[order]).query(points, k + 1, workers=self.threads.count)[1]]
        own_last = np.argsort(found == self.rows[:, None], axis=1, kind="stable")
        return np.take_along_axis(found, own_last[:, :k], axis=1).astype(np.int32)

    def extend(self, base: Columns, candidates: Columns) -> Iterator[Neighbors]:
        """Yield the neighbours in (base, candidate) for each candidate, in any order."""
        base, candidates = np.asarray(base, np.int64), np.asarray(candidates, np.int64)
        if len(base) == 0:
            size = max(1, SORT_BLOCK // len(self.rows))
            blocks = [candidates[k : k + size] for k in range(0, len(candidates), size)]
            yield from self.threads.map(self._by_sorting, blocks)
        elif len(candidates):
            yield from self._by_sharing(base, candidates)

    def _by_sorting(self, columns: np.ndarray) -> Neighbors:
        found = line_neighbors(self.values, self.weights, columns, self.draws)
        return Neighbors(columns, self.rows, found)

    def _by_tree(self, columns: Columns) -> np.ndarray:
        points = self.values.take(columns, axis=1)
        return tree_neighbors(points, self.weights.take(columns), self.draws)

    def _by_sharing(self, base: np.ndarray, candidates: np.ndarray) -> Iterator[Neighbors]:
        """Share the base's work, and give a candidate its own tree where that does not pay."""
        weights = self.weights[base]
        tree = build_tree(self.values.take(base, axis=1), weights, self.threads)
        rank = np.empty_like(tree.order)
        rank[tree.order] = self.rows
        shared = (tree, round_base(tree, self.centres[base], weights), weights, rank)
        # A tree of its own costs a candidate about as much per row as scanning this many points.
        tree_cost = int(min(500 * 1.5 ** min(len(base) - 1, 9), 4000))
        for start in range(0, len(candidates), SLAB):
            slab = candidates[start : start + SLAB]
            group = np.arange(len(slab)) // LANES
            columns = np.concatenate([slab, np.full(-len(slab) % LANES, slab[-1])])
            rounded = np.empty((len(columns) // LANES, len(rank), LANES), np.float32)
            budget = tree_cost * np.bincount(group)
            found, void = self._solve(
                Problem(*shared, self.values, self.weights, columns, rounded, budget, self.draws)
            )
            redo = np.flatnonzero(void[group])
            own = self.threads.map(self._by_tree, [np.append(base, slab[j]) for j in redo])
            for j, nearest in zip(redo, own, strict=True):
                found[:, j] = rank[nearest[tree.order]]
            yield Neighbors(slab, tree.order, found)

    def _solve(self, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
        n = len(self.rows)
        found = np.empty((n, len(problem.columns)), np.int32)
        self.threads.over_rows(partial(round_candidates, problem, self.centres), n)
        void = self.threads.over_rows(partial(search_rows, problem, found), n)
        return found, np.any(void, axis=0)


@njit(cache=True, nogil=True, error_model="numpy")
def _spreads(values: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's largest distance from its centre, and its deviation over n − 1."""
    n, m = values.shape
    extents, sums, squares = np.zeros(m), np.zeros(m), np.zeros(m)
    for row in range(n):
        for c in range(m):
            extents[c] = max(extents[c], abs(values[row, c] - centres[c]))
    units = 1 / np.maximum(extents, 1e-300)
    for row in range(n):
        for c in range(m):
            value = (values[row, c] - centres[c]) * units[c]
            sums[c] += value
            squares[c] += value * value
    return extents, np.sqrt((squares - sums * sums / n) / (n - 1)) / units
