# FOCI on half-samples; keeps what more than half of them select
_target_: focikit.StabilitySelector
n_subsamples: 20
threshold: 0.5
estimator:
  _target_: focikit.FOCISelector
  max_features: null
  n_neighbors: 1
