# Principal components of X
_target_: focikit.PCAConfounder
dim: 3
scaling: relative
standardize: true
refit: subsample
