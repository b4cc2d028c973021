"""Forward selection, backward elimination, and a p-value for every variable."""

import numpy as np

from focikit.selection.calibrated.columns import mean_square, standardize
from focikit.selection.calibrated.evidence import PAIR_WEIGHT, Evidence, best_pair, retest, scan
from focikit.selection.calibrated.model import Model, Problem
from focikit.selection.calibrated.null import EmpiricalNull, normal_log_pvalues
from focikit.selection.calibrated.regression import NEGLIGIBLE, Projection

MAX_PAIR_COLUMNS = 2000
SIMILAR = 0.3


class Search:
    """Find a model, and test each of ``n_variables`` variables given the rest of it."""

    def __init__(self, problem: Problem, n_variables: int, fdr: float) -> None:
        self.problem, self.n_variables, self.fdr = problem, n_variables, fdr
        self.owner = problem.columns.owner
        self.sizes = np.bincount(self.owner, minlength=n_variables)
        self.n_tested = np.count_nonzero(self.sizes)
        self._move_to([])

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each variable's p-value, and whether it may be only a proxy."""
        while added := self._next_variables():
            self._move_to(self.model.chosen + added)
        while True:
            null = self._test_chosen()
            log_p = self._combine(null.log_pvalues(self.evidence.z, np.arange(len(self.owner))))
            chosen = sorted(self.model.chosen, key=lambda j: log_p[j])
            failing = sum(log_p[chosen] > self._threshold(len(chosen)))
            if not failing:
                break
            dropped = chosen[-((failing + 1) // 2) :]
            self._move_to([j for j in self.model.chosen if j not in dropped])
        proxy = self._possible_proxies(null)
        for j in np.flatnonzero(log_p <= self._threshold(np.sum(log_p <= np.log(self.fdr)))):
            log_p[j] = max(log_p[j], self._against_rival(j, null))
        return np.exp(log_p), proxy

    def _move_to(self, chosen: list[int]) -> None:
        self.model = Model(self.problem, chosen)
        self.evidence: Evidence = scan(self.model)

    def _threshold(self, rank: int) -> float:
        """Return the log of Benjamini and Hochberg's limit for the p-value of this rank."""
        return float(np.log(self.fdr * max(rank, 1) / self.n_tested))

    def _combine(self, log_p: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Merge the tests of each variable by the weighted Bonferroni rule."""
        best = (log_p - np.log(self.evidence.weights[: log_p.shape[1]])).min(axis=1)
        combined = np.zeros(self.n_variables)
        np.minimum.at(combined, self.owner[rows], best + np.log(self.sizes[self.owner[rows]]))
        return combined

    def _next_variables(self) -> list[int]:
        """Return the strongest candidate, with those nearly as strong that do not resemble it."""
        chosen, projection = self.model.chosen, self.model.fit.projection
        room = projection.dof - self.problem.y.shape[1] // 2
        log_p = self._combine(normal_log_pvalues(self.evidence.z))
        log_p[chosen] = 0
        order = np.argsort(log_p, kind="stable")
        limit = min(self._threshold(len(chosen) + 1), 0.4 * log_p.min())
        added: list[int] = []
        taken = np.empty((0, self.problem.y.shape[1]))
        for j in order[log_p[order] <= limit][:50]:
            E = standardize(projection.residuals(self._scores(j)))
            if len(taken) < room and np.all(np.abs(taken @ E.T) < SIMILAR * E.shape[1]):
                added.append(int(j))
                taken = np.vstack([taken, E])
        return added or (self._next_pair(log_p) if room > 0 else [])

    def _next_pair(self, log_p: np.ndarray) -> list[int]:
        """Return two variables that act only together, if their product beats all chance pairs."""
        rows = np.setdiff1d(np.arange(len(self.owner)), self.model.rows)
        if len(rows) < 2:
            return []
        n_tests = len(rows) * (len(rows) - 1) / 2 * len(self.problem.y)
        rows = rows[np.argsort(log_p[self.owner[rows]], kind="stable")[:MAX_PAIR_COLUMNS]]
        pair, z = best_pair(self.model, rows)
        found = normal_log_pvalues(z) <= np.log(PAIR_WEIGHT * self.fdr / n_tests)
        return np.unique(self.owner[pair]).tolist() if found else []

    def _test_chosen(self) -> EmpiricalNull:
        """Test each chosen variable given the others, and fit the null distribution."""
        for j in self.model.chosen:
            self.evidence.z[self.owner == j] = retest(self.model, j, self.model.without(j))
        return EmpiricalNull(self.evidence, self.problem.factors.share, self.problem.y.shape[1])

    def _against_rival(self, j: int, null: EmpiricalNull) -> float:
        """Return j's log p-value given also the column most like it, which the search may have
        passed over by chance."""
        projection, X = self.model.without(j), self.problem.columns.scores
        E, n = standardize(projection.residuals(self._scores(j))), X.shape[1]
        coefficients = projection.coefficients(X)
        left = 1 - np.vecdot(coefficients @ projection.gram, coefficients) / n
        likeness = np.sum((X @ E.T / n) ** 2, axis=1) / left.clip(min=NEGLIGIBLE)
        likeness[(self.owner == j) | (likeness > 1 - 1e-6)] = 0
        chance = 2 * (np.log(20 * len(X)) + len(E)) / projection.dof
        if likeness.max() < max(SIMILAR**2, -np.expm1(-chance)):
            return -np.inf
        controls = np.vstack([projection.controls, X[likeness.argmax()]])
        rows = self.problem.columns.of([j])
        z = retest(self.model, j, Projection(controls))
        return self._combine(null.log_pvalues(z, rows), rows)[j]

    def _possible_proxies(self, null: EmpiricalNull) -> np.ndarray:
        """Mark variables that three times the missed confounding would explain, and those that
        only change the slope of a variable with an effect of its own."""
        evidence, rows = self.evidence, np.arange(len(self.owner))
        limit = self._threshold(len(self.model.chosen))
        log_p = null.log_pvalues(evidence.z, rows)
        stretched = self._combine(null.log_pvalues(evidence.z, rows, stretch=3))
        fragile = stretched > np.maximum(limit, self._combine(log_p) + np.log(2))
        acts = self._combine(log_p[:, : evidence.n_own]) <= limit
        partners = np.repeat(self.model.partners()[1], len(self.problem.y))
        log_p[:, : evidence.first_partner] = 0
        log_p[:, evidence.first_partner :] *= (partners >= 0) & acts[partners]
        return fragile | (~acts & (self._combine(log_p) <= limit))

    def _scores(self, variable: int) -> np.ndarray:
        return self.problem.columns.scores[self.owner == variable]
