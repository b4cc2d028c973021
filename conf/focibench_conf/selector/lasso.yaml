# LASSO, tuned by BICC
_target_: focikit.PenalizedSelector
penalty: lasso
