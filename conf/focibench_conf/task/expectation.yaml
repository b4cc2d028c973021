# Accuracy of an estimate of E[y | X]
_target_: focibench.tasks.expectation.run
