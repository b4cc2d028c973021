# Error and coverage of an average causal effect
_target_: focibench.tasks.effect.run
adjust: true
level: 0.95
