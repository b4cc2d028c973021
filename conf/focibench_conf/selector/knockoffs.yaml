# Model-X knockoffs, from the package hidimstat (extra: peers)
_target_: focibench.peers.KnockoffSelector
fdr: 0.1
