# A narrow table of correlated columns, two of them hidden
_target_: focibench.scenarios.network.network
n: 1000
p: 12
n_signals: 3
n_confounders: 2
density: 0.3
