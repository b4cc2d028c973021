# Conditional expectation by local averages or learned regressors
_target_: focikit.causal.expectation.ConditionalExpectation
method: stack
power: 1
smoothness: 1.0
