# Dense confounding, with switches for the response, the predictors, tails and correlated noise
_target_: focibench.scenarios.stress.stress
n: 1000
p: 100
n_signals: 5
n_confounders: 3
response: linear        # binary, count, variance, sine, product
predictors: continuous  # binary, count, lognormal
tails: null
correlation: 0.0
