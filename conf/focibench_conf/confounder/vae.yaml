# Variational autoencoder, for nonlinear confounding; trains on a GPU where there is one
_target_: focikit.VAEConfounder
dim: 3
architecture: default
layers: null
prior: normal
posterior: mean
batch_size: 128
learning_rate: null
max_epochs: 500
patience: null
validation_fraction: 0.2
device: auto
scaling: relative
standardize: true
refit: dataset
