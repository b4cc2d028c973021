# Accuracy of a causal direction, with undecided as half
_target_: focibench.tasks.direction.run
