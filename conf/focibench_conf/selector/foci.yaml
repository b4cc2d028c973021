# Forward selection by CODEC
_target_: focikit.FOCISelector
max_features: null
n_neighbors: 1
