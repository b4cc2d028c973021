# SCAD, tuned by BICC
_target_: focikit.PenalizedSelector
penalty: scad
gamma: 3.7
