# Controls false discoveries, and estimates the confounders itself
_target_: focikit.CalibratedSelector
fdr: 0.1
max_samples: 200000
