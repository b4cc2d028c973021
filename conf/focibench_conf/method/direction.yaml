# Causal direction of a pair
_target_: focikit.causal.direction.direction
_partial_: true
method: auto  # auto, lingam, residual_pvalue, residual_statistic
regressor: knn
margin: null
max_samples: 20000
