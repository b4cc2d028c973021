# How well the estimate recovers Z
_target_: focibench.tasks.recovery.run
