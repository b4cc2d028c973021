# A cause and its effect: the Because blog's edges, or random mechanisms
_target_: focibench.scenarios.pairs.synthetic
model: N-N2  # an edge, or additive, scaled, multiplicative, post_nonlinear, mixed, confounded
n: 10000
noise: 0.1
