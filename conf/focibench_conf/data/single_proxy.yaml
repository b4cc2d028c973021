# Experiment 1: an interaction, and one confounder whose only proxy is X77
_target_: focibench.scenarios.thesis.single_proxy
n: 1000
p: 100
signals: [1, 10, 60]
proxy: 77
setting: 1
n_confounders: 1
noise: 1.0
