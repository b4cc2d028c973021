"""Choose the search for a question, and spread it over threads."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from focikit._columns import describe
from focikit.neighbors import brute
from focikit.neighbors._simd import LANES
from focikit.neighbors.ball import round_base
from focikit.neighbors.line import line_neighbors
from focikit.neighbors.problem import Problem, round_candidates
from focikit.neighbors.shared import search_rows
from focikit.neighbors.single import tree_neighbors
from focikit.neighbors.strips import cut_strips, strip_neighbors
from focikit.neighbors.threads import ONE_THREAD, Threads
from focikit.neighbors.tree import build_tree

Columns = Sequence[int] | np.ndarray

# Candidates are searched this many at a time, which keeps their values in the cache.
SLAB = 128
# Values sorted together, for the same reason.
SORT_BLOCK = 2**16
# With one base column, strips beat sharing from this many rows per candidate, of up to 50.
STRIP_ROWS = 80


class Neighbors(NamedTuple):
    """In candidate ``candidates[j]``, row ``order[i]`` has neighbour ``order[found[i, j]]``."""

    candidates: np.ndarray
    order: np.ndarray
    found: np.ndarray


#: Reduces neighbours as soon as they are found, with the threads that are free for it.
Digest = Callable[[Neighbors, Threads], Any]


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
        _, deviation, reach = describe(values)
        self.varies = deviation > 0
        self.weights = _weights(reach, deviation, standardize, len(values))

    @cached_property
    def centres(self) -> np.ndarray:
        """Each column's rough median, about which float32 keeps the most detail."""
        sample = np.sort(self.values[:: max(1, len(self.rows) // 32)], axis=0)
        return sample[len(sample) // 2]

    def nearest(self, columns: Columns) -> np.ndarray:
        """Return each row's nearest other row in ``columns``, shape (n,)."""
        if len(self.rows) <= brute.MAX_ROWS:
            lines = np.ascontiguousarray(self.values.take(columns, axis=1).T)
            return brute.brute_neighbors(lines, self.weights.take(columns), self.draws)
        if len(columns) == 3:
            return self._by_tree(columns)
        ((_, order, found),) = self.extend(columns[:-1], columns[-1:], lambda found, _: found)
        if order is self.rows:
            return found[:, 0]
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

    def extend(self, base: Columns, candidates: Columns, digest: Digest) -> list[Any]:
        """Digest the neighbours in (base, candidate) for each candidate, in any order."""
        base, candidates = np.asarray(base, np.int64), np.asarray(candidates, np.int64)
        if len(base) == 0:
            return self.threads.run(partial(self._by_sorting, digest), self._blocks(candidates))
        results: list[Any] = []
        if len(base) == 1 and 0 < STRIP_ROWS * min(len(candidates), 50) <= len(self.rows):
            results, candidates = self._by_strips(base[0], candidates, digest)
        return results + (self._by_sharing(base, candidates, digest) if len(candidates) else [])

    def _blocks(self, candidates: np.ndarray) -> list[np.ndarray]:
        size = max(1, SORT_BLOCK // len(self.rows))
        return [candidates[k : k + size] for k in range(0, len(candidates), size)]

    def _by_sorting(self, digest: Digest, columns: np.ndarray) -> Any:
        found = line_neighbors(self.values, self.rows, self.weights, columns, self.draws)
        return digest(Neighbors(columns, self.rows, found), ONE_THREAD)

    def _by_tree(self, columns: Columns) -> np.ndarray:
        points = self.values.take(columns, axis=1)
        return tree_neighbors(points, self.weights.take(columns), self.draws)

    def _by_strips(
        self, base: int, candidates: np.ndarray, digest: Digest
    ) -> tuple[list[Any], np.ndarray]:
        """Return the digests, and the candidates that ran over budget."""
        strips = cut_strips(self.values, base, self.weights[base], self.draws)

        def search(columns: np.ndarray) -> tuple[list[Any], np.ndarray]:
            solved, found = strip_neighbors(strips, self.values, self.weights, columns)
            neighbors = Neighbors(columns[solved], strips.order, found)
            return [digest(neighbors, ONE_THREAD)] if solved.any() else [], columns[~solved]

        digests, left = zip(*self.threads.map(search, self._blocks(candidates)), strict=True)
        return [each for block in digests for each in block], np.concatenate(left)

    def _by_sharing(self, base: np.ndarray, candidates: np.ndarray, digest: Digest) -> list[Any]:
        """Share the base's work, and give a candidate its own tree where that does not pay."""
        weights = self.weights[base]
        tree = build_tree(self.values.take(base, axis=1), weights, self.threads)
        rank = np.empty_like(tree.order)
        rank[tree.order] = self.rows
        shared = (tree, round_base(tree, self.centres[base], weights), weights, rank)
        # A tree of its own costs a candidate about as much per row as scanning this many points.
        tree_cost = int(min(500 * 1.5 ** min(len(base) - 1, 9), 4000))

        def search(slab: np.ndarray, threads: Threads = ONE_THREAD) -> Any:
            group = np.arange(len(slab)) // LANES
            columns = np.concatenate([slab, np.full(-len(slab) % LANES, slab[-1])])
            rounded = np.empty((len(columns) // LANES, len(rank), LANES), np.float32)
            budget = tree_cost * np.bincount(group)
            problem = Problem(
                *shared, self.values, self.weights, columns, rounded, budget, self.draws
            )
            found = np.empty((len(rank), len(columns)), np.int32)
            threads.over_rows(partial(round_candidates, problem, self.centres), len(rank))
            void = np.any(
                threads.over_rows(partial(search_rows, problem, found), len(rank)), axis=0
            )
            redo = np.flatnonzero(void[group])
            own = threads.map(self._by_tree, [np.append(base, slab[j]) for j in redo])
            for j, nearest in zip(redo, own, strict=True):
                found[:, j] = rank[nearest[tree.order]]
            return digest(Neighbors(slab, tree.order, found), threads)

        # Threads take whole slabs while there is one for each, and then share the rows of the rest.
        count = math.ceil(len(candidates) / SLAB)
        cuts = [LANES * round(k * len(candidates) / count / LANES) for k in range(1, count)]
        slabs = np.split(candidates, cuts)
        whole = len(slabs) - len(slabs) % self.threads.count
        whole = whole if len(slabs) >= 2 * self.threads.count else 0
        results = self.threads.run(search, slabs[:whole])
        return results + [search(slab, self.threads) for slab in slabs[whole:]]


@njit(cache=True, nogil=True)
def _weights(
    reach: np.ndarray, deviation: np.ndarray, standardize: np.ndarray, n: int
) -> np.ndarray:
    """Return 1, or the inverse of the deviation over n − 1, times a common power of two.

    That power changes no comparison, and keeps every square from overflowing.
    """
    weights, largest = np.ones(len(reach)), 0.0
    for c in range(len(reach)):
        if not math.isfinite(deviation[c]):
            raise ValueError("the values span more than float64 can hold: rescale them")
        if standardize[c] and deviation[c] > 0:
            weights[c] = math.sqrt(1 - 1 / n) / deviation[c]
        largest = max(largest, reach[c] * weights[c])
    for c in range(len(reach)):
        weights[c] = math.ldexp(weights[c], -math.frexp(largest)[1])
    return weights
