# y = X1·X2 + sin(X1·X3) among many independent X
_target_: focibench.scenarios.thesis.interaction
n: 2000
p: 1000
signals: [1, 2, 3]
n_confounders: 0
noise: 0.0
