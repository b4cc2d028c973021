# Level and power of a test of independence
_target_: focibench.tasks.independence.run
alpha: 0.05
sensitivity: null  # 1 to 10: decide by RCoT's sensitivity score
