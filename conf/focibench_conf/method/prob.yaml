# The Because library's Prob dependence score
_target_: focikit.dependence.baselines.prob_dependence
_partial_: true
power: 1
