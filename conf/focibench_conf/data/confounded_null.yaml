# Figure 4.2: dense_linear in which y depends on Z alone
_target_: focibench.scenarios.thesis.dense_linear
n: 1000
p: 100
signals: []
n_confounders: 3
latent: uniform
noise: 1.0
