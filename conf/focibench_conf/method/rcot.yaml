# RCoT, a test of conditional independence on random Fourier features
_target_: focikit.dependence.rcot.rcot
_partial_: true
method: adaptive  # adaptive, plain
n_features: 5
n_given_features: null
bandwidth: median
approximation: lpb4
n_permutations: 999
regressor: null
