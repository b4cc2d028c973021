"""FOCI: forward selection by CODEC (Azadkia and Chatterjee 2021; Geng 2021, Algorithm 2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from focikit._checks import Seed, check_integer
from focikit._inputs import Response, Variables, as_response
from focikit.dependence.codec import Agreement, joint_search, read_columns
from focikit.neighbors.search import NeighborSearch


@dataclass(frozen=True)
class FOCIResult:
    """The variables in the order chosen, with one value per step.

    Attributes:
        selected: Column positions in X.
        codec: The joint T(y, (given, chosen so far)).
        conditional: T(y, this variable | given, those chosen before it).
        names: The selected columns' labels, if X is a pandas object.
        alone: T(y, (given, this variable)), the value it had at the first step.
        baseline: T(y, given), or 0 without ``given``.
    """

    selected: list[int]
    codec: list[float]
    conditional: list[float]
    names: list[Any] | None
    alone: list[float]
    baseline: float


def foci(
    y: Any,
    X: Any,
    given: Any = None,
    *,
    standardize: bool = True,
    max_features: int | None = None,
    stop: bool = True,
    random_state: Seed = None,
    n_neighbors: int = 1,
    n_jobs: int = 1,
) -> FOCIResult:
    """Select columns of X one by one, each time the one that raises CODEC most.

    Ties between candidates go to the lowest position. A constant column is never selected.

    Args:
        y: Shape (n,): numbers, or categories.
        X: Shape (n, p). A text or categorical column of a table is one variable.
        given: Shape (n, q), always conditioned on. None for the original algorithm.
        standardize: Scale each numeric column of X and of ``given`` to variance 1.
        max_features: Select at most this many.
        stop: Stop as soon as CODEC does not strictly rise, even at the first step. If False,
            order all variables.
        random_state: Seeds the uniform choice among equally near rows.
        n_neighbors: Average the agreement over this many nearest rows. More than one gives more
            power, and takes a tree per candidate.
        n_jobs: Threads. The result does not depend on it.
    """
    response = as_response(y)
    variables, conditions = read_columns(X, "X", given, len(response.values))
    check_limits(max_features, n_neighbors, len(response.values))
    search = joint_search(conditions, variables, (standardize, standardize), random_state, n_jobs)
    return forward_select(response, variables, search, max_features, stop, n_neighbors)


def check_limits(max_features: int | None, n_neighbors: int, n_samples: int) -> None:
    """Raise unless these settings can work on ``n_samples`` rows."""
    if max_features is not None:
        check_integer("max_features", max_features, 0)
    check_integer(f"with {n_samples} rows, n_neighbors", n_neighbors, 1, n_samples - 1)


def forward_select(
    response: Response,
    variables: Variables,
    search: NeighborSearch,
    max_features: int | None,
    stop: bool,
    n_neighbors: int,
) -> FOCIResult:
    """Run FOCI on a search whose columns are the conditioning set, then ``variables``."""
    scorer = _Scorer(Agreement(response), variables, search, n_neighbors)
    base = np.flatnonzero(search.varies[: scorer.offset]).tolist()
    remaining = np.unique(variables.owner[search.varies[scorer.offset :]])
    path = [scorer.total(base) if base else scorer.agreement.chance]
    selected: list[int] = []
    first_step: dict[int, float] = {}
    while len(remaining) and len(selected) != max_features:
        totals = scorer.extended_totals(base, remaining)
        first_step = first_step or totals
        best = max(remaining.tolist(), key=totals.__getitem__)
        if stop and totals[best] <= path[-1]:
            break
        selected.append(best)
        path.append(totals[best])
        base += scorer.columns(best)
        remaining = remaining[remaining != best]
    coefficient, chance = scorer.agreement.coefficient, scorer.agreement.chance
    return FOCIResult(
        selected=selected,
        codec=[coefficient(total, chance) for total in path[1:]],
        conditional=list(map(coefficient, path[1:], path)),
        names=variables.names and [variables.names[j] for j in selected],
        alone=[coefficient(first_step[j], chance) for j in selected],
        baseline=coefficient(path[0], chance),
    )


@dataclass
class _Scorer:
    """The agreement totals of sets of columns."""

    agreement: Agreement
    variables: Variables
    search: NeighborSearch
    n_neighbors: int

    @property
    def offset(self) -> int:
        return self.search.values.shape[1] - len(self.variables.owner)

    def columns(self, variable: int) -> list[int]:
        return (self.offset + self.variables.columns(variable)).tolist()

    def total(self, columns: Sequence[int]) -> float:
        if self.n_neighbors == 1:
            return self.agreement.total(self.search.nearest(columns))
        found = self.search.several_nearest(columns, self.n_neighbors)
        return self.agreement.total(found) / self.n_neighbors

    def extended_totals(self, base: list[int], candidates: np.ndarray) -> dict[int, float]:
        """Return the total of (base, variable) for each variable in ``candidates``."""
        owner = self.variables.owner
        owners, offset = owner.tolist(), self.offset
        apart = self.variables.nominal[candidates] | (self.n_neighbors > 1)
        totals = {j: self.total(base + self.columns(j)) for j in candidates[apart].tolist()}
        together = offset + np.searchsorted(owner, candidates[~apart])
        for found in self.search.extend(base, together, self.agreement.totals):
            totals.update((owners[column - offset], total) for column, total in found.items())
        return totals
