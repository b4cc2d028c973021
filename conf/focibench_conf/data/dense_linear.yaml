# Experiments 2 to 4: every X depends linearly on Z, and y is linear
_target_: focibench.scenarios.thesis.dense_linear
n: 1000
p: 100
signals: [3, 10, 77]
n_confounders: 3
latent: uniform
noise: 1.0
