_target_: lab_methods.Mean
dim: 1
device: auto
