# x and y driven by the given columns, and dependent if link is above 0
_target_: focibench.scenarios.triples.common_cause
model: sum  # mean, sum, waves, product, radius, spread, heavy, levels
n: 1000
n_given: 3
noise: 0.3
link: 0.0
