# Maximum-likelihood factor analysis, for noise of unequal variance
_target_: focikit.FactorConfounder
dim: 3
scaling: relative
standardize: true
refit: subsample
