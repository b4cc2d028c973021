# A known response planted on a real table's columns, some of them hidden
_target_: focibench.scenarios.real.planted
path: ???
target: ???
p: null
n_signals: 3
n_hidden: 2
noise: 1.0
