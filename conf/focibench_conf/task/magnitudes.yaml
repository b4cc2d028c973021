# The sizes of the terms in the equation of y
_target_: focibench.tasks.magnitudes.run
