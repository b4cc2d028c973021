# Experiment 7: ten X depend weakly on Z, and y is nonlinear
_target_: focibench.scenarios.thesis.nonlinear_response
n: 500
p: 20
signals: [3, 10, 17]
n_confounders: 3
n_proxies: 10
noise: 1.0
