# Experiments 5 and 6: ten X depend on Z through a square root
_target_: focibench.scenarios.thesis.sparse_sqrt
n: 5000
p: 100
signals: [3, 10, 77]
n_confounders: 3
n_proxies: 10
noise: 1.0
