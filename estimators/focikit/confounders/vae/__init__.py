"""A variational autoencoder as confounder estimator. Only training imports torch."""

from focikit.confounders.vae.estimator import VAEConfounder

__all__ = ["VAEConfounder"]
