# The Tübingen cause-effect pairs, one per replicate
_target_: focibench.scenarios.pairs.tuebingen
path: ???
binary: false
