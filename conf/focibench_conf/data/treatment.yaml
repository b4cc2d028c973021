# A confounded treatment whose effect is -3
_target_: focibench.scenarios.surfaces.treatment
model: blog  # blog, binary
n: 10000
