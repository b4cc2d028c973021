"""Spread calls that release the GIL over the caller's number of threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

#: A thread gets at least this many rows at a time.
MIN_ROWS = 256


class Threads:
    """A pool of ``count`` threads, which end when it is no longer referred to."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count) if count > 1 else None

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Yield the results in order."""
        return (
            self._pool.map(function, items)
            if self._pool and len(items) > 1
            else map(function, items)
        )

    def run(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """Return the results, once all are there."""
        return list(self.map(function, items))

    def pieces(self, n: int) -> int:
        """Return how many pieces of n rows keep all threads busy to the end."""
        return 1 if self.count == 1 else min(4 * self.count, n // MIN_ROWS + 1)

    def over_rows(self, function: Callable[[int, int], Any], n: int) -> list[Any]:
        """Call ``function(start, stop)`` on ranges that cover n rows."""
        pieces = self.pieces(n)
        cuts = pairwise(n * k // pieces for k in range(pieces + 1))
        return self.run(lambda cut: function(*cut), list(cuts))


ONE_THREAD = Threads(1)
