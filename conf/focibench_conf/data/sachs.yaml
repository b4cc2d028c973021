# Each Sachs protein against the others, scored by its Markov blanket; the condition is hidden
_target_: focibench.scenarios.real.sachs
path: ???
edges_path: ???
n: 2000
