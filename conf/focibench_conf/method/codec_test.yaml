# A permutation test on CODEC
_target_: focikit.dependence.baselines.codec_test
_partial_: true
n_permutations: 99
