"""Forward selection, backward elimination, and a p-value for every variable."""

import numpy as np
from scipy.special import ndtri_exp
from scipy.stats import chi2

from focikit.regression.scales import standardize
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
        self.n_tested = len(np.unique(self.owner))
        self._move_to([])

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each variable's p-value, and whether it may be only a proxy."""
        if self.model.fit.too_exact:
            self.problem = self.problem.without_factors()
            self._move_to([])
        self._grow()
        if len(self.problem.factors.scores) and self._coverage(self.model) > 0.25:
            self._try_without_factors()
        log_p, null = self._prune()
        for j in np.flatnonzero(log_p <= self._threshold(np.sum(log_p <= np.log(self.fdr)))):
            log_p[j] = max(log_p[j], self._against_rival(int(j), null))
        return np.exp(log_p), self._possible_proxies(null)

    def _grow(self, most: float = np.inf) -> None:
        """Add variables by the plain normal null, which is generous, until more than ``most``."""
        while len(self.model.chosen) <= most and (added := self._next_variables()):
            self._move_to(self.model.chosen + added)

    def _try_without_factors(self) -> None:
        """Undo the factors' absorbing of signals, which happens where many proxies are signals.

        If a search without factors is as short, and leaves many proxies unchosen, start from it.
        """
        plain = Search(self.problem.without_factors(), self.n_variables, self.fdr)
        most = len(self.model.chosen) + 1
        plain._grow(most)
        if len(plain.model.chosen) <= most and self._coverage(plain.model) < 0.7:
            self._move_to(plain.model.chosen)

    def _coverage(self, model: Model) -> float:
        """Return the part of the columns' common variance that lies in the model's variables."""
        share = self.problem.factors.share
        return float(share[model.rows].sum() / share.sum())

    def _prune(self) -> tuple[np.ndarray, EmpiricalNull]:
        """Drop the worse half of the variables that fail the empirical null, until none does."""
        while True:
            null = self._test_chosen()
            log_p = self._combine(null.log_pvalues(self.evidence.z, np.arange(len(self.owner))))
            chosen = sorted(self.model.chosen, key=lambda j: log_p[j])
            failing = sum(log_p[chosen] > self._threshold(len(chosen)))
            if not failing:
                return log_p, null
            dropped = chosen[-((failing + 1) // 2) :]
            self._move_to([j for j in self.model.chosen if j not in dropped])

    def _move_to(self, chosen: list[int]) -> None:
        self.model = Model(self.problem, chosen)
        self.evidence: Evidence = scan(self.model)

    def _threshold(self, rank: int) -> float:
        """Return the log of Benjamini and Hochberg's limit for the p-value of this rank."""
        return float(np.log(self.fdr * max(rank, 1) / self.n_tested))

    def _combine(self, log_p: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Merge the tests of each variable by the weighted Bonferroni rule.

        A category gives half its weight to a chi-squared test of all its levels at once.
        """
        owner, sizes, m = self.owner[rows], self.problem.columns.sizes[rows], len(self.problem.y)
        best = (log_p - np.log(self.evidence.weights[: log_p.shape[1]])).min(axis=1)
        combined = np.zeros(self.n_variables)
        np.minimum.at(combined, owner, best + np.log(np.where(sizes > 1, 2 * sizes, 1)))
        for j in np.unique(owner[sizes > 1]):
            z = ndtri_exp(log_p[owner == j, :m] - np.log(2))
            joint = max(chi2.logsf(np.sum(z**2, axis=0).max(), len(z)), -1000)
            combined[j] = min(combined[j], joint + np.log(2 * m))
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
        return EmpiricalNull(self.evidence, self.problem.factors)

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
