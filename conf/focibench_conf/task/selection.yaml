# Precision, FDP and recall of a selector
_target_: focibench.tasks.selection.run
as_candidate: false
distort: false
