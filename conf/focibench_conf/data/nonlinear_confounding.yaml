# Every X is a sine of Z, which PCA cannot undo
_target_: focibench.scenarios.thesis.nonlinear_confounding
n: 10000
p: 50
signals: [3, 10, 17]
n_confounders: 3
noise: 1.0
