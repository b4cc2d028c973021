# Integrated path stability selection, from the package ipss (extra: peers)
_target_: focibench.peers.IPSSSelector
fdr: 0.1
base: gb
