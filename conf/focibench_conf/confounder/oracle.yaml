# The true Z, as a bound on what an estimator can do
_target_: focibench.confounding.Oracle
scaling: relative
