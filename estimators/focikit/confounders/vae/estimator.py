"""The variational autoencoder behind scikit-learn's interface."""

import zlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from focikit._checks import Seed, check_choice, check_integer, check_number, draw_seed
from focikit._columns import describe
from focikit.confounders.base import Confounder
from focikit.confounders.dimension import count_factors
from focikit.confounders.vae.plan import ARCHITECTURES, Architecture, Fit, Job, Plan, mirrored

GPU_SLOTS = 40
GPU_VALUES = 2**28
LATENT_PADDING = 32
ACTIVE_VARIANCE = 0.01


class VAEConfounder(Confounder):
    """The latent variables of a variational autoencoder (Kingma and Welling 2014).

    The model is X = f(Z) + ε with independent normal noise columns, trained by Adam on the ELBO.
    It assumes that many columns depend on Z, and finds Z only up to a smooth invertible map.

    Parameters, beyond those of ``Confounder``:
        n_components: "auto" trains ``count_factors(X)`` units, at most 32, and keeps the active.
        architecture: "default", which learns each column's noise variance, or "thesis", the
            batch-normalised network of Geng (2021), Table 4.16, with noise variance 1.
        layers: Widths of the default encoder's hidden layers. The decoder mirrors them.
        prior: "normal" or "laplace", both of variance 1.
        posterior: Whether ``transform`` gives the posterior's "mean" or a "sample" of it.
        learning_rate, patience: None takes the architecture's own. Training stops after
            ``patience`` epochs without a lower validation loss, and keeps the best epoch.
        validation_fraction: The share of rows held out for that decision.
        device: "cpu", "cuda", or "auto" for a GPU where there is one.

    Attributes:
        diagnostics_: ``active_units`` (those whose posterior mean has a variance above 0.01),
            ``epochs``, and ``validation_loss``, the negative ELBO per scaled row in nats.
            With no components nothing is trained, and the loss is NaN.
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        architecture: str = "default",
        layers: Sequence[int] | None = None,
        prior: str = "normal",
        posterior: str = "mean",
        batch_size: int = 128,
        learning_rate: float | None = None,
        max_epochs: int = 500,
        patience: int | None = None,
        validation_fraction: float = 0.2,
        device: str = "auto",
        scaling: str = "relative",
        standardize: bool = True,
        refit: str = "dataset",
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_components, scaling=scaling, standardize=standardize, refit=refit)
        self.architecture = architecture
        self.layers = layers
        self.prior = prior
        self.posterior = posterior
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.device = device
        self.random_state = random_state

    def validate(self, n_samples: int, n_features: int) -> None:
        """Raise ValueError if the settings cannot work on data of this shape."""
        super().validate(n_samples, n_features)
        check_choice("prior", self.prior, ("normal", "laplace"))
        check_choice("posterior", self.posterior, ("mean", "sample"))
        check_choice("device", self.device, ("auto", "cpu", "cuda"))
        check_integer("batch_size", self.batch_size, 2)
        check_integer("max_epochs", self.max_epochs, 1)
        check_number("validation_fraction", self.validation_fraction, 0, 1, strict=True)
        self._architecture(n_features)
        if n_samples < 3:
            raise ValueError(f"X has {n_samples} samples, but a VAE needs at least 3 rows")

    def stack_key(self, n_samples: int, n_features: int) -> Hashable:
        """Return a value that is equal for fits that can train together.

        Seeds, data, and latent dimensions within one multiple of 32 may differ.
        """
        return self._plan(n_samples, n_features, self.device, self._padded_width(n_features))

    @staticmethod
    def stack_size(device_kind: str) -> int:
        """Return how many fits to pass to ``fit_many`` at once, on "cpu" or "cuda"."""
        check_choice("device_kind", device_kind, ("cpu", "cuda"))
        return GPU_SLOTS if device_kind == "cuda" else 1

    @staticmethod
    def fit_many(estimators: Sequence["VAEConfounder"], Xs: Sequence[Any]) -> None:
        """Fit each estimator to its X, in place. Each gets the result that ``fit`` would give."""
        if len(estimators) != len(Xs):
            raise ValueError(f"got {len(estimators)} estimators but {len(Xs)} data sets")
        _fit_scaled(estimators, [vae._start(X) for vae, X in zip(estimators, Xs, strict=True)])

    def _fit(self, S: np.ndarray) -> None:
        _fit_scaled([self], [S])

    def _architecture(self, n_features: int) -> Architecture:
        check_choice("architecture", self.architecture, ARCHITECTURES)
        architecture = ARCHITECTURES[self.architecture]
        if self.layers is not None:
            architecture = mirrored(self._widths())
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, 0, strict=True)
            architecture = replace(architecture, learning_rate=float(self.learning_rate))
        elif architecture.linear_start and n_features > 100:
            # Adam moves every weight equally, so on many columns one step would undo the start.
            rate = architecture.learning_rate * (100 / n_features) ** 0.5
            architecture = replace(architecture, learning_rate=rate)
        if self.patience is not None:
            check_integer("patience", self.patience, 1)
            architecture = replace(architecture, patience=self.patience, patience_steps=0)
        return architecture

    def _widths(self) -> tuple[int, ...]:
        if self.architecture != "default":
            raise ValueError(f"layers cannot be set: architecture {self.architecture} fixes them")
        if isinstance(self.layers, str) or not isinstance(self.layers, Sequence | np.ndarray):
            raise ValueError(f"layers must be a list of widths like [64,64], not {self.layers!r}")
        for width in self.layers:
            check_integer("each of layers", width, 1)
        return tuple(map(int, self.layers))

    def _padded_width(self, n_features: int) -> int:
        k = 1 if self.n_components == "auto" else max(1, int(self.n_components))
        return min(n_features, -(-k // LATENT_PADDING) * LATENT_PADDING)

    def _plan(self, n: int, p: int, device: str, width: int) -> Plan:
        held_out = min(max(1, round(self.validation_fraction * n)), n - 2)
        return Plan(
            self._architecture(p),
            self.prior,
            n_features=p,
            n_train=n - held_out,
            n_validation=held_out,
            batch_size=min(int(self.batch_size), n - held_out),
            max_epochs=self.max_epochs,
            latent_width=width,
            device=device,
        )

    def _job(self, S: np.ndarray) -> Job:
        self._seed = draw_seed(self.random_state)
        n_factors, auto = count_factors(S), self.n_components == "auto"
        k = min(n_factors, LATENT_PADDING) if auto else int(self.n_components)
        # If Z may have fewer dimensions than X has factors, later factors can be mere curves of
        # earlier ones. A unit that starts as such a curve stays one, and folds the latent space.
        n_linear = min(n_factors, 1) if auto or n_factors > k else n_factors
        return Job(S, k, n_linear, self._seed)

    def _adopt(self, fit: Fit, S: np.ndarray) -> None:
        """Keep a trained encoder, with its units ordered by the variance of their means."""
        if not np.isfinite(fit.validation_loss):
            raise ValueError("the VAE's loss is not finite at any epoch: lower learning_rate")
        mean, deviation, _ = fit.means
        active = int(np.sum(deviation**2 > ACTIVE_VARIANCE))
        kept = active if self.n_components == "auto" else len(mean)
        self._model, self._units = fit, np.argsort(-deviation, kind="stable")[:kept]
        if self.posterior == "sample":
            self._set_scale(*describe(self._encode(S))[:2])
        else:
            # Scaling would blow a collapsed model's leftovers up into a random projection of X.
            self._set_scale(mean[self._units], deviation[self._units] * (active > 0))
        self._report(active, fit.epochs, fit.validation_loss)

    def _report(self, active_units: int, epochs: int, loss: float) -> None:
        self.diagnostics_ = dict(active_units=active_units, epochs=epochs, validation_loss=loss)

    def _encode(self, S: np.ndarray) -> np.ndarray:
        mean, log_deviation = self._model.posterior(S)
        if self.posterior == "sample":
            # The same rows get the same sample again, and other rows get other draws.
            rng = np.random.default_rng([self._seed, zlib.crc32(mean.tobytes())])
            mean = mean + np.exp(log_deviation) * rng.standard_normal(mean.shape)
        return mean.take(self._units, axis=1)


def _fit_scaled(estimators: Sequence[VAEConfounder], matrices: Sequence[np.ndarray]) -> None:
    from focikit.confounders.vae.training import resolve_device, train

    groups: dict[Plan, list[tuple[VAEConfounder, Job]]] = defaultdict(list)
    for vae, S in zip(estimators, matrices, strict=True):
        (n, p), device, job = S.shape, resolve_device(vae.device), vae._job(S)
        if job.n_components == 0:
            vae._set_scale(np.empty(0), np.empty(0))
            vae._report(0, 0, np.nan)
        else:
            width = vae._padded_width(p) if device == "cuda" else job.n_components
            groups[vae._plan(n, p, device, width)].append((vae, job))
    for plan, members in groups.items():
        slots = _slots(plan)
        for start in range(0, len(members), slots):
            stack, jobs = zip(*members[start : start + slots], strict=True)
            for vae, job, fit in zip(stack, jobs, train(plan, jobs, slots), strict=True):
                vae._adopt(fit, job.data)


def _slots(plan: Plan) -> int:
    """A CPU is busy with one model. A GPU takes 40, or fewer if the data would pass 1 GiB."""
    size = (plan.n_train + plan.n_validation) * (plan.n_features + plan.latent_width)
    return max(1, min(VAEConfounder.stack_size(plan.device), GPU_VALUES // size))
