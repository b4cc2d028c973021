# CODEC under isometries and invertible maps of the estimate
_target_: focibench.tasks.invariance.run
columns: [3, 4, 5, 6, 7, 8, 9, 10]
