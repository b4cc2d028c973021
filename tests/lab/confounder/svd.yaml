_target_: sklearn.decomposition.TruncatedSVD
dim: 2
scaling: unit
